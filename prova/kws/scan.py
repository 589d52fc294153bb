"""Finding every place where a string of units may have been said, in a CTC model's frame posteriors."""

import numpy as np
from numba import njit

from prova.text.units import BLANK, BOUNDARY


@njit(cache=True)
def after_boundary(posteriors: np.ndarray) -> np.ndarray:
    """For each frame, the probability that the last unit before it, blanks aside, is a word boundary."""
    found, probability = np.empty(len(posteriors), np.float32), 1.0
    for t in range(len(posteriors)):
        found[t] = probability
        probability = probability * posteriors[t, BLANK] + posteriors[t, BOUNDARY]
    return found


@njit(cache=True, fastmath=True)
def scan(
    posteriors: np.ndarray,  # [frames, units]; no path crosses a row of zeros
    labels: np.ndarray,
    entering: np.ndarray,  # [frames] the weight of a path whose first unit starts at that frame,
    leaving: np.ndarray,  # and of one whose last unit ends there
    floor: float,  # paths with less probability are dropped
) -> list[tuple[int, int, float]]:
    """List the places as first frame, last frame and probability. Paths that overlap add up to one place.

    This is CTC's forward pass, with a path starting at every frame. Odd states are the blanks between the labels.
    """
    states = 2 * len(labels) - 1
    mass, starts = np.zeros(states), np.zeros(states, np.int64)
    places = [(0, 0, 0.0)][:0]
    top, first, last, peak, total = 0, 0, -1, 0.0, 0.0
    for t in range(len(posteriors)):
        p, highest = posteriors[t], 0
        for s in range(min(top + 2, states - 1), -1, -1):
            most = incoming = mass[s]
            other, start = (mass[s - 1], starts[s - 1]) if s else (np.float64(entering[t]), t)
            incoming += other
            if other > most:
                most, starts[s] = other, start
            if s > 1 and s % 2 == 0 and labels[s // 2] != labels[s // 2 - 1]:
                incoming += mass[s - 2]
                if mass[s - 2] > most:
                    starts[s] = starts[s - 2]
            incoming *= p[BLANK] if s % 2 else p[labels[s // 2]]
            mass[s] = incoming if incoming > floor else 0.0
            if mass[s] and not highest:
                highest = s
        top, ending = highest, mass[-1] * leaving[t]
        if ending > floor:
            if starts[-1] > last:
                if total:
                    places.append((first, last, total))
                peak = total = 0.0
            total += ending
            if ending > peak:
                first, last, peak = starts[-1], t, ending
    if total:
        places.append((first, last, total))
    return places
