"""The Swivuriso recipe, on a few synthetic clips laid out as Swivuriso and NCHLT are, with tiny random encoders."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from support import LETTERS, write, write_audio, write_nchlt, write_parquet

from prova.corpus.data import Dataset
from prova.recipe.copy import copy_recipe
from prova.recognition.model import Model
from prova.scoring.score import score_files, score_texts
from prova.tone.transfer import gaps


@pytest.fixture(scope="module")
def recipe(demo, tiny, tmp_path_factory):
    home = tmp_path_factory.mktemp("swivuriso")
    utterances = iter(Dataset.load(demo / "train").utterances + Dataset.load(demo / "test").utterances)
    for code, letter in (("zul", "z"), ("xho", "x")):
        for split, count in (("train", 4), ("dev", 2), ("dev_test", 2)):
            rows = [
                {
                    "audio": write_audio(home / "clips" / f"{u.id}.wav", u.clip.load()),
                    "audio_id": u.id,
                    "transcript": f"{u.text} {LETTERS}{letter}",
                    "recorder_uuid": split,
                }
                for u in (next(utterances) for _ in range(count))
            ]
            write_parquet(home / "corpus" / "swivuriso" / code / f"{split}-00000-of-00001.parquet", rows)
        write_nchlt(home / "corpus" / "nchlt" / f"nchlt_{code}", code, {"tst": [next(utterances), next(utterances)]})
    copy_recipe("swivuriso", home / "recipe")
    config = write(
        home / "tiny.yaml",
        "lms: [char]",
        "train: {steps: 4, speeds: [1.0]}",
        "search: {beam: 4}",
        f"tone: {{backbones: {{tiny: {{model: {{backbone: {tiny['w2v-bert']}}}}}}}, strategies: [both],",
        f"  difficulty_epochs: 1, zero_shot: [{tiny['mms']}, {tiny['wav2vec2']}]}}",
    )
    run = subprocess.run(
        [home / "recipe" / "run.sh", "--corpus", home / "corpus", "--conf", config], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    return home / "recipe"


@pytest.mark.slow
def test_languages_share_weights_and_letters_but_not_lms_or_tone_statistics(recipe):
    zul, xho = (Model.open(recipe / "exp" / "tiny-both", code) for code in ("zu", "xho"))
    assert zul.weights == xho.weights and {"x", "z"} < set(zul.config.letters)
    assert zul.config.tone != xho.config.tone and [m.lms[0].record["language"]["code"] for m in (zul, xho)] == [
        "zul",
        "xho",
    ]


@pytest.mark.slow
def test_a_model_of_several_languages_needs_to_be_told_which(prova, recipe, few, tmp_path):
    clip = Dataset.load(few / "dev").clips[0].path
    assert "xho, zul; choose one of them with --language" in prova.refuses(
        "decode", recipe / "exp" / "final", clip, tmp_path
    )
    prova("decode", shutil.copytree(recipe / "exp" / "final", tmp_path / "moved"), clip, tmp_path, "--language", "zul")
    assert (tmp_path / "ctm").exists()


def test_each_language_gets_its_own_winner(prova, exp, recipe, demo, tiny, tmp_path):
    weak = ["--set", f"model.backbone={tiny['w2v-bert']}", "--set=train.steps=1", "--set=search.beam=2"]
    prova("train", demo / "test", tmp_path / "weak", "--dev", demo / "dev", *weak)
    candidates, zul = [tmp_path / "weak", recipe / "exp" / "tiny-plain", exp / "seed"], recipe / "data" / "zul" / "dev"
    prova("select", *candidates, tmp_path / "best", "--dev", demo / "dev", "--dev", zul)
    assert Model.open(tmp_path / "best", "mg").fingerprint == Model.open(exp / "seed").fingerprint
    assert Model.open(tmp_path / "best", "zul").fingerprint == Model.open(candidates[1], "zul").fingerprint
    prova("select", exp / "seed", tmp_path / "gain", "--dev", demo / "dev", "--baseline", tmp_path / "weak")
    prova("select", tmp_path / "best", tmp_path / "tie", "--dev", demo / "dev", "--baseline", exp / "seed")
    for name, reason in (("gain", "beats"), ("tie", "is kept")):
        found = json.loads((tmp_path / name / "selection.json").read_text())["languages"]["mg"]
        assert found["winner"] == str(exp / "seed") and found["reason"].startswith(f"{exp / 'seed'} {reason}")
    assert "none of the models is for 'zul'" in prova.refuses("select", exp / "seed", tmp_path / "x", "--dev", zul)


@pytest.mark.slow
def test_the_cross_corpus_table_has_each_language_its_family_and_the_zero_shot_rows(recipe, tiny):
    rows = json.loads((recipe / "exp" / "cross" / "table.json").read_text())["rows"]
    assert list(dict.fromkeys(row["model"] for row in rows)) == [
        "exp/tiny-plain",
        "exp/tiny-both",
        "exp/final",
        str(tiny["wav2vec2"]),
    ]
    found = {row["languages"]: row for row in rows if row["model"] == "exp/tiny-plain"}
    assert list(found) == ["xho", "zul", "Nguni, mean", "all, mean"]
    score = score_files(recipe / "data" / "zul" / "test", recipe / "exp" / "tiny-plain" / "decode" / "zul" / "test")
    assert found["zul"]["matched"][0] == pytest.approx(score.wer.rate)
    assert "| exp/final | Nguni, mean |" in (recipe / "RESULTS.md").read_text()


def test_a_gaps_interval_adds_both_sets_variances_and_means_are_unweighted():
    def score(count, wrong):
        said = {str(n): "a" for n in range(count)}
        return score_texts(said, {key: "b" if int(key) < wrong * count else "a" for key in said}, {}, None, False)

    found = dict(gaps({"big": (score(1600, 0.2), score(1600, 0.5)), "small": (score(100, 0.4), score(100, 0.5))}, {}))
    gap, low, high = found["big"]["gap"]
    assert gap == pytest.approx(30) and high - low == pytest.approx(2 * 196 * np.sqrt((0.16 + 0.25) / 1600), rel=0.05)
    assert [found["all, mean"][column][0] for column in ("matched", "transfer", "gap")] == pytest.approx([30, 50, 20])
