import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from support import DEMO, WHISPER, write

from prova.codeswitch.settings import NearMiss
from prova.corpus.data import Dataset
from prova.errors import InputError
from prova.io.progress import say_once
from prova.models import hardware
from prova.models.checkpoint import find_checkpoint
from prova.models.frozen import FrozenEncoder
from prova.models.settings import ModelSettings
from prova.recognition.model import Model
from prova.training import loop
from prova.training.examples import Example, gold_examples
from prova.training.sampler import plan_epoch
from prova.training.settings import TrainSettings
from prova.training.train import new_network

QUICK = TrainSettings(epochs=3, batch_size=2, speeds=(1.0,))


@pytest.fixture
def data(few):
    return Dataset.load(few / "train")


def network_on(backbone, data, **settings):
    return new_network(ModelSettings(backbone=str(backbone), **settings), [data], 0)


@pytest.mark.parametrize("family", ["w2v-bert", "wav2vec2", "mms", "whisper"])
def test_frozen_layers_give_transformers_own_hidden_states(tiny, data, fp32, family):
    name, clip = str(tiny.get(family, WHISPER)), data.clips[0]
    inputs = transformers.AutoFeatureExtractor.from_pretrained(name)(
        clip.load(), sampling_rate=16_000, return_tensors="pt"
    )
    inputs.pop("attention_mask", None)  # it hides w2v-BERT's last frame when half of that is padding; prova keeps it
    model = transformers.AutoModel.from_pretrained(name).eval()
    with torch.no_grad():
        expected = (model.encoder if family == "whisper" else model)(**inputs, output_hidden_states=True).hidden_states[
            2
        ][0]
    (ours,) = FrozenEncoder(find_checkpoint(name), [2], padded=family == "whisper").get([(clip, 1.0)])
    assert torch.allclose(ours[2].float(), expected, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("family", ["w2v-bert", "wav2vec2", "whisper"])
def test_padding_and_the_cut_do_not_change_the_output(tiny, data, fp32, family):
    frozen, lora = (network_on(tiny.get(family, WHISPER), data, layers=(2, 3), cut=cut) for cut in (3, 0))
    lora.head.load_state_dict(frozen.head.state_dict())
    short = replace(data.clips[0], duration=1.0)
    alone = frozen.run([short])[0].ctc[0]
    together = lora(lora.inputs([(short, 1.0), (data.clips[1], 1.0)])).ctc[0, : len(alone)]
    assert torch.allclose(alone, together, atol=1e-2)


def test_a_cpu_without_bf16_instructions_gets_fp32(monkeypatch):
    monkeypatch.setattr(hardware, "device", lambda: torch.device("cpu"))
    monkeypatch.delenv("PROVA_PRECISION", raising=False)
    for native, expected in ((False, torch.float32), (True, torch.bfloat16)):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda native=native: native)
        with hardware.autocast():
            assert hardware.dtype() == (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == expected


def test_a_run_stopped_mid_epoch_resumes_exactly(tiny, data, tmp_path, monkeypatch):
    def run(name):
        network = network_on(tiny["w2v-bert"], data, layers=(3,), cut=1)
        return loop.train_network(
            network, gold_examples(data, (0.9, 1.1)), [], QUICK, tmp_path / f"checkpoint-{name}.pt"
        )

    whole, step, taken = run("whole"), loop._step, []

    def dying(*arguments):
        taken.append(None)
        if len(taken) == 7:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "_step", dying)
    with pytest.raises(KeyboardInterrupt):
        run("split")
    resumed = run("split")
    assert len(taken) == len(whole.losses) + 1 == 13
    assert resumed.losses == whole.losses and all(torch.equal(resumed.best[k], whole.best[k]) for k in whole.best)


def test_the_best_epoch_on_dev_is_kept(tiny, data, tmp_path, monkeypatch):
    errors, seen = iter([0.5, 0.2, 0.4]), []
    monkeypatch.setattr(
        loop, "evaluate", lambda network, _: seen.append(network.weights()) or {"dev_error": next(errors)}
    )
    network = network_on(tiny["w2v-bert"], data)
    assert (
        loop.train_network(
            network, gold_examples(data), gold_examples(data), QUICK, tmp_path / "checkpoint.pt"
        ).best_epoch
        == 2
    )
    assert all(torch.equal(value, seen[1][name]) for name, value in network.weights().items())


def test_accumulated_batches_equal_one_large_batch(tiny, data, tmp_path, fp32):
    plain = {"epochs": 2, "time_mask": 0, "channel_mask": 0, "batch_seconds": 100}
    losses = [
        loop.train_network(
            network_on(tiny["w2v-bert"], data, head={"dropout": 0}),
            gold_examples(data),
            [],
            TrainSettings(**plain, **split),
            tmp_path / "checkpoint.pt",
        ).losses
        for split in ({"batch_size": 8}, {"batch_size": 2, "accumulate": 4})
    ]
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)


