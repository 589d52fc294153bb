"""The compiled inner loops of CTC search. `prova.search.ctc` drives them.

Prefix search merges hypotheses whose futures are alike (same LM states, word so far and last units).
The loser is kept as a detour from the winner, so the beam stays diverse along a long utterance and
the detours form a lattice, from which `best_paths` reads the n-best.

LM transitions are slots of a table that the caller fills from KenLM: `advance` stops at the first
frame that needs new ones, and is called again for that frame once they are there.
"""

import heapq
from typing import Any

import numpy as np
from numba import njit
from numba.typed import List

from prova.text.units import BLANK, BOUNDARY

NEVER = -1e30
PRIME = 6364136223846793005  # hashes wrap around in 64 bits
LETTER = -1  # a request is for that, or for the word model of some number
ASKED = -1  # the state of a slot that waits for its answer

SLOT = np.dtype([("key", np.int64), ("state", np.int32), ("score", np.float32)])  # open-addressed; key 0 is free

PREFIX = np.dtype(
    [
        ("node", np.int64),  # in the tree of prefixes; -1 until a new prefix survives its frame
        ("parent", np.int64),
        ("unit", np.int64),
        ("hash", np.int64),
        ("parent_hash", np.int64),
        ("recent", np.int64),  # the last four units, 16 bits each
        ("word_hash", np.int64),  # of the letters since the last boundary
        ("word_length", np.int64),
        ("letter_state", np.int64),
        ("word_state", np.int64),
        ("spelling", np.float64),  # the character model's score of those letters
        ("lm", np.float64),
        ("blank", np.float64),  # log-probability of the paths that end in a blank
        ("label", np.float64),  # and of those that end in `unit`
    ]
)


@njit(cache=True)
def word_table(units: np.ndarray) -> np.ndarray:
    """A table of the words that `units` spell, each followed by a boundary."""
    table, word_hash = np.zeros(4 << int(np.log2(1 + (units == BOUNDARY).sum())), SLOT), 0
    for unit in units:
        if unit == BOUNDARY:
            table[_slot(table, word_hash)].key, word_hash = word_hash, 0
        else:
            word_hash = (word_hash + unit) * PRIME
    return table


@njit(cache=True)
def offers(frames: np.ndarray, most: int, floor: float) -> np.ndarray:
    """List each frame's likeliest units above `floor` but for the blank, then -1, as [T, most]."""
    offered = np.full((len(frames), most), -1)
    for t, frame in enumerate(frames):
        units = np.flatnonzero(frame[1:] > floor) + 1
        best = units[np.argsort(-frame[units], kind="mergesort")][:most]
        offered[t, : len(best)] = best
    return offered


@njit(cache=True)
def new_tree() -> tuple[Any, Any]:
    """Allocate nodes as (parent, unit), the root first, and detours as (winner, loser, cost)."""
    nodes, detours = List(), List()
    nodes.append((-1, BOUNDARY))
    detours.append((-1, -1, 0.0))
    return nodes, detours


@njit(cache=True)
def _add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high if low < high - 15 else high + np.log1p(np.exp(low - high))


@njit(cache=True, inline="always")
def _slot(table: np.ndarray, key: int) -> int:
    """Where `key` is, or would go. Keys that differ only in their last bits, as a state's letters do, lie together."""
    slot = ((((key >> 6) * PRIME) >> 24) + ((key & 63) >> 1)) & (len(table) - 1)
    while table[slot].key and table[slot].key != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@njit(cache=True)
def _spell(nodes: Any, node: int, request: np.ndarray) -> None:
    """Put the units of the word that ends at `node` into a request, last first, and count them."""
    length = 0
    while nodes[node][1] != BOUNDARY and length + 4 < len(request):
        node, request[4 + length] = nodes[node]
        length += 1
    request[3] = length


