"""Training, tuning, routing and self-training with no dev set."""

import json
import random
from dataclasses import replace

import pytest
from support import DEMO, WHISPER, write

from prova.corpus.data import Dataset
from prova.errors import InputError
from prova.lm.build import LmOptions, build_lm
from prova.lm.query import LanguageModel
from prova.prep.prepare import prepare
from prova.recognition.model import Model
from prova.search.hypotheses import SearchSettings
from prova.search.lattices import Lattices
from prova.training.folds import folds_of

SETTINGS = (
    f"model: {{backbone: {WHISPER}, layers: [2, 3], head: {{blocks: 1}}}}",
    "train: {epochs: 12, batch_seconds: 6, speeds: [1.0], channel_mask: 0.2, time_mask: 0.1}",
    "search: {beam: 8, nbest: 8}",
    "teachers: {other: {train: {seed: 1, epochs: 6}}}",
    "em: {rounds: 1, epochs: 2, gold_epochs: 1}",
)


def speech(demo, seed, speakers, recordings):
    """A hundred utterances of random length, of so many speakers and recordings. With no speakers, none is named."""
    data, draw = Dataset.load(demo / "train"), random.Random(seed)
    one, utterances = data.utterances[0], []
    for n in range(100):
        recording, clip = n % recordings, replace(one.clip, start=n, duration=draw.uniform(1, 9))
        speaker = f"s{recording % speakers}" if speakers else f"u{n}"
        utterances.append(replace(one, id=f"u{n}", recording=f"r{recording}", speaker=speaker, clip=clip))
    return replace(data, utterances=utterances)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("speakers", "recordings", "whole"), [(6, 12, "speaker"), (2, 12, "recording"), (0, 9, "recording"), (1, 1, "id")]
)
def test_folds_are_even_and_keep_the_largest_units_whole(demo, seed, speakers, recordings, whole):
    data = speech(demo, seed, speakers, recordings)
    folds = folds_of(data, 3)
    assert sorted(u.id for fold in folds for u in fold) == sorted(u.id for u in data)
    assert all(data.hours / 6 < fold.hours <= data.hours / 2 for fold in folds)
    units = [{getattr(u, whole) for u in fold} for fold in folds]
    assert sum(map(len, units)) == len(set().union(*units))


def test_too_few_transcripts_for_folds_are_refused(demo):
    data = Dataset.load(demo / "train")
    with pytest.raises(InputError, match="too few for 3 folds"):
        folds_of(replace(data, utterances=data.utterances[:5]), 3)


@pytest.mark.slow
def test_the_whole_pipeline_runs_without_dev_and_never_scores_what_it_trained_on(prova, tmp_path):
    header, *rows = (
        (DEMO / "utterances.tsv").read_text(encoding="utf-8").replace("audio/", f"{DEMO}/audio/").splitlines()
    )
    rows = [row for row in rows if "\ttrain\t" in row][:48] + [row for row in rows if "\tpool\t" in row][:16]
    column = header.split("\t").index("sentence")
    cells = rows[5].split("\t")
    rows[5] = "\t".join([*cells[:column], "1960 [?] " + cells[column].split(" ", 2)[2], *cells[column + 1 :]])
    prepare("table", write(tmp_path / "t.tsv", header, *rows), tmp_path, "mg")
    train, pool, seed = Dataset.load(tmp_path / "train"), tmp_path / "pool", tmp_path / "seed"
    build_lm([train.path], tmp_path / "lm", train.profile, LmOptions("word", 3))
    build_lm([train.path], tmp_path / "char", train.profile, LmOptions("char", 4))
    config, lms = (
        ("--config", write(tmp_path / "c.yaml", *SETTINGS)),
        ("--lm", tmp_path / "lm", "--lm", tmp_path / "char"),
    )

    assert "1 utterances have numbers or unclear words" in prova("train", train.path, seed, *config, *lms).err
    model = Model.open(seed)
    assert model.overlap(train) == [u.id for u in train] and not {*"19x"} & {*model.config.letters}
    assert sorted(len(model.train_clips - fold.train_clips) for fold in model.folds) == pytest.approx([16] * 3, abs=4)
    whole = LanguageModel(tmp_path / "lm").model
    for utterance in train.utterances[10:]:  # neither a fold's network nor its LM has seen what it is scored on
        fold = model.fold_for(utterance.clip)
        assert utterance.clip.fingerprint() not in fold.train_clips
        assert fold.lms[0].model.score(utterance.text) < whole.score(utterance.text)
    prova("decode", seed, train.path, tmp_path / "memorised")
    memorised = float(prova("score", train.path, tmp_path / "memorised").out.split()[1])
    assert memorised < model.config.origin["dev_wer"] < 90 and model.config.calibrator

    # With no LM, the model's own n-gram stands in.
    for search in (SearchSettings(greedy=True), model.config.search.without_lms()):
        (nbest,) = model.transcribe(train.clips[:1], search)
        units, denominator = model.recogniser.model.units, model.recogniser.denominator
        assert nbest.hypotheses[0].lm == pytest.approx(denominator.advance(0, units.encode(nbest.text + " "))[1])
        assert len(nbest.words) == len(nbest.text.split()) > 0

    prova("tune", seed, tmp_path / "retuned", "--dev", train.path, "--lm", tmp_path / "char")
    retuned = Model.open(tmp_path / "retuned")
    assert [len(one.lms) for one in (retuned, *retuned.folds)] == [1] * 4 and retuned.config.search.beam == 8

    prova("train", train.path, tmp_path / "other", *config, *lms, "--teacher", "other")
    for name in ("seed", "other"):
        prova("teach", tmp_path / name, train.path, tmp_path / f"{name}-train", "--held-out")
        prova("teach", tmp_path / name, pool, tmp_path / f"{name}-pool")
    assert Lattices(tmp_path / "seed-train").trained_on == []
    prova("teach", seed, train.path, tmp_path / "leaky")
    assert "held out" in prova.refuses("calibrate", train.path, tmp_path / "leaky", tmp_path / "calibrate")
    prova("calibrate", train.path, tmp_path / "seed-train", tmp_path / "other-train", tmp_path / "calibrate")
    prova("route", tmp_path / "calibrate", pool, tmp_path / "seed-pool", tmp_path / "other-pool", tmp_path / "route")
    prova("em", seed, tmp_path / "route", tmp_path / "final", "--train", train.path, *config)
    record = json.loads((tmp_path / "final" / "em.json").read_text())
    assert record["rounds"][1]["committee"] and len(Model.open(tmp_path / "final" / "rounds" / "1").overlap(train)) < 40
    final = Model.open(tmp_path / "final")
    assert len(final.overlap(train)) == 48 and final.lms[0].file.read_bytes() == model.lms[0].file.read_bytes()