def test_targets_that_do_not_fit_are_skipped_and_named(tiny, data, tmp_path, capsys):
    network, clip = network_on(tiny["wav2vec2"], data), replace(data.clips[0], start=1.0, duration=0.1)
    assert network.frozen.frames((clip, 1.0)) == 4
    say_once.cache_clear()
    examples = [Example("fits", clip, ("aao", "aaoo"), (0.5, 0.5)), Example("repeats", clip, ("aaoo",))]
    assert [(e.id, e.texts) for e in loop.usable(network, examples, 60, "training")] == [("fits", ("aao",))]
    assert "1 too short for their text (repeats)" in capsys.readouterr().err
    assert np.isfinite(loop.train_network(network, examples, [], QUICK, tmp_path / "checkpoint.pt").losses).all()


def test_a_transcript_beyond_whispers_limit_is_skipped_whole(data):
    network = network_on(WHISPER, data, objective="attention", padded=False)
    with pytest.raises(InputError, match=r"longer than Whisper's 448 tokens \(wordy\)"):
        loop.usable(network, [Example("wordy", data.clips[0], ("ọ̀rọ̀ " * 150,))], 60, "training")


def test_texts_are_drawn_by_their_weights_into_batches_of_like_length(data):
    draw = np.random.default_rng(0)
    examples = [
        Example(str(n), replace(data.clips[0], duration=draw.uniform(1, 20)), ("a", "b"), (0.8, 0.2))
        for n in range(2000)
    ]
    batches = [update.batches[0] for update in plan_epoch(examples, TrainSettings(), 0)]
    assert sorted(v.example.id for batch in batches for v in batch) == sorted(example.id for example in examples)
    assert Counter(v.text for batch in batches for v in batch)["a"] == pytest.approx(1600, abs=60)
    assert all(max(v.seconds for v in batch) < 1.25 * min(v.seconds for v in batch) for batch in batches)


@pytest.mark.parametrize(
    ("family", "feed_forward"),
    [
        ("w2v-bert", {"intermediate_dense", "output_dense"}),
        ("wav2vec2", {"intermediate_dense", "output_dense"}),
        ("whisper", {"fc1", "fc2"}),
    ],
)
def test_adaptation_moves_every_linear_map_and_norm_above_the_cut(tiny, data, tmp_path, family, feed_forward):
    network = network_on(tiny.get(family, WHISPER), data, layers=(3,), cut=2)
    before = {name: value.clone() for name, value in network.upper.state_dict().items()}
    loop.train_network(network, gold_examples(data)[:2], [], QUICK, tmp_path / "checkpoint.pt")
    moved = {name for name, value in network.upper.state_dict().items() if not torch.equal(value, before[name])}
    adapted = {name.split(".lora_B")[0].split(".")[-1] for name in moved if "lora_B" in name}
    assert feed_forward < adapted and len(adapted) == 6  # with attention's four
    norms = [name for name, module in network.upper.named_modules() if isinstance(module, torch.nn.LayerNorm)]
    assert {name for name in moved if "lora_" not in name} == {
        f"{norm}.{part}" for norm in norms for part in ("weight", "bias")
    }


def test_a_ctc_models_masks_reach_its_head_and_no_pretrained_layer(tiny, data, tmp_path, fp32):
    network, zeros = network_on(tiny["w2v-bert"], data, layers=(3,), cut=1), {}
    first = [layer.ffn1_layer_norm for layer in network.upper]  # each reads its layer's input
    for module in (*first, network.head):
        module.register_forward_pre_hook(lambda own, inputs: zeros.update({own: (inputs[0] == 0).float().mean()}))
    loop.train_network(network, gold_examples(data)[:1], [], QUICK, tmp_path / "checkpoint.pt")
    assert [zeros[module] for module in first] == [0, 0] and zeros[network.head] > 0.5


@pytest.mark.parametrize("loss", [{"contrast": 1}, {"contrast": 1, "summed": True}, {"mwer": 1}], ids=str)
def test_contrast_and_mwer_add_finite_gradients_under_ctc_crf(tiny, data, tmp_path, fp32, loss):
    def gradient(examples):
        network, found = network_on(tiny["w2v-bert"], data), []
        for parameter in network.head.parameters():
            parameter.register_hook(lambda value: found.append(value.flatten().clone()))
        loop.train_network(network, examples, [], TrainSettings(steps=1, loss=loss), tmp_path / "checkpoint.pt")
        assert network.denominator
        return torch.cat(found)

    plain, with_rivals = gold_examples(data)[:2], []
    for example in plain:
        text = example.texts[0]
        rivals = text[:-1], text.replace("a", "", 1)
        near_misses = tuple(NearMiss(rival, "0 deletion") for rival in (*rivals, text[0] * 9, ""))
        changes = {"listed": (text, *rivals)} if "mwer" in loss else {"near_misses": near_misses}
        with_rivals.append(replace(example, **changes))
    found = gradient(with_rivals)
    assert found.isfinite().all() and not torch.allclose(found, gradient(plain), atol=1e-4)


