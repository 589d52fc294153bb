"""The rough alignment, which says where in a long text each frame can be.

Every 64 letters of what the model hears are looked for in the whole text. The best chain of matches that are in order
gives the anchors. Memory grows with the length of the recording plus that of the text.
"""

import numpy as np
from numba import njit

WINDOW = 64  # the bits of a machine word
CANDIDATES = 8  # places in the text for each window
JUMP = 8.0  # the cost, in edits, of a link between matches that do not follow on
DRIFT = 0.25  # the share by which the letters heard and the letters written may differ at no cost
SLACK = 32  # letters by which an anchor may be out
WIDEST = 1000  # letters on each side of the line between two anchors
REACH = 200  # letters of text beside an anchor that are kept, besides as many as were heard before the next anchor


def find_anchors(heard: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Pairs of places in `heard` and in `labels` that match, in order, from (0, 0) to their ends."""
    found = np.zeros((0, 2), np.int64)
    if len(labels) > WIDEST and len(heard) >= WINDOW:
        places, distances = _candidates(heard, labels, max(heard.max(), labels.max()) + 1)
        gains = distances.max(axis=1, keepdims=True) + 1 - distances
        ends = np.repeat(WINDOW * np.arange(1, len(places) + 1), CANDIDATES)
        chain = _best_chain(ends, places.ravel(), gains.ravel().astype(np.float32))
        found = np.stack([ends[chain], places.ravel()[chain]], axis=1)
    return np.concatenate([[[0, 0]], found, [[len(heard), len(labels)]]])


def within_reach(anchors: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Whether each place in the text is near enough to an anchor to have been spoken."""
    after = np.searchsorted(anchors[:-1, 1], places, side="right")
    (heard_before, before), (heard_next, following) = anchors[after - 1].T, anchors[after].T
    near = np.minimum(places - before, following - places) <= heard_next - heard_before + REACH
    return near | (anchors[-1, 1] <= WIDEST)


def band(anchors: np.ndarray, heard_so_far: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last place in the text to try at each frame. An anchor's neighbours make up for its error."""
    heard, places = anchors.T
    after = np.searchsorted(heard, heard_so_far, side="right")
    line = np.interp(heard_so_far, heard, places).astype(np.int64)
    first = np.maximum(places[np.maximum(after - 2, 0)] - SLACK, line - WIDEST)
    return first, np.minimum(places[np.minimum(after + 1, len(places) - 1)] + SLACK, line + WIDEST)


@njit(cache=True)
def _candidates(heard: np.ndarray, labels: np.ndarray, kinds: int) -> tuple[np.ndarray, np.ndarray]:
    """For each window, where its best matches end and their edit distances, by Myers's bit-parallel search."""
    one, top = np.uint64(1), np.uint64(WINDOW - 1)
    places = np.zeros((len(heard) // WINDOW, CANDIDATES), np.int64)
    distances = np.full(places.shape, WINDOW, np.int64)
    for window in range(len(places)):
        masks = np.zeros(kinds, np.uint64)
        for bit in range(WINDOW):
            masks[heard[window * WINDOW + bit]] |= one << np.uint64(bit)
        up, down, distance = ~np.uint64(0), np.uint64(0), WINDOW
        own, ends, worst, latest = distances[window], places[window], WINDOW, 0
        for place in range(len(labels)):
            equal = masks[labels[place]] | down
            diagonal = (((equal & up) + up) ^ up) | equal
            plus, minus = down | ~(diagonal | up), up & diagonal
            distance += int(np.int64(plus >> top) - np.int64(minus >> top))
            up, down = (minus << one) | ~(diagonal | (plus << one)), (plus << one) & diagonal
            if distance < worst:
                if not ends[latest] or place - ends[latest] > WINDOW // 2:  # else it is the same match again
                    latest = int(own.argmax())
                if distance < own[latest]:
                    own[latest], ends[latest] = distance, place + 1
                    worst = own.max()
    return places, distances


@njit(cache=True)
def _best_chain(heard: np.ndarray, places: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """The numbers of the matches, advancing in both speech and text, that gain the most after paying for links."""
    scores, previous = gains - JUMP, np.full(len(heard), -1)
    best_so_far = np.empty(len(heard))
    for later in range(len(heard)):
        for earlier in range(later - 1, -1, -1):
            if best_so_far[earlier] + gains[later] <= scores[later]:
                break
            spoken, written = heard[later] - heard[earlier], places[later] - places[earlier]
            if spoken > 0 and written > 0:
                link = min(JUMP, max(0.0, abs(written - spoken) - DRIFT * spoken) / 4 + (spoken - WINDOW) / WINDOW)
                if scores[earlier] - link + gains[later] > scores[later]:
                    scores[later], previous[later] = scores[earlier] - link + gains[later], earlier
        best_so_far[later] = max(scores[later], best_so_far[later - 1]) if later else scores[later]
    chain, last = [], scores.argmax() if scores.max() > 0 else -1
    while last >= 0:
        chain.append(last)
        last = previous[last]
    return np.array(chain[::-1], np.int64)
