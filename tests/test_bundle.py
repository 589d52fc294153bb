"""Bundles, and the graphs and torch-free parts that they rest on, against transformers, torch and torchaudio."""

import io
import json
import pickle
import re
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace

import numpy as np
import pytest
import torch
import torchaudio
from support import DEMO, LETTERS, ROOT, WHISPER

import prova as library
from prova.corpus.data import Dataset
from prova.corpus.licences import Credit
from prova.io.tensors import load_vectors, save_vectors
from prova.libraries import FULL_INSTALL
from prova.models import hardware
from prova.models.bundled import GraphCtc, run_graph
from prova.models.checkpoint import find_checkpoint
from prova.models.frozen import FrozenEncoder
from prova.models.graphs.ctc import network_scores
from prova.models.graphs.graph import Graph
from prova.models.network import Network
from prova.models.settings import ModelSettings
from prova.recognition.model import Model
from prova.search.alignment import align_labels
from prova.text.profile import load_profile
from prova.text.units import Units

STORED = ROOT / "tests" / "stored" / "format-1" / "model"
WITHOUT_TORCH = f"import sys; sys.modules.update(dict.fromkeys({FULL_INSTALL})); from prova.cli import main; main()"


@pytest.fixture(scope="module")
def clips(few):
    """Clips with odd and even numbers of frames, and one that is shorter than the front ends' windows."""
    clip = Dataset.load(few / "dev").clips[0]
    return [replace(clip, start=clip.start + 0.3, duration=seconds) for seconds in (1.0, 1.01, 0.05)]


def random_network(backbone, **settings):
    torch.manual_seed(0)
    network = Network(ModelSettings(backbone=str(backbone), cache=False, **settings), Units(LETTERS))
    for weight in network.trained().values():  # LoRA starts at zero
        weight.data += 0.05 * torch.randn_like(weight)
    return network


def worst_gap(expected, found):
    return max(np.abs(one.scores - other.scores).max() for one, other in zip(expected, found, strict=True))


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("w2v-bert", {"layers": (1, 3), "cut": 2}),
        ("wav2vec2", {"layers": (0, 2)}),
        ("mms", {"layers": (2,), "language": "mlg"}),
        (WHISPER, {"layers": (1,)}),
        (WHISPER, {"layers": (1,), "padded": True, "head": {"blocks": 0}}),
    ],
)
def test_a_graph_gives_its_networks_scores(tiny, clips, fp32, family, settings):
    network = random_network(tiny.get(family, family), **settings).merged()
    clips = clips[:1] if network.settings.padded else clips
    expected, gaps = network.frames(clips), []
    for graph in (Graph(int8=False), Graph(int8=True)):
        acoustic = GraphCtc(graph.session([network_scores(graph, network)]), network.units, None, stock=False)
        gaps.append(worst_gap(expected, acoustic.frames(clips)))
    assert gaps[0] < 0.01 and gaps[0] < gaps[1] < 0.5


def test_peaks_keep_a_large_channel_from_drowning_the_others_in_int8():
    torch.manual_seed(0)
    layer, samples = torch.nn.Linear(16, 8), torch.randn(100, 16)
    samples[:, 0] *= 100
    layer.weight.data[:, 0] /= 100

    def run(graph, more=list):
        return run_graph(
            graph.session([graph.samples.windows(16, 16).linear(layer), *more()]), samples.flatten().numpy()
        )

    exact, *peaks = run(graph := Graph(int8=False), graph.input_peaks)
    plain, balanced = (np.linalg.norm(run(Graph(True, own))[0] - exact) / np.linalg.norm(exact) for own in ((), peaks))
    assert balanced < 0.02 < 0.1 < plain


def test_without_bf16_frozen_layers_and_stock_models_run_as_checked_graphs(tiny, clips, fp32, monkeypatch, capfd):
    def outputs():
        frozen = FrozenEncoder(find_checkpoint(str(tiny["w2v-bert"])), [2], cached=False)
        stock = Model.open(tiny["mms"], "mg").recogniser.encode(clips)
        return frozen.name, frozen.get([(clips[0], 1.0)])[0][2].float(), stock

    name, features, scores = outputs()
    monkeypatch.setattr(hardware, "graphs", lambda: True)
    fast = outputs()
    assert fast[0] != name and 0 < (fast[1] - features).norm() < 0.05 * features.norm()
    assert 1e-4 < worst_gap(scores, fast[2]) < 0.1
    monkeypatch.setattr("prova.models.graphs.checked.LEAST_COSINE", 1.1)
    monkeypatch.setattr("prova.models.pretrained.MOST_DISAGREEMENT", 0.0)
    exact = outputs()
    assert (exact[1] - features).norm() < 1e-3 * features.norm() and worst_gap(scores, exact[2]) < 1e-4
    assert "so it runs in fp32" in capfd.readouterr().err


