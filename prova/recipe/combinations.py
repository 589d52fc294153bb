"""Ways to combine a recipe's teachers, and to calibrate their consensus: each fitted on dev and applied to test."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from prova.confidence.calibrators import METHODS, Calibrator
from prova.confidence.evidence import Evidence, own_evidence
from prova.confidence.fitting import word_confidences, word_outcomes
from prova.config import Config
from prova.corpus.data import Dataset
from prova.io.atomic import staged_directory, write_json
from prova.io.files import write_table
from prova.io.progress import say
from prova.recipe.rover import Hypotheses, best_voting, rover, rover_command
from prova.recipe.tables import SETS
from prova.recognition.model import Model
from prova.scoring.confidence import confidence_intervals
from prova.selftrain.confidence_model import fit_confidence_model, weigh
from prova.selftrain.ensemble import EnsembleRescorer, open_teacher, with_ensemble
from prova.selftrain.teachers import TeacherLattices, TeacherNBests
from prova.settings import FORMAT


def combine(recipe: Path, config: Config) -> None:
    """Combine the teachers in each way, into `<way>/<set>/text` and `calibrators.json` in exp/ablation/combined."""
    exp, names = recipe / "exp", ["seed", *config.teachers]
    models = [Model.open(exp / "seed"), *(Model.open(exp / "teachers" / name) for name in config.teachers)]
    sets = {s: Dataset.load(recipe / "data" / s) for s in SETS}
    lattices = {s: TeacherLattices(sets[s], [exp / "teach" / name / s for name in names]) for s in SETS}
    entries, dev = {s: outputs.entries() for s, outputs in lattices.items()}, lattices["dev"]

    fitted = fit_confidence_model(dev, config.calibrate, config.route)
    ranked = np.argsort(list(fitted.report["teacher_wer"].values()), kind="stable").tolist()
    evidence = {s: [weigh(entry, fitted.estimator.pooling)[1] for entry in entries[s]] for s in SETS}
    texts = {"best-teacher": {s: [entry.nbests[ranked[0]].text for entry in entries[s]] for s in SETS}}
    if len(names) > 1 and rover_command():
        voters = {s: [_with_confidences(models[n], n, entries[s]) for n in ranked] for s in SETS}
        voting = best_voting(voters["dev"], sets["dev"].texts)
        texts["rover"] = {s: rover(voters[s], voting) for s in SETS}
    elif len(names) > 1:
        say("SCTK is not installed, so ROVER is left out")
    texts["consensus"] = {s: [" ".join(one.words) for one in evidence[s]] for s in SETS}
    if ensemble := EnsembleRescorer.tuned(models[0], list(map(open_teacher, dev.lattices)), entries["dev"]):
        joined = {s: with_ensemble(entries[s], ensemble, len(names), 0) for s in SETS}
        estimator = fit_confidence_model(dev, config.calibrate, config.route, joined["dev"]).estimator
        texts["rescored"] = {s: [" ".join(result.words) for result in estimator.route(joined[s])] for s in SETS}

    with staged_directory(exp / "ablation" / "combined") as stage:
        for way, by_set in texts.items():
            for s in SETS:
                ids = (utterance.id for utterance in sets[s])
                write_table(stage / way / s / "text", dict(zip(ids, by_set[s], strict=True)))
        references = {s: sets[s].texts for s in SETS}
        methods = _calibrators(evidence, references, config.calibrate.smoothness)
        write_json(stage / "calibrators.json", {"format": FORMAT, "ways": list(texts), "methods": methods})


def _with_confidences(model: Model, teacher: int, entries: Sequence[TeacherNBests]) -> Hypotheses:
    nbests = [entry.nbests[teacher] for entry in entries]
    evidence = [own_evidence(entry.nbests[teacher], entry.utterance.clip.duration) for entry in entries]
    return list(zip(nbests, word_confidences(model.config.calibrator, evidence), strict=True))


def _calibrators(
    evidence: dict[str, list[Evidence]], references: dict[str, list[str]], smoothness: float
) -> dict[str, Any]:
    features = np.concatenate([one.word_features for one in evidence["dev"] if one.words])
    right = {s: word_outcomes(evidence[s], references[s]) for s in SETS}
    fitted = {method: Calibrator.fit(method, features, np.concatenate(right["dev"]), smoothness) for method in METHODS}
    return {
        name: confidence_intervals(word_confidences(calibrator, evidence["test"]), right["test"])
        for name, calibrator in [("raw", None), *fitted.items()]
    }
