"""Pitch, the tonal features, the adapters and the curriculum. Worked examples are the method's own."""

import csv
import json
from collections import Counter
from dataclasses import replace

import numpy as np
import parselmouth
import pytest
import torch
from scipy import signal
from support import WHISPER, write, write_audio

from prova.corpus.audio import Clip, probe
from prova.corpus.data import Dataset
from prova.models.settings import ModelSettings
from prova.recognition.model import Model
from prova.tone.adapters import GatedAdapters
from prova.tone.curriculum import difficulties, ranked
from prova.tone.pitch import STEP_SECONDS, track_pitch
from prova.tone.prosody import ToneStatistics, contour, f0_of, levels, tonal_features
from prova.training import loop
from prova.training.examples import Example, gold_examples
from prova.training.sampler import plan_epoch
from prova.training.settings import TrainSettings
from prova.training.train import new_network

EXAMPLE = np.array([100, 100, 0, 200, 200, 150, 150, 0, 100, 200.0])


def voice(f0, strengths=(1, 0.6, 0.4, 0.3)):
    phase = 2 * np.pi * np.cumsum(f0) / 16_000
    return (0.15 * sum(strength * np.sin(n * phase) for n, strength in enumerate(strengths, 1))).astype(np.float32)


def test_the_worked_example_of_the_features():
    assert levels(EXAMPLE).tolist() == [0, 0, 3, 3, 2, 2, 0, 3]
    assert tonal_features(EXAMPLE) == pytest.approx([4 / 7, 3, 3, 43.30, 100], abs=0.005)


def test_a_pitch_on_a_cut_goes_to_the_upper_level():
    high = 100 * 2 ** (2 / 12)
    assert levels(np.array([high, 200 - high])).tolist() == [3, 1]


def test_the_worked_examples_of_the_difficulty():
    assert difficulties(0.5, np.zeros(5))["hybrid"] == pytest.approx(0.5)
    assert difficulties(1.4, np.ones(5)) == pytest.approx({"wer": 1, "tonal": 0.7311, "hybrid": 0.919}, abs=5e-4)


def test_a_feature_that_never_varied_is_neutral():
    statistics = ToneStatistics.fit([np.array([0.1, 3, 5, 10, 50]), np.array([0.1, 3, 7, 30, 70]), None])
    assert statistics.z_scores(np.array([0.9, 5, 7, 0, 1e6])).tolist() == [0, 0, 1, -2, 5]
    assert not ToneStatistics.fit([None]).z_scores(tonal_features(EXAMPLE)).any()


@pytest.mark.parametrize(("width", "count"), [(768, 1_578_244), (1024, 2_103_556), (1280, 2_628_868)])
def test_the_adapters_have_the_papers_size(width, count):
    assert sum(parameter.numel() for parameter in GatedAdapters(width).parameters()) == count + 2 * width


def test_the_adapters_start_as_identity_and_then_sum_four_gated_bottlenecks():
    torch.manual_seed(0)
    block, hidden, z_scores = GatedAdapters(8), torch.randn(2, 3, 8), torch.randn(2, 5)
    assert torch.equal(block(hidden, z_scores), hidden)
    block.up.data.normal_(), block.up_bias.data.normal_()
    inner, expected = torch.nn.functional.gelu(block.down(block.norm(hidden))).split(256, -1), hidden
    for n, up in enumerate(block.up.split(256, 1)):
        expected = expected + block.gate(z_scores)[:, n, None, None] * (inner[n] @ up.T + block.up_bias[n])
    assert torch.allclose(block(hidden, z_scores), expected, atol=1e-4)


def test_the_worked_example_of_the_stages():
    clip = Clip(None, 0, 1, (0,))
    examples = ranked([Example(str(n), clip, ("a",)) for n in range(10)], [0.5] * 10)
    settings, steps, epoch = TrainSettings(steps=2000, batch_size=1, curriculum="wer"), [], 0
    while updates := plan_epoch(examples, settings, epoch, len(steps)):
        steps, epoch = [*steps, *(int(update.batches[0][0].example.id) for update in updates)], epoch + 1
    assert [set(part) for part in (steps[:650], steps[650:1300], steps[1300:])] == [set(range(n)) for n in (4, 8, 10)]
    assert len(steps) == 2000
    around = plan_epoch(examples, settings, 0, 649)
    assert around[0].done < 0.325 < around[1].done


