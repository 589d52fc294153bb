"""C2: how far a round's labels may move from the last round's."""

import math
from collections.abc import Sequence

import numpy as np

from prova.search.consensus import Distribution, normalised

OLD_FLOOR = 1e-3  # keeps the KL finite when a new alternative appears
STEPS = np.linspace(0, 1, 257) ** 2
AT_ONCE = 2000  # probabilities

Pair = tuple[Distribution, Distribution]  # a span's new distribution, and its old


def _start(new: Distribution, old: Distribution) -> Distribution:
    return normalised({phrase: max(old.get(phrase, 0.0), OLD_FLOOR) for phrase in new})


def moved(new: Distribution, old: Distribution, step: float) -> Distribution:
    return {phrase: before + step * (new[phrase] - before) for phrase, before in _start(new, old).items()}


class Drift:
    """The KL from the old distributions at each size of step, summed as the segments go by."""

    def __init__(self) -> None:
        self.segments, self._curve = 0, np.zeros(len(STEPS))
        self._waiting: list[tuple[float, float]] = []

    def add(self, pairs: Sequence[Pair]) -> None:
        """One segment's spans."""
        self.segments += 1
        self._waiting += [(before, new[phrase]) for new, old in pairs for phrase, before in _start(new, old).items()]
        if len(self._waiting) > AT_ONCE:
            self._sum()

    def _sum(self) -> None:
        start, target = np.array(self._waiting).reshape(-1, 2).T
        ratios = 1 + STEPS[:, None] * (target / start - 1)
        self._curve += (ratios * np.log(np.maximum(ratios, 1e-300))) @ start
        self._waiting = []

    def limit(self, bound: float = math.inf) -> tuple[float, float]:
        """The largest step whose mean KL a segment is within `bound`, and that KL.

        The curve is convex, so reading between its points errs on the safe side.
        """
        self._sum()
        means = np.maximum.accumulate(np.maximum(self._curve, 0)) / max(1, self.segments)
        return (1.0, float(means[-1])) if means[-1] <= bound else (float(np.interp(bound, means, STEPS)), bound)