@njit(cache=True)
def advance(
    frames: np.ndarray,  # [T, units] log-probabilities
    offered: np.ndarray,  # [T, k] the units worth trying at each frame, then -1
    t: int,
    beam: np.ndarray,
    size: int,
    candidates: np.ndarray,  # scratch, for len(beam) * (k + 1) prefixes
    nodes: Any,
    detours: Any,
    table: np.ndarray,  # of LM transitions, with room for a frame's requests
    known: np.ndarray,  # of the word models' words; empty if those cannot be listed
    requests: np.ndarray,  # filled with: slot, kind, state, then a unit or a length and units last first
    weights: np.ndarray,  # letters, letter bonus, word bonus, unknown, then one a word model
    margin: float,
) -> tuple[int, int, int]:
    """Search from frame `t`. Returns the frame reached, the beam's size and the number of requests."""
    word_models = len(weights) - 4
    totals, scores = np.empty(len(beam)), np.empty(len(candidates))
    child = np.empty((len(beam), offered.shape[1]), np.int64)
    by_hash = np.empty(4 << int(np.log2(len(beam))), SLOT)  # an index of the beam
    while t < len(frames):
        frame = frames[t]
        asked, count, best = 0, size, NEVER
        for i in range(size):
            totals[i] = _add(beam[i].blank, beam[i].label)
        if offered[t, 0] < 0:
            for i in range(size):
                beam[i].label += frame[beam[i].unit]
                beam[i].blank = totals[i] + frame[BLANK]
            t += 1
            continue

        by_hash.view(np.int64)[:] = 0
        for i in range(size):
            slot = _slot(by_hash, beam[i].hash)
            by_hash[slot].key, by_hash[slot].state = beam[i].hash, i + 1
        child[:size] = -1
        for i in range(size):
            old = beam[i]
            candidates[i] = old
            # A second boundary adds nothing to the text.
            staying = totals[i] if old.unit == BOUNDARY else old.label
            candidates[i].label = staying + frame[old.unit]
            candidates[i].blank = totals[i] + frame[BLANK]
            j = by_hash[_slot(by_hash, old.parent_hash)].state - 1
            if j >= 0:
                entering = beam[j].blank if beam[j].unit == old.unit else totals[j]
                candidates[i].label = _add(candidates[i].label, entering + frame[old.unit])
                for k in range(offered.shape[1]):
                    if offered[t, k] == old.unit:
                        child[j, k] = i
            scores[i] = _add(candidates[i].blank, candidates[i].label) + old.lm
            best = max(best, scores[i])

        for i in range(size):
            old = beam[i]
            for k in range(offered.shape[1]):
                unit = offered[t, k]
                if unit < 0:
                    break
                if child[i, k] >= 0 or unit == old.unit == BOUNDARY:
                    continue
                acoustic = (old.blank if unit == old.unit else totals[i]) + frame[unit]
                if acoustic + old.lm + weights[1] + max(weights[2], 0.0) < best - margin:
                    continue
                key = (old.letter_state * len(frame) + unit) * 2 + 1
                slot = _slot(table, key)
                step = table[slot]
                if not step.key:
                    step.key, step.state = key, ASKED
                    requests[asked, 0], requests[asked, 1] = slot, LETTER
                    requests[asked, 2], requests[asked, 3] = old.letter_state, unit
                    asked += 1
                ready, letter = step.state != ASKED, step.score
                new = candidates[count]
                new.lm = old.lm + weights[0] * letter + weights[1] + (weights[2] if unit == BOUNDARY else 0.0)
                if acoustic + new.lm < best - margin:
                    continue
                new.letter_state, new.word_state, new.spelling = step.state, old.word_state, old.spelling + letter
                new.word_hash, new.word_length = (old.word_hash + unit) * PRIME, old.word_length + 1
                if unit == BOUNDARY:
                    word = old.word_hash if not len(known) or known[_slot(known, old.word_hash)].key else 1 << 40
                    for m in range(word_models):
                        key = ((word + old.word_state) * PRIME + m) * 2
                        slot = _slot(table, key)
                        step = table[slot]
                        if not step.key:
                            step.key, step.state = key, ASKED
                            requests[asked, 0], requests[asked, 1], requests[asked, 2] = slot, m, old.word_state
                            _spell(nodes, old.node, requests[asked])
                            asked += 1
                        ready, new.word_state = ready and step.state != ASKED, step.state
                        if np.isnan(step.score):
                            new.lm -= weights[3] * new.word_length
                        else:
                            new.lm += weights[4 + m] * (step.score - new.spelling)
                    new.word_hash, new.word_length, new.spelling = 0, 0, 0.0
                if ready:
                    new.node, new.parent, new.unit = -1, old.node, unit
                    new.hash, new.parent_hash = (old.hash + unit) * PRIME, old.hash
                    new.recent, new.blank, new.label = (old.recent << 16) + unit, NEVER, acoustic
                    scores[count] = acoustic + new.lm
                    best = max(best, scores[count])
                    count += 1
        if asked:
            return t, size, asked
        size = _select(candidates, scores[:count], best - margin, beam, nodes, detours)
        t += 1
    return t, size, 0