def test_a_curriculum_keeps_the_steps_and_every_language_and_languages_are_balanced():
    draw, examples = np.random.default_rng(0), []
    for language, count, hardness in (("big", 300, 0), ("small", 40, 5)):
        own = [
            Example(f"{language}{n}", Clip(None, 0, draw.uniform(2, 6), (0,)), ("a",), language=language)
            for n in range(count)
        ]
        examples += ranked(own, hardness + draw.random(count))
    plain, staged = (plan_epoch(examples, TrainSettings(curriculum=kind), 0) for kind in (None, "hybrid"))
    assert len(plain) == len(staged)
    for plan in (plain, staged):
        seconds = Counter()
        for visit in (visit for update in plan for visit in update.batches[0]):
            seconds[visit.example.language] += visit.seconds
        assert seconds["small"] == pytest.approx(seconds["big"], rel=0.15)


@pytest.mark.parametrize("corpus", ["kinyarwanda", "yoruba"])
def test_f0_is_within_50_cents_of_praats_on_real_speech(real_data, corpus):
    ours, praats = [], []
    for file in sorted((real_data / corpus / "clips").iterdir())[::25]:
        info = probe(file)
        samples = Clip(file, 0, info.samples / info.sample_rate, (0,)).load()
        theirs = parselmouth.Sound(samples.astype(float), 16_000).to_pitch(0.01, 75, 500)
        ours.append(track_pitch(samples)[(theirs.xs() / STEP_SECONDS).astype(int)])
        praats.append(theirs.selected_array["frequency"])
    ours, praats = np.concatenate(ours), np.concatenate(praats)
    both = (ours > 0) & (praats > 0)
    assert (np.abs(1200 * np.log2(ours[both] / praats[both])) < 50).mean() > 0.95
    assert ((ours > 0) == (praats > 0)).mean() > 0.95


@pytest.mark.parametrize("seed", range(6))
def test_a_gliding_voice_is_followed_without_octave_jumps_even_with_no_fundamental(seed):
    draw = np.random.default_rng(seed)
    f0 = draw.uniform(100, 300) * 2 ** (0.3 * np.sin(np.linspace(0, 8, 32_000)))
    samples = voice(f0, (seed % 2 * 0.3, 1, 0.7, 0.5)) + draw.normal(0, 0.01, len(f0)).astype(np.float32)
    assert np.abs(1200 * np.log2(track_pitch(samples)[3:-3] / f0[80::160][3:-3])).max() < 30


def test_silence_whispers_and_instants_are_neutral():
    noise = signal.lfilter([1, -0.9], [1], np.random.default_rng(0).normal(0, 0.05, 32_000))
    whisper = (noise * np.sin(np.linspace(0, 20, len(noise))) ** 2).astype(np.float32)
    for samples in (np.zeros(16_000, np.float32), whisper, voice(np.full(400, 200.0)), np.zeros(0, np.float32)):
        f0 = track_pitch(samples)
        assert tonal_features(f0) is None and not contour(f0, 50).any()


def test_the_contour_is_the_same_for_a_higher_voice_and_follows_the_speed(tmp_path):
    f0 = np.concatenate([np.linspace(100, 140, 30), np.zeros(10), np.linspace(130, 90, 30)])
    assert np.allclose(contour(f0, 35), contour(2 * f0, 35), atol=1e-5)
    assert contour(f0, 35)[5, 1] > 0 > contour(f0, 35)[25, 1] and contour(f0, 35)[17, 2] == 0
    rising = voice(np.linspace(100, 200, 16_000)) * np.hanning(16_000) ** 0.5
    clip = Clip(write_audio(tmp_path / "a.wav", rising), 0, 1, (0,))
    assert len(f0_of(clip, 1.25)) == 80 and f0_of(clip, 1.25)[40] == pytest.approx(187.5, rel=0.02)


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("w2v-bert", {}),
        ("mms", {"language": "mlg", "cut": 1}),
        ("whisper", {"objective": "attention", "padded": False}),
    ],
)
def test_a_tone_model_learns_from_pitch_and_is_saved_whole(tiny, few, tmp_path, family, options):
    data, tone = Dataset.load(few / "train"), {"adapters": True, "frames": True}
    network = new_network(ModelSettings(backbone=str(tiny.get(family, WHISPER)), tone=tone, **options), [data], 0)
    before = network.weights()
    loop.train_network(
        network, gold_examples(data), [], TrainSettings(steps=3, speeds=(1.0,), weight_decay=0), tmp_path / "c"
    )
    changed = {
        name for name, value in network.weights().items() if name in before and not torch.equal(value, before[name])
    }
    assert {"tone_adapters.gate.0.weight", "contour_adapter.read.weight"} <= changed
    Model.of(network, data.profile, frozenset()).save(tmp_path)
    ours, opened = (one.run(data.clips[:1])[0].top for one in (network, Model.open(tmp_path).network()))
    assert torch.equal(ours, opened)


