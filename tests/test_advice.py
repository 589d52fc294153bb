"""The learning curve, what the report makes of it, and how a recipe goes on after a review."""

import io
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support import DEMO, write

from prova.corpus.data import Dataset, write_data
from prova.io import progress
from prova.lm.build import LmOptions, build_lm
from prova.lm.leave_out import other_words, without_sentences
from prova.lm.query import LanguageModel
from prova.recipe.config import RecipeConfig
from prova.recipe.final import choose_way, make_final
from prova.report.advice import advice
from prova.report.mistakes import mistakes
from prova.text.profile import load_profile
from prova.training.curve import FLATTENING, expected_wer


def points(*rates, size=20):
    return [{"size": size / 2**n, "wer": rate} for n, rate in enumerate(rates)]


def test_a_curve_goes_on_from_its_last_point_ever_flatter_and_never_rises():
    halving = points(20, 40, 80)
    assert [expected_wer(halving, size) for size in (20, 40, 80)] == pytest.approx(
        [20, 20 / 2**FLATTENING, 20 / 2 ** (FLATTENING + FLATTENING**2)]
    )
    for rates in np.random.default_rng(0).uniform(0, 120, (50, 3)):
        assert 0 < expected_wer(points(*rates), 80) <= expected_wer(points(*rates), 40) <= rates[0]
    assert expected_wer(points(0, 0, 0), 40) == 0


def test_a_share_of_the_text_holds_every_smaller_one_and_all_the_transcripts(few, tmp_path):
    train = Dataset.load(few / "train")
    listed = write(tmp_path / "words.txt", *(f"zz{a}{b}" for a in "abdefghijk" for b in "lmnoprstvy"))
    build_lm([few / "train", listed], tmp_path / "lm", train.profile, LmOptions("word", 2))
    lm, spoken = LanguageModel(tmp_path / "lm"), {word for text in train.texts for word in text.split()}
    half, tenth = (set(without_sentences(lm, [], tmp_path / str(share), share).unigrams) for share in (0.5, 0.1))
    assert spoken < tenth < half and 35 < len(half - spoken) < 65 and other_words(lm) == 100


def test_the_advice_puts_the_larger_gain_first_and_asks_for_text_where_there_is_none():
    def curve(size, *rates):
        return {"points": [{"unknown": 0.4, "errors_unknown": 0.7}], "expected": points(*rates, size=size)}

    speech = curve(20, 50, 40, 35)
    first, second = advice(30, {"transcripts": speech, "text": curve(1000, 50, 49, 48)}, True, 0)
    assert "20 minutes more should bring the word errors from 30 to about 24 in 100" in first.reason
    assert "60 minutes more to about 21" in first.reason and "Adding 1,000 more words" in second.reason
    titles = [one.title for one in advice(30, {"transcripts": speech, "text": None}, False, 3)]
    assert titles == ["Written text", "More transcripts", "Checking transcripts", "Untranscribed recordings"]
    assert "not expected" in advice(30, {"transcripts": speech, "text": curve(9, 50, 50, 50)}, True, 0)[1].reason


def test_tone_errors_are_told_from_other_errors():
    said, written = ["bá ọmọ wá", "bá mi lọ"], ["bà omọ wá", "bà mi lọ"]
    found = mistakes(said, written, load_profile("yo"))
    assert found["words"] == [(("bá", "bà"), 2)] and found["letters"] == [(("á", "à"), 2)]
    tones = found["tones"]  # the missing dot is no tone
    assert tones["confusions"] == [(("high", "low"), 2)]
    assert (tones["rate"], tones["share"], tones["wer"]) == pytest.approx((100 * 2 / 7, 2 / 3, 100 / 6))
    assert not mistakes(said, written, load_profile("mg"))["tones"]


def test_only_corrections_let_a_recipe_go_on_and_no_model_of_other_transcripts_is_lost(few, tmp_path):
    for name, source in (("train", "train"), ("pool", "dev")):
        shutil.copytree(few / source, tmp_path / "data" / name)
    config, pool, exp = RecipeConfig(), Dataset.load(few / "dev"), tmp_path / "exp"

    def built(name):
        make_final(tmp_path, config)
        write(exp / "final" / "model.json", name)

    built("first")
    built("first")
    assert choose_way(tmp_path, config) == "em" and not (exp / "previous").exists()
    write_data(tmp_path / "data" / "reviewed", [pool.utterances[0].cut], pool.profile)
    assert choose_way(tmp_path, config) == "update"
    assert {choose_way(tmp_path, config, afresh=True), choose_way(tmp_path, RecipeConfig(lms=["word"]))} == {"em"}
    write(tmp_path / "data" / "text" / "new.txt", (DEMO / "text" / "sentences.txt").read_text(encoding="utf-8"))
    built("second")
    assert choose_way(tmp_path, config) == "em"  # it was built with the corrections
    shutil.rmtree(tmp_path / "data" / "reviewed")
    built("third")
    kept = [Path(exp, name, "model.json").read_text().strip() for name in ("history/1", "previous", "final")]
    assert kept == ["first", "second", "third"]


@pytest.mark.parametrize("terminal", [True, False])
def test_a_running_job_shows_its_name_and_its_latest_line(terminal, monkeypatch):
    screen = io.StringIO()
    monkeypatch.setattr(screen, "isatty", lambda: terminal)
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "WATCH_INTERVAL", 0)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    with progress.watch(2) as show:
        show(1, "train.seed", lambda: "epoch 3/30: [loss] 0.5")
    assert "train.seed (1 of 2 jobs done)" in screen.getvalue() and "epoch 3/30: [loss] 0.5" in screen.getvalue()
