"""How well confidences match outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

BINS = 10
DRAWS = 1000


@dataclass(frozen=True)
class Bin:
    count: int
    confidence: float
    accuracy: float


def reliability(confidences: ArrayLike, right: ArrayLike) -> list[Bin]:
    """The occupied ones of ten equal-width bins."""
    confidence, outcome = np.asarray(confidences, float), np.asarray(right, float)
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    members = [bins == number for number in np.unique(bins)]
    return [Bin(int(m.sum()), float(confidence[m].mean()), float(outcome[m].mean())) for m in members]


def ece(confidences: ArrayLike, right: ArrayLike) -> float:
    """Expected calibration error."""
    bins = reliability(confidences, right)
    return sum(b.count * abs(b.accuracy - b.confidence) for b in bins) / max(1, sum(b.count for b in bins))


def log_loss(confidences: ArrayLike, right: ArrayLike) -> float:
    confidence = np.clip(np.asarray(confidences, float), 1e-7, 1 - 1e-7)
    return float(-np.log(np.where(right, confidence, 1 - confidence)).mean())


def nce(confidences: ArrayLike, right: ArrayLike) -> float | None:
    """Normalised cross-entropy, as sclite has it. Undefined when all outcomes are alike."""
    outcome = np.asarray(right, bool)
    if outcome.all() or not outcome.any():
        return None
    return 1 - log_loss(confidences, outcome) / log_loss(outcome.mean(), outcome)


def confidence_intervals(
    confidences: Sequence[np.ndarray], right: Sequence[np.ndarray]
) -> dict[str, tuple[float, ...] | None]:
    """ECE and NCE of utterances' words, each with its 95% interval from a bootstrap over the utterances."""
    draws = [np.arange(len(right)), *np.random.default_rng(0).integers(len(right), size=(DRAWS, len(right)))]
    samples = [[np.concatenate([side[n] for n in draw.tolist()]) for side in (confidences, right)] for draw in draws]
    found: dict[str, tuple[float, ...] | None] = {}
    for name, metric in (("ece", ece), ("nce", nce)):
        whole, *drawn = (metric(*sample) for sample in samples)
        known = [value for value in drawn if value is not None]
        found[name] = None if whole is None else (whole, *np.percentile(known, [2.5, 97.5]).tolist())
    return found
