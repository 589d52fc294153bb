"""Calibration, routing and EM on the demo's synthetic speech, with real Whisper-tiny features."""

import json
import random
import shutil

import jiwer
import lhotse
import numpy as np
import pytest
from support import nbest

from prova.corpus.data import Dataset
from prova.io.files import read_lines, read_table, write_table
from prova.lm.query import LanguageModel
from prova.recipe.rover import VOTINGS, rover, rover_command
from prova.recognition.model import Model
from prova.scoring.score import score_files, score_texts
from prova.search.consensus import Pooling
from prova.search.lattices import Lattices, write_part
from prova.selftrain.confidence_model import RoutingResult
from prova.selftrain.constraints import Plausibility, confidence_floor
from prova.selftrain.em import best_round, stopping_reason
from prova.selftrain.ensemble import EnsembleRescorer, open_teacher, with_ensemble
from prova.selftrain.estep import EStep, best_texts, settle
from prova.selftrain.router import DISCARD, OUTCOMES, RESERVE, TRAIN
from prova.selftrain.settings import EmSettings
from prova.selftrain.teachers import TeacherLattices, TeacherNBests


def em(prova, exp, demo, pool, out, *changes):
    options = ["--train", demo / "train", "--dev", demo / "dev", "--config", exp / "conf.yaml"]
    run = prova("em", exp / "seed", pool, out, *options, *(f"--set={change}" for change in changes))
    return json.loads((out / "em.json").read_text()), run.err


def test_calibration_reports_each_method_and_draws(exp):
    report = json.loads((exp / "calibrate" / "report.json").read_text())
    for level in ("words", "utterances"):
        assert list(report[level]["methods"]) == ["raw", "temperature", "isotonic", "lightgbm"]
    assert report["words"]["methods"][report["words"]["chosen"]]["nce"] > 0.1 and not report["shift"]["shifted"]
    assert (exp / "calibrate" / "reliability.png").read_bytes().startswith(b"\x89PNG")


def test_each_utterance_has_one_outcome_with_its_evidence(exp, demo):
    cuts = {
        outcome: list(lhotse.CutSet.from_jsonl_lazy(exp / "route" / outcome / "cuts.jsonl.gz")) for outcome in OUTCOMES
    }
    assert sorted(cut.id for some in cuts.values() for cut in some) == list(read_table(demo / "pool" / "utt2spk"))
    for outcome, (supervision,) in ((outcome, cut.supervisions) for outcome, some in cuts.items() for cut in some):
        evidence = supervision.custom["route"]
        assert evidence["outcome"] == outcome and len(evidence["teachers"]) == 2
        assert {"js_divergence_1_2", "overlap_1_2", "top1_confidence_2", "entropy_1"} < evidence["features"].keys()
        assert supervision.text == (evidence["consensus"] if outcome == TRAIN else None)


def garble(source, out, name, references=None):
    """Lattices of random words, as from a teacher called `name`. With `references`, four words in five are right."""
    draw, lattices = random.Random(out.name), Lattices(source)

    def guess(key):
        words = references[key].split() if references else [None] * 7
        return " ".join(word if word and draw.random() < 0.8 else f"w{draw.randrange(99)}" for word in words)

    out.mkdir()
    for number, part in enumerate(lattices.parts()):
        record = json.loads(lattices.stems[number].with_suffix(".json").read_text())
        nbests = {key: nbest({guess(key): -n for n in range(3)}) for key in part.ids}
        write_part(out, number, nbests, **record | ({"teacher": name, "name": name} if name else {}))
    return out


def test_the_consensus_beats_the_best_of_teachers_that_err_independently(prova, exp, demo, tmp_path):
    prova("teach", exp / "seed", demo / "test", tmp_path / "seed-test")
    references, lattices = {kind: read_table(demo / kind / "text") for kind in ("dev", "test")}, {}
    for kind, source in (("dev", exp / "seed-dev"), ("test", tmp_path / "seed-test")):
        lattices[kind] = [garble(source, tmp_path / f"{name}-{kind}", name, references[kind]) for name in "abc"]
    prova("calibrate", demo / "dev", *lattices["dev"], tmp_path / "calibration")
    prova("route", tmp_path / "calibration", demo / "test", *lattices["test"], tmp_path / "routed")
    teachers = [{key: one.text for key, one in Lattices(folder)} for folder in lattices["test"]]
    consensus, *alone = (
        score_texts(references["test"], texts, {}, None, False).wer.errors
        for texts in (read_table(tmp_path / "routed" / "text"), *teachers)
    )
    assert consensus < min(alone) / 2


