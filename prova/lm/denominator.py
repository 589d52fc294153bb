"""The denominator of CTC-CRF: an n-gram of the training labels' units, and the sum over all texts under it.

A model trained against it leaves spelling to an LM. So the n-gram is part of the model, and stands in where there
is no other.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numba import njit

from prova.lm.tokens import END, WORD_END
from prova.text.units import BLANK, BOUNDARY, Units

LETTER_BONUS = 1.6  # about what a letter costs under the n-gram, so that the blank needs no bias against that
MOST_ARCS = 200_000  # each is visited at every frame
PRUNING = 1e-7  # states with less of a frame's probability are not followed


@dataclass(frozen=True)
class Denominator:
    """A deterministic automaton over units. State 0 is the start, and follows a word boundary."""

    successors: np.ndarray  # [states, units]
    scores: np.ndarray  # [states, units] log-weights; the blank's column is not used

    @classmethod
    def estimate(cls, labels: Iterable[Sequence[int]], units: int, order: int) -> "Denominator | None":
        """A Witten-Bell n-gram with no end symbol, of the highest order up to `order` that is small enough.

        None if even a bigram is too large, as it is for an alphabet of more than about 450 letters.
        """
        counts: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        for row in labels:
            padded = (BOUNDARY, *row)
            for end in range(1, len(padded)):
                for start in range(max(0, end - order + 1), end + 1):
                    counts[padded[start:end]][padded[end]] += 1
        for longest in range(max(1, order - 1), 0, -1):
            # Every state knows its last unit, which CTC needs in order to merge repeats.
            seen = sorted((history for history in counts if 1 < len(history) <= longest), key=len)
            histories = [(unit,) for unit in range(BOUNDARY, units)] + seen
            if len(histories) * units <= MOST_ARCS:
                return cls._of(histories, counts, units)
        return None

    @classmethod
    def _of(
        cls, histories: Sequence[tuple[int, ...]], counts: dict[tuple[int, ...], Counter[int]], units: int
    ) -> "Denominator":
        numbers = {history: number for number, history in enumerate(histories)}
        probabilities: dict[tuple[int, ...], np.ndarray] = {}
        successors: dict[tuple[int, ...], np.ndarray] = {(): np.maximum(np.arange(units) - BOUNDARY, 0)}
        for history in ((), *histories):
            lower = probabilities[history[1:]] if history else np.full(units, 1 / (units - 1))
            own, kinds = np.zeros(units), max(1, len(counts[history]))
            own[list(counts[history])] = list(counts[history].values())
            probabilities[history] = (own + kinds * lower) / (own.sum() + kinds)
            successors[history] = successors[history[1:]].copy()
            for unit in counts[history]:
                successors[history][unit] = numbers.get((*history, unit), successors[history][unit])
        scores = np.log([probabilities[history] for history in histories]) + LETTER_BONUS
        return cls(np.array([successors[history] for history in histories], np.int32), scores.astype(np.float32))

    def save(self, file: Path) -> None:
        np.savez(file, successors=self.successors, scores=self.scores)

    @classmethod
    def load(cls, file: Path) -> "Denominator":
        return cls(**np.load(file))

    @cached_property
    def _arcs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        last = np.full(len(self.successors), BOUNDARY, np.uint32)
        last[self.successors[:, BOUNDARY:]] = np.arange(BOUNDARY, self.successors.shape[1])
        return self.successors.astype(np.uint32), np.exp(self.scores), last

    def advance(self, state: int, labels: Iterable[int]) -> tuple[int, float]:
        """The state after `labels`, and their log-weight."""
        total = 0.0
        for unit in labels:
            state, total = self.successors.item(state, unit), total + self.scores.item(state, unit)
        return state, total

    def posteriors(self, frames: np.ndarray) -> tuple[float, np.ndarray]:
        """For [T, units] log-probabilities, the log of the sum over all texts of their weight times their CTC
        probability, and its gradient, which is each unit's posterior at each frame."""
        return _forward_backward(np.exp(np.maximum(frames, -30.0), dtype=np.float32), *self._arcs)


@dataclass(frozen=True)
class DenominatorLm:
    """A denominator as a character LM that a search can fuse."""

    denominator: Denominator
    units: Units
    unit = "char"

    def start(self) -> int:
        return 0

    def advance(self, state: int, tokens: Iterable[str]) -> tuple[int, float]:
        text = "".join(token for token in tokens if token != END).replace(WORD_END, " ")
        return self.denominator.advance(state, self.units.encode(text))


@njit(cache=True, fastmath=True, error_model="numpy")
def _forward_backward(
    probabilities: np.ndarray, successors: np.ndarray, weights: np.ndarray, last: np.ndarray
) -> tuple[float, np.ndarray]:
    """Each state has two values, for the paths whose last frame is a blank and for those that are still in its unit."""
    (frames, units), states = probabilities.shape, len(last)
    blank, label = np.zeros((frames + 1, states), np.float32), np.zeros((frames + 1, states), np.float32)
    scales, total = np.empty(frames, np.float32), 0.0
    blank[0, 0] = 1
    for t in range(frames):
        p, old_blank, old_label, new_blank, new_label = probabilities[t], blank[t], label[t], blank[t + 1], label[t + 1]
        for s in range(states):
            both = old_blank[s] + old_label[s]
            if both:
                new_blank[s] = both * p[BLANK]
                new_label[s] += old_label[s]
                for k in range(np.uint32(BOUNDARY), np.uint32(units)):
                    new_label[successors[s, k]] += (old_blank[s] if k == last[s] else both) * weights[s, k]
        scale = np.float32(0)
        for s in range(states):
            new_label[s] *= p[last[s]]
            scale += new_blank[s] + new_label[s]
        scales[t], total = 1 / scale, total + math.log(scale)
        for s in range(states):
            kept = scales[t] if new_blank[s] + new_label[s] > PRUNING * scale or t + 1 == frames else np.float32(0)
            new_blank[s] *= kept
            new_label[s] *= kept

    posteriors = np.zeros((frames, units), np.float32)
    after_blank, after_label = np.ones(states, np.float32), np.ones(states, np.float32)
    entering = np.empty(states, np.float32)
    for t in range(frames - 1, -1, -1):
        p, on_blank = probabilities[t], np.float32(0)
        for s in range(states):
            on_blank += blank[t + 1, s] * after_blank[s]
            posteriors[t, last[s]] += label[t + 1, s] * after_label[s]
            entering[s] = after_label[s] * p[last[s]] * scales[t]
        posteriors[t, BLANK] = on_blank
        for s in range(states):
            if blank[t, s] + label[t, s]:
                onwards = after_blank[s] * p[BLANK] * scales[t]
                for k in range(np.uint32(BOUNDARY), np.uint32(units)):
                    onwards += weights[s, k] * entering[successors[s, k]] if k != last[s] else np.float32(0)
                after_blank[s] = onwards + weights[s, last[s]] * entering[successors[s, last[s]]]
                after_label[s] = onwards + entering[s]
            else:
                after_blank[s] = after_label[s] = 0
    return total, posteriors
