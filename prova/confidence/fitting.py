"""Fitting each calibrator on transcribed speech, and keeping the one that does best out of fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from prova.confidence.calibrators import METHODS, Calibrator, Method, out_of_fold, sigmoid
from prova.confidence.evidence import Evidence
from prova.scoring.confidence import ece, log_loss, nce
from prova.scoring.edits import matches
from prova.settings import Settings

FEWEST_UTTERANCES = 5


class CalibrationSettings(Settings):
    method: Method | Literal["best"] = "best"
    smoothness: float = Field(default=1.0, ge=0)
    tolerance: float = Field(default=0.1, ge=0)  # an utterance counts as right up to this word error rate


@dataclass(frozen=True)
class Fit:
    calibrator: Calibrator
    right: np.ndarray
    held_out: dict[str, np.ndarray]  # confidences by method, and the raw ones

    @property
    def confidences(self) -> np.ndarray:
        return self.held_out[self.calibrator.method]

    def report(self) -> dict[str, Any]:
        scores = {name: {"ece": ece(c, self.right), "nce": nce(c, self.right)} for name, c in self.held_out.items()}
        return {
            "count": len(self.right),
            "accuracy": float(self.right.mean()),
            "chosen": self.calibrator.method,
            "methods": scores,
        }


def fit_calibrator(
    features: np.ndarray, right: np.ndarray, utterances: np.ndarray, settings: CalibrationSettings
) -> Fit:
    def held_out(method: Method) -> np.ndarray:
        def predict(fit_on: np.ndarray, rest: np.ndarray) -> np.ndarray:
            return Calibrator.fit(method, features[fit_on], right[fit_on], settings.smoothness).predict(features[rest])

        return out_of_fold(utterances, predict)

    confidences: dict[str, np.ndarray] = {"raw": sigmoid(features[:, 0])}
    confidences |= {method: held_out(method) for method in METHODS}
    best = min(METHODS, key=lambda method: log_loss(confidences[method], right))
    chosen = best if settings.method == "best" else settings.method
    return Fit(Calibrator.fit(chosen, features, right, settings.smoothness), right, confidences)


def word_outcomes(evidence: Sequence[Evidence], references: Sequence[str]) -> list[np.ndarray]:
    """Whether each word of each utterance is right."""
    pairs = zip(evidence, references, strict=True)
    return [np.array(matches(one.words, reference.split()), int) >= 0 for one, reference in pairs]


def fit_words(evidence: Sequence[Evidence], references: Sequence[str], settings: CalibrationSettings) -> Fit | None:
    """Fit a word calibrator. None if too few utterances have any words to learn from."""
    spoken = [one for one in evidence if one.words]
    if len(spoken) < FEWEST_UTTERANCES:
        return None
    right = np.concatenate(word_outcomes(evidence, references))
    utterances = np.repeat(np.arange(len(spoken)), [len(one.words) for one in spoken])
    return fit_calibrator(np.concatenate([one.word_features for one in spoken]), right, utterances, settings)


def word_confidences(calibrator: Calibrator | None, evidence: Sequence[Evidence]) -> list[np.ndarray]:
    """Each utterance's word confidences; raw posteriors if there is no calibrator."""
    tables = [one.word_features for one in evidence if one.words]
    if not tables:
        return [np.zeros(0) for _ in evidence]
    features = np.concatenate(tables)
    return by_utterance(calibrator.predict(features) if calibrator else sigmoid(features[:, 0]), evidence)


def by_utterance(values: np.ndarray, evidence: Sequence[Evidence]) -> list[np.ndarray]:
    return np.split(values, np.cumsum([len(one.words) for one in evidence])[:-1])