def test_a_pool_unlike_dev_is_flagged(prova, exp, demo, tmp_path):
    pool = [f"--pool={garble(exp / f'{name}-pool', tmp_path / name, None)}" for name in ("seed", "other")]
    assert (
        "the pool differs"
        in prova("calibrate", demo / "dev", exp / "seed-dev", exp / "other-dev", tmp_path / "c", *pool).out
    )


def test_calibration_and_routing_refuse_the_wrong_speech_or_teachers(prova, exp, demo, tmp_path):
    prova("teach", exp / "seed", demo / "train", tmp_path / "heard")
    out = tmp_path / "out"
    assert "in the training data" in prova.refuses("calibrate", demo / "train", tmp_path / "heard", out)
    assert "no transcribed words" in prova.refuses("calibrate", demo / "pool", exp / "seed-pool", out)
    assert "other data" in prova.refuses("calibrate", demo / "test", exp / "seed-dev", out)
    assert "2 teachers are needed" in prova.refuses("route", exp / "calibrate", demo / "pool", exp / "seed-pool", out)
    assert not out.exists()


def test_em_beats_the_seed_skips_discards_and_resumes(prova, exp, demo, tmp_path):
    shutil.copytree(exp / "route", tmp_path / "route")
    outcomes = read_table(tmp_path / "route" / "utt2outcome")
    discarded, reserved = list(outcomes)[:20], list(outcomes)[20:]
    write_table(
        tmp_path / "route" / "utt2outcome", dict.fromkeys(discarded, DISCARD) | dict.fromkeys(reserved, RESERVE)
    )
    first, _ = em(prova, exp, demo, tmp_path / "route", tmp_path / "final", "em.rounds=1")
    record, log = em(prova, exp, demo, tmp_path / "route", tmp_path / "final")
    seed, one, two = record["rounds"]
    assert one == first["rounds"][1] and log.count("epoch 1/2") == 1
    assert (kept := record["rounds"][record["best_round"]]["dev_wer"]) < seed["dev_wer"]
    assert one["rerouted"] > 0 and two["drift"] > 0 and "KL drift" in log
    for number in "12":
        labels = list(map(json.loads, read_lines(tmp_path / "final" / "rounds" / number / "labels.jsonl.gz")))
        assert {label["id"] for label in labels}.isdisjoint(discarded) and any(
            len(label["texts"]) > 1 for label in labels
        )
    prova("decode", tmp_path / "final", demo / "dev", tmp_path / "dev")
    scored = json.loads(prova("score", demo / "dev", tmp_path / "dev", "--json").out)
    assert scored["wer"]["rate"] == pytest.approx(kept)


def test_useless_teachers_are_called_so_and_the_seed_comes_back(prova, exp, demo, tmp_path):
    on_dev, on_pool = (garble(exp / f"seed-{kind}", tmp_path / kind, "babble") for kind in ("dev", "pool"))
    prova("calibrate", demo / "dev", on_dev, tmp_path / "calibrate")
    prova("route", tmp_path / "calibrate", demo / "pool", on_pool, tmp_path / "route")
    record, log = em(prova, exp, demo, tmp_path / "route", tmp_path / "final")
    assert record["best_round"] == 0 and "teachers are of no use" in log and "babble is of no use as a teacher" in log
    assert Model.open(tmp_path / "final").fingerprint == Model.open(exp / "seed").fingerprint


