"""Stock checkpoints, untrained, through teach, calibrate, route and score on real English."""

import json

import numpy as np
import pytest
from support import ROOT, write

from prova.io.files import read_lines, read_table, write_table
from prova.lm.fusion import Fusion
from prova.lm.number_skipping import NumberSkippingFusion
from prova.lm.query import LanguageModel
from prova.recognition.grid_search import TuningSet, tune_weights
from prova.search.hypotheses import Hypothesis, NBest, SearchSettings
from prova.search.lattices import Lattices
from prova.text.profile import load_profile

TEACHERS = ("openai/whisper-tiny", "openai/whisper-base", "facebook/wav2vec2-base-960h")


def prepare(prova, real_data, out, step):
    header, *rows = read_lines(real_data / "english" / "utterances.tsv")
    chosen = [f"{real_data}/english/{row}" for row in rows[::step]]
    prova("prep", "table", write(out / "some.tsv", header, *chosen), out, "--language", "en")


def test_an_lm_that_knows_the_words_mends_whispers_errors(prova, real_data, tmp_path):
    prepare(prova, real_data, tmp_path, 11)
    prova("lm", tmp_path / "dev", tmp_path / "lm", "--order", 2)
    prova("tune", TEACHERS[0], tmp_path / "tuned", "--dev", tmp_path / "dev", "--lm", tmp_path / "lm")
    errors = []
    for model in (TEACHERS[0], tmp_path / "tuned"):
        prova("decode", model, tmp_path / "dev", tmp_path / "out")
        errors.append(json.loads(prova("score", tmp_path / "dev", tmp_path / "out", "--json").out)["wer"]["errors"])
    assert errors[1] < errors[0]


def test_whispers_numbers_cut_a_hypothesis_as_they_cut_the_lms_text(prova, tmp_path):
    prova("lm", write(tmp_path / "a.txt", "In 1836 it was founded."), tmp_path / "lm", "--language", "en")
    lm, raw = LanguageModel(tmp_path / "lm"), LanguageModel(tmp_path / "lm" / "lm.arpa")
    assert lm.lacks_numbers and not raw.lacks_numbers and "1836" not in lm.unigrams
    plain, skipping = Fusion([lm]).terms, NumberSkippingFusion([lm], load_profile("en")).terms
    assert skipping("in 1901 it was") == pytest.approx(np.add(plain("in"), plain("it was")))
    assert skipping("in 1901 it w", False) == pytest.approx(np.add(plain("in"), plain("it w", False)))
    assert skipping("in 19", False) == plain("in") and skipping("it w", False) == plain("it w", False)


def test_tuning_drops_a_word_lm_that_only_does_harm():
    class Misled:
        fusion = Fusion([LanguageModel(ROOT / "tests/stored/format-1/model/lm/0/lm.arpa")])
        usual_lm_weight, usual_letter_bonus = 0.2, 1.0

        def encode_batches(self, clips):
            return []

        def nbests(self, clips, encoded, settings):
            return [NBest((Hypothesis("wrong" if any(settings.weights.lms) else "right", 0.0),))]

    settings, nbests = tune_weights([TuningSet(Misled(), [None], ["right"])], SearchSettings(), decodes=2)
    assert settings.weights.lms == (0.0,) and nbests[0].text == "right"


def test_their_consensus_transcribes_english(prova, real_data, tmp_path):
    prepare(prova, real_data, tmp_path, 4)
    lattices = {name: [tmp_path / f"{name}{number}" for number in range(3)] for name in ("dev", "test")}
    for name, folders in lattices.items():
        for teacher, folder in zip(TEACHERS, folders, strict=True):
            prova("teach", teacher, tmp_path / name, folder)
    prova("calibrate", tmp_path / "dev", *lattices["dev"], tmp_path / "calibration")
    prova("route", tmp_path / "calibration", tmp_path / "test", *lattices["test"], tmp_path / "routed")

    def wer(hypotheses):
        return json.loads(prova("score", tmp_path / "test", hypotheses, "--json").out)["wer"]["rate"]

    alone, consensus = [], read_table(tmp_path / "routed" / "text")
    for folder in lattices["test"]:
        nbests = dict(Lattices(folder))
        assert sum(len(nbest.hypotheses) for nbest in nbests.values()) >= 4 * len(nbests)
        write_table(folder / "text", {key: nbest.text for key, nbest in nbests.items()})
        assert read_table(folder / "text") != consensus
        alone.append(wer(folder))
    # The best teacher makes about six errors here, too few to show a gain. test_selftraining.py shows one.
    assert max(alone) < 20 and wer(tmp_path / "routed") < min(min(alone) + 1, sum(alone) / 3)
