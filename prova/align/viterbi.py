"""The best CTC path through a band of a text, on which words may be skipped and speech may belong to no word."""

import numpy as np
from numba import njit

from prova.text.units import BLANK, BOUNDARY

LETTER, PAUSE, GAP = 0, 1, 2  # a place's states: in its letter, in the blank before that, and outside the text
INSIDE = -1.0  # the edge cost of a place at which no word begins
NEVER = -1e30
# How each state of a place was reached, in one byte. The letter's two bits are the state that it came from.
FROM_LETTER_BEFORE, PAUSE_BEGINS, GAP_BEGINS, GAP_SKIPS = 3, 4, 8, 16


@njit(cache=True)
def best_path(
    costs: np.ndarray,
    labels: np.ndarray,
    edges: np.ndarray,
    frame_edges: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    bonus: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's place in `labels` and its state there.

    `costs` is [frames, labels]. A gap costs nothing while it lasts, and each letter that is placed earns `bonus`.
    Entering or leaving a gap costs the `edges` of that place plus the `frame_edges` of that frame. `labels` and `edges`
    have one more place after the text. Frame `t` may be at `first[t]` to `last[t]`, which are beginnings of words and
    never go back, and neighbouring frames' ranges meet.
    """
    offsets = np.cumsum(last - first + 1) - last - 1
    moves = np.empty(offsets[-1] + last[-1] + 1, np.uint8)
    letter, pause, gap = np.full(len(labels), NEVER), np.full(len(labels), NEVER), np.full(len(labels), NEVER)
    gap[0] = 0.0
    for t in range(len(costs)):
        row, before, carried = costs[t], NEVER, NEVER
        for place in range(first[t], last[t] + 1):
            done, move = (before, PAUSE_BEGINS) if before > pause[place] else (pause[place], 0)
            follows = move == PAUSE_BEGINS and labels[place] != labels[place - 1]
            entered, source = (before, FROM_LETTER_BEFORE) if follows else (pause[place], PAUSE)
            if edges[place] == INSIDE:
                pause[place] = done - row[BLANK]
            else:
                edge = edges[place] + frame_edges[t]
                pause[place] = done - row[BOUNDARY]
                if gap[place] - edge > entered:
                    entered, source = gap[place] - edge, GAP
                if done - edge > gap[place]:
                    gap[place], move = done - edge, move | GAP_BEGINS
                if carried > gap[place]:
                    gap[place], move = carried, move | GAP_SKIPS
                carried = gap[place]
            before = letter[place]
            best, source = (entered + bonus, source) if entered + bonus > before else (before, LETTER)
            letter[place], moves[offsets[t] + place] = best - row[labels[place]], move | source
        letter[last[t]] = NEVER

    places, states = np.empty(len(costs), np.int64), np.empty(len(costs), np.int8)
    state = int(np.array([letter[last[-1] - 1], pause[last[-1]], gap[last[-1]]]).argmax())
    place = last[-1] - (state == LETTER)
    for t in range(len(costs) - 1, -1, -1):
        while state == GAP and (edges[place] == INSIDE or moves[offsets[t] + place] & GAP_SKIPS):
            place -= 1
        places[t], states[t], move = place, state, moves[offsets[t] + place]
        if state == LETTER:
            place, state = (place - 1, LETTER) if move & 3 == FROM_LETTER_BEFORE else (place, move & 3)
        elif state == PAUSE or move & GAP_BEGINS:
            place, state = (place - 1, LETTER) if move & PAUSE_BEGINS else (place, PAUSE)
    return places, states