def test_the_plain_baseline_trains_on_the_seeds_own_best_texts(prova, exp, demo, tmp_path):
    em(prova, exp, demo, demo / "pool", tmp_path, "em.labels=own", "em.rounds=1", "em.epochs=1")
    labels = {
        label["id"]: label["texts"]
        for label in map(json.loads, read_lines(tmp_path / "rounds" / "1" / "labels.jsonl.gz"))
    }
    assert labels == {key: {one.text: 1.0} for key, one in Lattices(exp / "seed-pool") if one.text}


ALL_OFF = {"c1": False, "c2": False, "c3": False, "c4": False}


@pytest.fixture
def label(exp, demo):
    """Labels an utterance whose second word is unsure, unbacked and unpronounceable, under some constraints."""
    nbests = (
        nbest({"misy vary tsara": 0}),
        nbest({"misy qxqx tsara": 0, "misy vary tsara": -1, "misy rano tsara": -1}),
    )
    pooled = Pooling(weights=(0.01, 0.99)).pool(nbests)
    entry = TeacherNBests(Dataset.load(demo / "pool").utterances[0], nbests)
    result = RoutingResult(
        entry, pooled, ["misy", "qxqx", "tsara"], np.array([0.9, 0.2, 0.9]), 0.3, {}, np.zeros(4), TRAIN
    )
    floor = Plausibility.fit([LanguageModel(exp / "lm")], Dataset.load(demo / "dev"), 0.5)

    def run(**on):
        step = EStep(EmSettings(**ALL_OFF | on, max_drift=0.05), 1, 0.5, floor)
        found = settle(lambda: [(entry.utterance, step.draft(result, TRAIN, {"misy vary tsara": 1.0}))], step.settings)
        return next(found.labels, None), found.statistics

    return run


def test_each_constraint_acts_alone(label):
    free, statistics = label()
    assert (next(iter(free.texts)), len(free.texts), free.weight) == ("misy qxqx tsara", 3, 1) and statistics[
        "drift"
    ] > 1
    assert label(c1=True)[0].texts == free.texts and label(c1=True)[0].weight == pytest.approx(2 / 3)
    held, statistics = label(c2=True)
    assert held.texts["misy vary tsara"] > 0.95 and statistics["drift"] == pytest.approx(0.05, abs=1e-4)
    assert label(c3=True)[0].texts == {"misy vary tsara": 1}
    assert label(c4=True)[0].texts.keys() == {"misy vary tsara", "misy rano tsara"}
    dropped, statistics = label(c1=True, max_doubt=0.2)
    assert dropped is None and statistics["drops"]["c1"] == {"alternatives": 0, "words": 1, "utterances": 1}


def test_the_confidence_floor_reaches_its_precision():
    confidences, right = np.array([0.9, 0.8, 0.7, 0.6, 0.5]), np.array([1, 1, 0, 1, 0])
    assert [confidence_floor(confidences, right, p) for p in (1, 0.75, 0.6)] == [0.8, 0.6, 0]
    assert confidence_floor(confidences, 0 * right, 0.5) > 1


def test_the_best_ways_through_a_network_are_kept():
    texts = best_texts([{"a": 0.6, "": 0.4}, {"b": 0.9, "c": 0.1}], 2)
    assert texts == pytest.approx({"a b": 0.6, "b": 0.4})


@pytest.mark.parametrize(
    ("losses", "step", "reason"),
    [
        ([9, 5, 6], 0.0, None),
        ([9, 5, 4, 3], 1.0, None),
        ([9, 5, 4, 4.1], 1.0, "loss"),
        ([9, 5, 4, 3], 0.01, "drift"),
        ([9, 8, 7, 6, 5, 4, 3], 1.0, "last"),
    ],
)
def test_both_stopping_rules_apply_from_the_third_round(losses, step, reason):
    found = stopping_reason([{"dev_loss": loss, "step": step} for loss in losses], EmSettings(rounds=6))
    assert found is None if reason is None else reason in found