@njit(cache=True)
def _select(
    candidates: np.ndarray, scores: np.ndarray, floor: float, beam: np.ndarray, nodes: Any, detours: Any
) -> int:
    """Refill the beam with the best candidates that differ in their futures."""
    alive = np.flatnonzero(scores >= floor)
    slots = np.full(4 * len(beam), -1)  # an open-addressed table of beam positions, by future
    futures, kept = np.empty(len(beam), np.int64), np.empty(len(beam))
    size = 0
    for c in alive[np.argsort(-scores[alive])]:
        new = candidates[c]
        if new.node < 0:
            new.node = len(nodes)
            nodes.append((new.parent, new.unit))
        future = (((new.word_hash + new.word_state) * PRIME + new.letter_state) * PRIME + new.recent) * PRIME
        slot = (future >> 32) % len(slots)
        while slots[slot] >= 0 and futures[slots[slot]] != future:
            slot = (slot + 1) % len(slots)
        if slots[slot] >= 0:
            detours.append((beam[slots[slot]].node, new.node, kept[slots[slot]] - scores[c]))
            continue
        slots[slot], futures[size], kept[size] = size, future, scores[c]
        beam[size] = new
        size += 1
        if size == len(beam):
            break
    return size


@njit(cache=True)
def best_paths(beam: np.ndarray, nodes: Any, detours: Any, wanted: int) -> list[np.ndarray]:
    """The units of up to `wanted` distinct paths through the beam's lattice, best first."""
    winners = np.array([detour[0] for detour in detours])
    by_winner = np.argsort(winners)
    starts = np.searchsorted(winners[by_winner], np.arange(len(nodes) + 1))
    # An entry is a cost, a node to walk back from, and the end to reuse: an earlier path and a length.
    heap = [(-_add(end.blank, end.label) - end.lm, end.node, 0, 0) for end in beam]
    heapq.heapify(heap)
    backwards = [np.empty(0, np.int64)]
    seen = {0}
    while heap and len(backwards) <= wanted:
        cost, node, path, length = heapq.heappop(heap)
        units, visited = list(backwards[path][:length]), []
        while node > 0:
            visited.append(node)
            node, unit = nodes[node]
            units.append(unit)
        digest = 1
        for unit in units:
            digest = (digest + unit) * PRIME
        if digest in seen:
            continue
        seen.add(digest)
        for step, node in enumerate(visited):
            for d in by_winner[starts[node] : starts[node + 1]]:
                heapq.heappush(heap, (cost + detours[d][2], detours[d][1], len(backwards), length + step))
        backwards.append(np.array(units, np.int64))
    return [units[::-1].copy() for units in backwards[1:]]


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def text_log_probability(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """Sums the CTC paths that spell `labels`, with any boundaries repeated or added at the ends.

    `probabilities` is [T, units], not logs: rescaling each frame is several times faster than log-adding.
    """
    frames = len(probabilities)
    units = np.full(2 * len(labels) + (3 if len(labels) else 1), BLANK)
    if len(labels):
        units[1:-2:2], units[-2] = labels, BOUNDARY
    states = len(units)
    skips = np.zeros(states)
    needed = np.zeros(states, np.int64)  # frames still needed to finish from each state
    for s in range(3, states, 2):
        skips[s] = units[s] != units[s - 2]
    for s in range(states - 5, -1, -1):
        needed[s] = 1 + needed[s + 2 if skips[s + 2] else s + 1]
    lingers = np.ones(states)  # 1 where a further boundary changes nothing
    lingers[1:] = units[:-1] == BOUNDARY
    old, new = np.zeros(states + 2), np.zeros(states + 2)  # state s is at s + 2
    old[2], total, low, high = 1.0, 0.0, 0, 0
    for t in range(frames):
        p = probabilities[t]
        high = min(high + 2, states - 1)
        first = low
        while first < states and needed[first] >= frames - t:
            first += 1
        # Views that start at 0 and unsigned indices spare numba its checks for negative ones, so the loops vectorise.
        band, emitted, skipping, staying = new[first + 2 : high + 3], units[first:], skips[first:], lingers[first:]
        same, last, before_last, boundary, scale = old[first + 2 :], old[first + 1 :], old[first:], p[BOUNDARY], 0.0
        for s in range(len(band)):
            entering = same[s] + last[s] + skipping[s] * before_last[s]
            band[s] = entering * p[np.uint64(emitted[s])] + same[s] * staying[s] * boundary
            scale += band[s]
        if scale <= 0:
            return -np.inf
        total += np.log(scale)
        for s in range(len(band)):
            band[s] = band[s] * (1 / scale) if band[s] > 1e-200 * scale else 0.0
        old[low + 2 : high + 3] = 0.0
        low = first
        while new[low + 2] == 0:
            low += 1
        while new[high + 2] == 0:
            high -= 1
        old, new = new, old
    return total if frames or not len(labels) else -np.inf
