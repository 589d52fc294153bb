"""Placing a text's words in time, on CTC posteriors."""

import numpy as np
from numba import njit

from prova.search.ctc import UNIT_FLOOR
from prova.search.hypotheses import Word
from prova.text.units import BLANK, BOUNDARY, Units, frames_needed


def align_words(vocabulary: Units, frames: np.ndarray, text: str, frame_seconds: float) -> tuple[Word, ...]:
    """The times of the words of `text` on its best alignment."""
    words = [vocabulary.encode(word) for word in text.split()]
    labels = [unit for word in words for unit in (BOUNDARY, *word)][1:]
    if not words or not all(words) or frames_needed(labels) > len(frames):
        # Normalisation can respell a word in letters that the model lacks.
        step = len(frames) * frame_seconds / max(1, len(words))
        return tuple(Word(n * step, (n + 1) * step, UNIT_FLOOR) for n in range(len(words)))
    spans, aligned, first = align_labels(frames, labels).tolist(), [], 0
    for word in words:
        own = spans[first : first + len(word)]
        weakest = min(
            float(frames[start : last + 1, unit].max()) for unit, (start, last) in zip(word, own, strict=True)
        )
        aligned.append(Word(own[0][0] * frame_seconds, (own[-1][1] + 1) * frame_seconds, weakest))
        first += len(word) + 1
    return tuple(aligned)


def align_labels(frames: np.ndarray, labels: list[int]) -> np.ndarray:
    """The first and last frame of each label on their best alignment, as [labels, 2]. If too many, they are spread."""
    if frames_needed(labels) > len(frames):
        return np.repeat(np.arange(len(labels)) * len(frames) // len(labels), 2).reshape(-1, 2)
    units = np.full(2 * len(labels) + 1, BLANK)
    units[1::2] = labels
    path, states = _best_states(np.ascontiguousarray(frames, np.float32), units), np.arange(1, len(units), 2)
    return np.column_stack([np.searchsorted(path, states), np.searchsorted(path, states, "right") - 1])


@njit(cache=True)
def _best_states(frames: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Find each frame's state on the best path through `units`, which are the labels with blanks around them."""
    steps, scores = np.zeros((len(frames), len(units)), np.uint8), np.full(len(units), -np.inf, np.float32)
    scores[0] = 0
    for t in range(len(frames)):
        for s in range(min(len(units) - 1, 2 * t + 1), -1, -1):
            step = 1 if s and scores[s - 1] > scores[s] else 0
            step = 2 if s > 1 and units[s] != units[s - 2] and scores[s - 2] > scores[s - step] else step
            steps[t, s], scores[s] = step, scores[s - step] + max(frames[t, units[s]], np.float32(-1e30))
    path, state = np.empty(len(frames), np.int64), len(units) - 1
    state -= 1 if state and scores[state - 1] >= scores[state] else 0
    for t in range(len(frames) - 1, -1, -1):
        path[t], state = state, state - steps[t, state]
    return path
