"""The confidence model, which is fitted on transcribed speech: the teachers' pooling, calibrators and the router."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from prova.confidence.calibrators import Calibrator, out_of_fold
from prova.confidence.evidence import Evidence, gather
from prova.confidence.fitting import (
    FEWEST_UTTERANCES,
    CalibrationSettings,
    Fit,
    by_utterance,
    fit_calibrator,
    fit_words,
    word_confidences,
)
from prova.corpus.data import Dataset
from prova.corpus.segmentation import vad_confidence
from prova.errors import InputError
from prova.recognition.grid_search import teacher_weights
from prova.recognition.tune import require_held_out, scorable
from prova.scoring.edits import word_errors
from prova.search.consensus import Distribution, Pooling, consensus
from prova.selftrain.router import OUTCOMES, Outcome, Router, RouteSettings
from prova.selftrain.teachers import TeacherLattices, TeacherNBests
from prova.settings import Settings, optional

SCALES = (0.5, 1.0, 0.25)
PREFERENCES = (10.0, 0.0, 30.0, 100.0)  # for the teachers with fewer errors


@dataclass(frozen=True)
class RoutingResult:
    entry: TeacherNBests
    pooled: Distribution
    words: list[str]
    word_confidences: np.ndarray
    confidence: float
    features: dict[str, float]  # what the router saw
    probabilities: np.ndarray  # of OUTCOMES
    outcome: Outcome


class ConfidenceModel(Settings):
    teachers: tuple[str, ...]
    pooling: Pooling
    words: Calibrator
    utterances: Calibrator
    tops: tuple[Calibrator, ...]  # of each teacher's best hypothesis
    router: Router
    vad: bool = optional(False)  # whether the voice detector's confidence is a feature

    def route(self, entries: Sequence[TeacherNBests]) -> list[RoutingResult]:
        pooled, evidence = zip(*(weigh(entry, self.pooling) for entry in entries), strict=True)
        words = word_confidences(self.words, evidence)
        rows = _utterance_rows(evidence, words, entries, self.vad)
        confidences = self.utterances.predict(table(rows))
        rows = _router_rows(rows, confidences, self.tops)
        probabilities = self.router.probabilities(table(rows))
        return [
            RoutingResult(entry, q, one.words, w, float(c), row, p, self.router.decide(p, not one.words))
            for entry, q, one, w, c, row, p in zip(
                entries, pooled, evidence, words, confidences, rows, probabilities, strict=True
            )
        ]


@dataclass(frozen=True)
class ConfidenceFit:
    estimator: ConfidenceModel
    words: Fit
    utterances: Fit
    features: list[dict[str, float]]  # dev's, out of fold
    report: dict[str, Any]


def fit_confidence_model(
    outputs: TeacherLattices,
    settings: CalibrationSettings,
    routing: RouteSettings,
    entries: Sequence[TeacherNBests] | None = None,
) -> ConfidenceFit:
    """Fit it to the teachers' lists for transcribed speech. `entries` replace those, and may have one list more."""
    entries = entries or outputs.entries()
    dev = scorable(Dataset(outputs.data.path, outputs.data.profile, [entry.utterance for entry in entries]))
    ids = {utterance.id for utterance in dev.transcribed("calibration")}
    for name, lattices in zip(outputs.names, outputs.lattices, strict=True):
        require_held_out([key for key in lattices.trained_on if key in ids], name, dev)
    entries, references = [entry for entry in entries if entry.utterance.id in ids], dev.texts
    tops = [[nbest.text for nbest in nbests] for nbests in zip(*(entry.nbests for entry in entries), strict=True)]
    rates = [word_errors(references, texts).rate or 0.0 for texts in tops]
    pooling = _tune_pooling(entries, references, rates)
    evidence = [weigh(entry, pooling)[1] for entry in entries]
    words = fit_words(evidence, references, settings)
    if words is None:
        raise InputError(
            f"the teachers heard words in fewer than {FEWEST_UTTERANCES} utterances of {dev.path}; calibrate on more"
        )

    # Each stage learns from the previous one's out-of-fold output, as that is what new speech will look like.
    numbers, texts = np.arange(len(entries)), [" ".join(one.words) for one in evidence]
    errors, top_errors = _error_rates(references, texts), np.array([_error_rates(references, top) for top in tops])
    vad = all("vad" in utterance.custom for utterance in dev.utterances)
    rows = _utterance_rows(evidence, by_utterance(words.confidences, evidence), entries, vad)
    utterances = fit_calibrator(table(rows), errors <= settings.tolerance, numbers, settings)
    top_calibrators = tuple(
        Calibrator.fit("isotonic", _top_logits(rows, teacher), own <= settings.tolerance, settings.smoothness)
        for teacher, own in enumerate(top_errors)
    )
    rows = _router_rows(rows, utterances.confidences, top_calibrators)
    wanted = [routing.target(*pair) for pair in zip(errors, top_errors.min(axis=0), strict=True)]
    features, targets = table(rows), np.array([OUTCOMES.index(outcome) for outcome in wanted])
    router = Router.fit(features, targets, routing)
    held_out = out_of_fold(
        numbers, lambda a, b: Router.fit(features[a], targets[a], routing).probabilities(features[b])
    )
    routed = [router.decide(p, not text) for p, text in zip(held_out, texts, strict=True)]

    def outcome_row(outcome: Outcome) -> dict[str, Any]:
        chosen = [n for n in numbers if routed[n] == outcome]
        wer = word_errors((references[n] for n in chosen), (texts[n] for n in chosen)).rate
        return {"deserved": Counter(wanted)[outcome], "routed": len(chosen), "wer": wer}

    report = {
        "teacher_wer": dict(zip([*outputs.names, "committee"], rates, strict=False)),
        "consensus_wer": word_errors(references, texts).rate,
        "words": words.report(),
        "utterances": utterances.report(),
        "router_accuracy": float(np.mean([a == b for a, b in zip(routed, wanted, strict=True)])),
        "outcomes": {outcome: outcome_row(outcome) for outcome in OUTCOMES},
    }
    parts = {"words": words.calibrator, "utterances": utterances.calibrator, "tops": top_calibrators, "router": router}
    estimator = ConfidenceModel.model_validate({"teachers": outputs.teachers, "pooling": pooling, "vad": vad, **parts})
    return ConfidenceFit(estimator, words, utterances, rows, report)