def test_a_bundle_decodes_as_its_model_does_with_no_torch_and_no_model_cache(prova, few, fp32, tmp_path, monkeypatch):
    model = Model.open(STORED).crediting([Credit("speech", "The archive", "CC-BY-NC-4.0")])
    model.noting(dev=f"{few / 'dev'}, held out in 5 folds").save(tmp_path / "model")
    made = prova("bundle", tmp_path / "model", tmp_path / "made", "--no-int8")
    assert f"of {few / 'dev'}\n" in made.err
    bundle = shutil.move(tmp_path / "made", tmp_path / "moved")
    for text in (made.err, (bundle / "MODEL_CARD.md").read_text(encoding="utf-8")):
        assert "non-commercial, because of The archive" in text
    prova("decode", tmp_path / "model", few / "dev", tmp_path / "expected")
    assert "cannot be trained" in prova.refuses(
        "train", few / "train", tmp_path / "x", "--dev", few / "dev", "--init", bundle
    )

    def small(*words):
        command = [sys.executable, "-c", WITHOUT_TORCH, *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    assert (run := small("decode", bundle, few / "dev", tmp_path / "found")).returncode == 0, run.stderr
    expected, found = ((tmp_path / name / "ctm").read_text(encoding="utf-8").split() for name in ("expected", "found"))
    assert found[4::6] and found[4::6] == expected[4::6] and found[2::6] == expected[2::6]
    assert list(map(float, found[5::6])) == pytest.approx(list(map(float, expected[5::6])), abs=0.02)
    refusal = small("decode", tmp_path / "model", few / "dev", tmp_path / "x").stderr.splitlines()[-1]
    assert refusal.startswith("prova: error: this needs prova's full install")


def test_int8_is_kept_only_where_it_agrees_and_damage_is_named(prova, tiny, fp32, tmp_path, monkeypatch):
    speech = next((DEMO / "audio").iterdir())
    for limit, precision in ((0.5, "int8"), (0.0, "fp32")):
        monkeypatch.setattr("prova.recognition.bundle.MOST_DISAGREEMENT", limit)
        monkeypatch.setattr("prova.recognition.bundle.CHECK_SECONDS", 1.0)
        prova("bundle", tiny["wav2vec2"], out := tmp_path / precision, "--check", speech)
        assert json.loads((out / "bundle.json").read_bytes())["precision"] == precision
    expected, found = (library.load(model).transcribe(speech, 0, 1).text for model in (tiny["wav2vec2"], out))
    assert found and found == expected
    assert "a bundle already" in prova.refuses("bundle", out, tmp_path / "again")
    (out / "network.onnx").write_bytes(bytes((out / "network.onnx").stat().st_size))
    assert "cannot load" in prova.refuses("decode", out, speech, tmp_path / "x")
    (out / "network.onnx.data").write_bytes(b"half")
    assert "network.onnx.data is missing or incomplete" in prova.refuses("decode", out, speech, tmp_path / "x")


def test_a_model_with_a_conditioning_module_is_refused(prova, tiny, tmp_path):
    network = random_network(tiny["wav2vec2"], tone={"adapters": True, "constant_gate": True})
    Model.of(network, load_profile("mg"), frozenset()).save(tmp_path / "model")
    assert "cannot be bundled" in prova.refuses("bundle", tmp_path / "model", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_small_install_lacks_just_the_libraries_that_its_message_covers():
    full, small = (
        set(tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"])
        for folder in (ROOT, ROOT / "tools" / "small")
    )
    lacking = {re.match(r"[\w-]+", one)[0].removeprefix("python-").replace("-", "_") for one in full - small}
    assert small < full and lacking - {"urllib3"} == set(FULL_INSTALL)


def test_vectors_pass_to_and_from_torch_and_no_other_pickle_is_run():
    vectors, buffer = {"arcs": np.arange(-3, 70_000, dtype=np.int32), "times": np.float32([0.5, 2])}, io.BytesIO()
    torch.save(tensors := torch.load(io.BytesIO(save_vectors(vectors)), weights_only=True), buffer)
    for found in (tensors, load_vectors(buffer.getvalue()), load_vectors(save_vectors(vectors))):
        assert {name: one.tolist() for name, one in found.items()} == {n: one.tolist() for n, one in vectors.items()}
    torch.save({"arcs": print}, other := io.BytesIO())
    for contents in (other.getvalue(), pickle.dumps(vectors), buffer.getvalue()[:-40]):
        with pytest.raises(ValueError, match="not a dictionary of vectors"):
            load_vectors(contents)


@pytest.mark.parametrize("seed", range(30))
def test_labels_are_aligned_as_torchaudio_aligns_them(seed):
    draw = np.random.default_rng(seed)
    labels = draw.integers(1, 4, draw.integers(1, 8)).tolist()
    frames = torch.tensor(draw.normal(0, 3, (draw.integers(2 * len(labels) - 1, 30), 4))).float().log_softmax(dim=1)
    path, scores = torchaudio.functional.forced_align(frames[None], torch.tensor([labels], dtype=torch.int32))
    expected = [[span.start, span.end - 1] for span in torchaudio.functional.merge_tokens(path[0], scores[0])]
    assert align_labels(frames.numpy(), labels).tolist() == expected