def test_lora_and_a_new_head_give_the_same_logits_in_a_new_process(tiny, data, few, tmp_path):
    network = network_on(tiny["mms"], data, layers=(3,), cut=1, language="mlg")
    loop.train_network(network, gold_examples(data), [], QUICK, tmp_path / "checkpoint.pt")
    assert all(value.any() for name, value in network.weights().items() if "lora_B" in name) and len(network.upper) == 2
    Model.of(network, data.profile, frozenset()).save(tmp_path)
    script = f"""
import numpy, pathlib
from prova.corpus.data import Dataset
from prova.recognition.model import Model
clips = Dataset.load(pathlib.Path({str(few / "dev")!r})).clips[:1]
numpy.save({str(tmp_path / "logits")!r}, Model.open({str(tmp_path)!r}).recogniser.encode(clips)[0].scores)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    loaded, clips = np.load(tmp_path / "logits.npy"), Dataset.load(few / "dev").clips[:1]
    assert np.allclose(loaded, network.run(clips)[0].ctc[0].cpu(), atol=0.05)  # merging LoRA rounds them
    assert np.array_equal(loaded, network.merged().run(clips)[0].ctc[0].cpu())


@pytest.mark.slow
def test_whisper_learns_as_an_encoder_decoder_with_a_joint_ctc_loss(prova, few, tmp_path):
    config = write(
        tmp_path / "c.yaml",
        f"model: {{backbone: {WHISPER}, objective: attention, padded: false, cut: 3, ctc_weight: 0.3}}",
        "train: {epochs: 14, batch_size: 4, lora_lr: 3.0e-3, speeds: [1.0], time_mask: 0, channel_mask: 0}",
    )
    prova("train", few / "train", tmp_path / "m", "--dev", few / "dev", "--config", config)
    card = json.loads((tmp_path / "m" / "model.json").read_text(encoding="utf-8"))
    epochs = card["origin"]["epochs"]
    assert card["acoustic"]["language"] == "mg" and epochs[-1]["loss"] < epochs[0]["loss"] / 2
    prova("decode", tmp_path / "m", few / "train", tmp_path / "out")
    assert float(prova("score", few / "train", tmp_path / "out").out.split()[1]) < 60


def test_a_model_is_complete_and_is_redone_only_as_far_as_a_change_reaches(prova, tiny, few, tmp_path):
    prova("lm", DEMO / "text" / "sentences.txt", tmp_path / "lm", "--unit", "subword", "--subwords", 60)
    train = [
        "train",
        few / "train",
        tmp_path / "m",
        "--dev",
        few / "dev",
        "--set",
        f"model.backbone={tiny['w2v-bert']}",
    ]
    train += ["--set", "train.epochs=2", "--set", "search.beam=4"]
    assert "epoch 2/2" in prova(*train).err
    assert "up to date" in prova(*train).err
    with_lm = prova(*train, "--lm", tmp_path / "lm").err
    assert "epoch 2/2" not in with_lm and "with weights" in with_lm
    assert "epoch 1/2" in prova(*train, "--lm", tmp_path / "lm", "--set", "train.seed=1").err
    prova("decode", tmp_path / "m", few / "dev", tmp_path / "before")
    shutil.rmtree(tmp_path / "lm")
    prova("decode", (tmp_path / "m").rename(tmp_path / "moved"), few / "dev", tmp_path / "after")
    assert (tmp_path / "after" / "nbest").read_bytes() == (tmp_path / "before" / "nbest").read_bytes()
    assert "not 'fr'" in prova.refuses("decode", tmp_path / "moved", few / "dev", tmp_path / "x", "--language", "fr")
    os.truncate(tmp_path / "moved" / "weights.safetensors", 50)
    assert "damaged" in prova.refuses("decode", tmp_path / "moved", few / "dev", tmp_path / "x")


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        (["train: {epoch: 3}"], "unknown key 'train.epoch'; did you mean 'epochs'?"),
        (["train: {epochs: many}"], "bad value for 'train.epochs'"),
        (["train: {epochs: 1}", "train: {seed: 1}"], "line 2: key 'train' appears twice"),
        (["teachers: {b: {model: {layer: [1]}}}"], "teacher b: unknown key 'model.layer'"),
        (["train: [", "x"], "correct the YAML"),
        ([f"model: {{backbone: {WHISPER}, layers: [9]}}"], "has 4 layers"),
    ],
)
def test_a_wrong_config_is_named_before_any_work(prova, few, tmp_path, lines, named):
    config = write(tmp_path / "c.yaml", *lines)
    assert named in prova.refuses("train", few / "train", tmp_path / "m", "--dev", few / "dev", "--config", config)
    assert not (tmp_path / "m").exists()


def test_dev_must_be_held_out(prova, tiny, few, tmp_path):
    backbone = f"model.backbone={tiny['w2v-bert']}"
    assert "held out" in prova.refuses(
        "train", few / "train", tmp_path / "m", "--dev", few / "train", "--set", backbone
    )