def table(rows: Sequence[dict[str, float]]) -> np.ndarray:
    return np.array([list(row.values()) for row in rows])


def weigh(entry: TeacherNBests, pooling: Pooling) -> tuple[Distribution, Evidence]:
    pooled = pooling.pool(entry.nbests)
    return pooled, gather(consensus(pooled), entry.nbests, pooling, pooled, entry.utterance.clip.duration)


def _tune_pooling(entries: Sequence[TeacherNBests], references: Sequence[str], rates: Sequence[float]) -> Pooling:
    def errors(pooling: Pooling) -> int:
        return word_errors(references, (" ".join(consensus(pooling.pool(entry.nbests))) for entry in entries)).errors

    grid = product(SCALES, PREFERENCES)
    candidates = [Pooling(weights=teacher_weights(rates, k), scale=scale) for scale, k in grid]
    return min(dict.fromkeys(candidates), key=errors)


def _error_rates(references: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    pairs = [(reference.split(), text.split()) for reference, text in zip(references, texts, strict=True)]
    return np.array([Levenshtein.distance(ref, hyp) / max(1, len(ref)) for ref, hyp in pairs])


def _utterance_rows(
    evidence: Sequence[Evidence], words: Sequence[np.ndarray], entries: Sequence[TeacherNBests], vad: bool
) -> list[dict[str, float]]:
    rows = []
    for one, c, entry in zip(evidence, words, entries, strict=True):
        mean, least = (float(c.mean()), float(c.min())) if len(c) else (0.0, 0.0)
        rows.append(one.features | {"mean_word_confidence": mean, "least_word_confidence": least})
        if vad:
            measured = one.words or "vad" in entry.utterance.custom
            rows[-1]["vad_confidence"] = vad_confidence(entry.utterance) if measured else 0.0
    return rows


def _top_logits(rows: Sequence[dict[str, float]], teacher: int) -> np.ndarray:
    return np.array([[row[f"top1_logit_{teacher + 1}"]] for row in rows])


def _router_rows(
    rows: Sequence[dict[str, float]], confidences: np.ndarray, tops: Sequence[Calibrator]
) -> list[dict[str, float]]:
    columns = {
        f"top1_confidence_{n + 1}": calibrator.predict(_top_logits(rows, n)) for n, calibrator in enumerate(tops)
    }
    columns["confidence"] = confidences
    return [row | {name: float(column[n]) for name, column in columns.items()} for n, row in enumerate(rows)]