def test_rescoring_adds_the_models_scores_and_spells_better_than_the_seed(exp, demo):
    outputs, seed = (
        TeacherLattices(Dataset.load(demo / "dev"), [exp / "seed-dev", exp / "other-dev"]),
        Model.open(exp / "seed"),
    )
    entries, teachers = outputs.entries(), list(map(open_teacher, outputs.lattices))
    ensemble = EnsembleRescorer.tuned(seed, teachers, entries)
    nbests = [entry.nbests[-1] for entry in with_ensemble(entries, ensemble, 2, 0)]
    for entry, found in zip(entries[:5], nbests, strict=False):
        frames = [model.recogniser.encode([entry.utterance.clip])[0].scores for model in ensemble.members]

        def score(text, frames=frames):
            pairs = zip(ensemble.members, frames, ensemble.weights, strict=True)
            acoustic = sum(w * model.recogniser.searcher.score(f, [text], None)[0].acoustic for model, f, w in pairs)
            return acoustic + ensemble.lm_scale * seed.recogniser.fusion.score(text, seed.config.search.weights)

        assert found.hypotheses[0].score == pytest.approx(score(found.text)) and len(found.words) == len(
            found.text.split()
        )
        assert all(score(h.text) <= score(found.text) + 1e-6 for own in entry.nbests for h in own.hypotheses[:1])
    sides = (nbests, [entry.nbests[0] for entry in entries])
    ours, alone = (jiwer.cer(outputs.data.texts, [one.text for one in side]) for side in sides)
    assert ours < alone
    assert EnsembleRescorer.tuned(seed, [seed, None], entries) is None


def test_a_teacher_that_has_changed_since_it_taught_does_not_rescore(prova, exp, demo, tmp_path, capfd):
    shutil.copytree(exp / "other", tmp_path / "teacher")
    prova("teach", tmp_path / "teacher", demo / "dev", tmp_path / "lattices")
    assert open_teacher(Lattices(tmp_path / "lattices"))
    shutil.copytree(exp / "seed", tmp_path / "teacher", dirs_exist_ok=True)
    assert open_teacher(Lattices(tmp_path / "lattices")) is None and "only lends its lists" in capfd.readouterr().err


def test_rover_votes_word_by_word_and_takes_any_word():
    if not rover_command():
        pytest.skip("SCTK is not installed")
    texts = [("a @ c", "", "x"), ("a @ d", "", ""), ("b (e) d", "y", "x")]
    systems = [[(nbest({text: 0}), np.full(len(text.split()), 0.5)) for text in some] for some in texts]
    assert rover(systems, VOTINGS[0]) == ["a @ d", "", "x"]


@pytest.mark.parametrize(("rates", "best"), [([30, 20, 20.3, 25], 2), ([30, 20, 21, 25], 1), ([20, 20.1, 20.2, 30], 0)])
def test_the_loss_settles_a_near_tie_but_never_against_the_seed(rates, best):
    assert best_round([{"dev_wer": rate, "dev_loss": -number} for number, rate in enumerate(rates)]) == best


def test_the_ways_of_combining_teachers_are_fitted_on_dev_and_applied_to_test(prova, exp, demo, few, tmp_path):
    for name, source in {
        "data/dev": demo / "dev",
        "data/test": few / "train",
        "exp/seed": exp / "seed",
        "exp/teachers/other": exp / "other",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).symlink_to(source)
    for name in ("seed", "other"):
        shutil.copytree(exp / f"{name}-dev", tmp_path / "exp" / "teach" / name / "dev")
        prova("teach", exp / name, few / "train", tmp_path / "exp" / "teach" / name / "test")
    prova("recipe", "combine", exp / "conf.yaml", tmp_path)
    combined, report = (
        tmp_path / "exp" / "ablation" / "combined",
        json.loads((exp / "calibrate" / "report.json").read_text()),
    )
    rates = {way: score_files(demo / "dev", combined / way / "dev").wer.rate for way in ("best-teacher", "consensus")}
    assert rates == {"best-teacher": min(report["teacher_wer"].values()), "consensus": report["consensus_wer"]}
    methods = json.loads((combined / "calibrators.json").read_text())["methods"]
    assert (
        list(methods) == ["raw", "temperature", "isotonic", "lightgbm"]
        and (combined / "rescored" / "test" / "text").exists()
    )
    ece, low, high = methods["raw"]["ece"]
    assert low < ece < high