def test_the_control_has_the_parameters_but_not_the_pitch(tiny, few, fp32):
    data, outputs = Dataset.load(few / "train"), {}
    for constant in (False, True):
        settings = ModelSettings(backbone=str(tiny["w2v-bert"]), tone={"adapters": True, "constant_gate": constant})
        network = new_network(settings, [data], 0)
        network.tone_adapters.up.data.normal_()
        (inputs,) = network.inputs([(data.clips[0], 1.0)])
        ((z_scores, pitch),) = inputs.extras
        outputs[constant] = [network([one]).ctc for one in (inputs, replace(inputs, extras=[(z_scores + 2, pitch)]))]
    assert torch.equal(*outputs[True]) and not torch.allclose(*outputs[False])


@pytest.fixture
def quick(tiny, tmp_path):
    lines = [f"model: {{backbone: {tiny['w2v-bert']}}}", "train: {epochs: 2, speeds: [1.0]}", "search: {beam: 4}"]
    return ["--config", write(tmp_path / "quick.yaml", *lines)]


def test_tone_score_uses_no_model_that_heard_the_utterance_and_feeds_training_and_em(prova, few, demo, quick, tmp_path):
    out, dev = tmp_path / "scored", ["--dev", few / "dev"]
    assert "tone-score" in prova.refuses(
        "train", few / "train", tmp_path / "m", *dev, *quick, "--set=train.curriculum=wer"
    )
    assert "8 utterances, 0 without pitch" in prova("tone-score", few / "train", out, *dev, *quick).out
    folds = [Model.open(out / "folds" / fold).train_clips for fold in "01"]
    assert folds[0].isdisjoint(folds[1]) and len(folds[0] | folds[1]) == 8
    assert "in the training data" in prova.refuses(
        "tone-score", few / "train", tmp_path / "x", "--model", out / "folds" / "0"
    )
    scores = {u.id: u.custom["tone"] for u in Dataset.load(out).utterances}
    assert [s["quintile"] for s in sorted(scores.values(), key=lambda s: s["hybrid"])] == [1, 1, 2, 2, 3, 4, 4, 5]
    with (out / "scores.tsv").open() as file:
        assert {row["id"]: float(row["hybrid"]) for row in csv.DictReader(file, delimiter="\t")} == {
            key: score["hybrid"] for key, score in scores.items()
        }
    assert (out / "scores.png").read_bytes().startswith(b"\x89PNG")

    both = [*dev, *quick, "--set=train.curriculum=hybrid", "--set=model.tone.adapters=true"]
    prova("train", out, tmp_path / "m", *both)
    card = json.loads((tmp_path / "m" / "model.json").read_text())
    assert card["tone"] == json.loads((out / "tone.json").read_text())["statistics"]
    oracle = ["--set=em.labels=oracle", "--set=em.rounds=1", "--set=em.gold_epochs=1"]
    prova("em", tmp_path / "m", demo / "test", tmp_path / "em", "--train", out, *both, *oracle)
    student = Model.open(tmp_path / "em" / "rounds" / "1")
    assert student.config.tone == Model.open(tmp_path / "m").config.tone and student.config.acoustic.tone.adapters


def test_the_tone_error_rate_and_scoring_without_marks(prova, tmp_path):
    ref, hyp = write(tmp_path / "ref", "a Ọ̀rọ̀ ń bọ́ ile"), write(tmp_path / "hyp", "a ọ́rọ̀ ń bọ́ ilé")
    marked, bare = (prova("score", ref, hyp, "--language", "yo", *more).out for more in ([], ["--drop-marks"]))
    assert "%WER 50.00" in marked and "%TER 33.33 [ 2 / 6," in marked
    assert "%WER 0.00" in bare and "%TER 33.33" in bare
    assert "%TER" not in prova("score", ref, hyp, "--language", "rw").out
