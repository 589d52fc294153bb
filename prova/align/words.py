"""Finding a transcript's words in a recording's frame scores, with the times of their letters and how well they fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise

import numpy as np

from prova.align.anchors import band, find_anchors, within_reach
from prova.align.frames import FrameCosts
from prova.align.transcript import Alphabet, Break, Token
from prova.align.viterbi import GAP, INSIDE, LETTER, best_path
from prova.io.elan import Annotation
from prova.text.units import BLANK, BOUNDARY

# Scores are in units of what one letter of a wrong text costs, which puts sure and unsure models on one scale.
BONUS = 0.8  # for each letter that is placed
EDGES = {
    Break.WORD: 4.0,
    Break.CLAUSE: 2.5,
    Break.SENTENCE: 0.25,
    Break.LINE: 0.25,
}  # for leaving or rejoining the text
IN_MID_SPEECH = 1.5  # is added to that where there is no pause, and less up to
FULL_PAUSE = 0.5  # seconds
DECOY_FRAMES, DECOYS = 600, 6  # the samples on which a wrong text's cost is measured
LEAST_HEARD = 2  # letters that make a wildcard spoken, or a gap speech


@dataclass(frozen=True, slots=True)
class Word:
    """A word of the transcript that was found."""

    number: int  # among the tokens
    first: int  # frame
    last: int
    size: int  # in labels; 0 for a wildcard, which says nothing of the fit
    cost: float  # of its frames and the pause after it
    onsets: list[int]  # the first frame of each label

    @property
    def fit(self) -> float:
        return fit_of([self])


def fit_of(words: Sequence[Word]) -> float:
    """How well words match their speech: 1 if they are just what the model hears, and 0 if no better than any text."""
    size = sum(word.size for word in words)
    return max(0.0, 1 - sum(word.cost for word in words) / size) if size else 0.5


@dataclass(frozen=True)
class Alignment:
    tokens: list[Token]
    frames: FrameCosts
    words: list[Word]
    unwritten: np.ndarray  # the frames at which a letter is heard that belongs to no word
    alphabet: Alphabet

    def span(self, words: Sequence[Word]) -> tuple[float, float]:
        return self.frames.starts.item(words[0].first), self.frames.ends.item(words[-1].last)

    @property
    def missing(self) -> list[int]:
        """The numbers of the tokens that were not found."""
        return sorted(set(range(len(self.tokens))) - {word.number for word in self.words})

    def break_between(self, word: Word, following: Word) -> Break:
        return max(token.before for token in self.tokens[word.number + 1 : following.number + 1])

    def letters(self, word: Word) -> list[Annotation]:
        """Each letter lasts until the next begins. One that the model cannot spell joins its neighbour."""
        letters, labels = self.alphabet.spell(self.tokens[word.number].spoken)
        firsts = [0, *accumulate(map(len, labels))]
        spelled = [n for n, own in enumerate(labels) if own]
        times = [*(self.frames.starts.item(word.onsets[firsts[n]]) for n in spelled), self.span([word])[1]]
        cuts = [0, *spelled[1:], len(letters)]
        texts = ("".join(letters[start:stop]) for start, stop in pairwise(cuts))
        return list(map(Annotation, times, times[1:], texts))


def align_tokens(tokens: list[Token], frames: FrameCosts, alphabet: Alphabet) -> Alignment:
    """Place as many of the words as were spoken, in their order."""
    if not tokens or not frames.onsets.any():
        return Alignment(tokens, frames, [], np.flatnonzero(frames.onsets), alphabet)
    spelled = [list(chain(*alphabet.spell(token.spoken)[1])) for token in tokens]
    sizes, labels = np.array(list(map(len, spelled))), np.array(list(chain(*spelled)))
    anchors = find_anchors(frames.best[frames.onsets], labels)
    near = within_reach(anchors, np.cumsum(sizes) - sizes)
    numbers, kept = np.flatnonzero(near), np.repeat(near, sizes)
    anchors[:, 1] = np.append(0, np.cumsum(kept))[anchors[:, 1]]
    labels, starts = np.append(labels[kept], BLANK), np.append(0, np.cumsum(sizes[near]))

    chance = _chance_cost(frames, labels[(labels > BOUNDARY) & (labels < alphabet.wildcard)])
    edges = np.full(len(labels), INSIDE)
    edges[starts] = [chance * EDGES[one] for one in (*(tokens[n].before for n in numbers.tolist()), Break.LINE)]
    frame_edges = chance * IN_MID_SPEECH * np.maximum(0, 1 - frames.pauses / FULL_PAUSE)
    first, last = _at_words(*band(anchors, np.cumsum(frames.onsets)), starts)
    places, states = best_path(frames.costs, labels, edges, frame_edges, first, last, BONUS * chance)

    costs = _path_costs(frames.costs, labels, edges, places, states) / chance
    owners = np.searchsorted(starts, places - (states != LETTER), side="right") - 1
    totals = np.bincount(owners[states != GAP], costs[states != GAP], len(numbers)).tolist()
    sounding = np.flatnonzero(states == LETTER)
    bounds = np.searchsorted(places[sounding], np.arange(len(labels)))
    onsets, offsets = np.append(sounding, 0)[bounds].tolist(), np.append(0, sounding)[bounds].tolist()
    words, starts_at = [], starts.tolist()
    for n in np.flatnonzero(np.diff(bounds[starts])).tolist():
        start, stop = starts_at[n : n + 2]
        opens, closes = onsets[start], offsets[stop]
        if labels[start] != alphabet.wildcard:
            words.append(Word(numbers.item(n), opens, closes, stop - start, totals[n], onsets[start:stop]))
        elif len(heard := opens + np.flatnonzero(frames.onsets[opens : closes + 1])) >= LEAST_HEARD:
            words.append(Word(numbers.item(n), heard.item(0), heard.item(-1), 0, 0.0, [heard.item(0)]))
    return Alignment(tokens, frames, words, np.flatnonzero(frames.onsets & (states == GAP)), alphabet)


def _at_words(first: np.ndarray, last: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Widen a band to whole words, and so that a path leads through it from the text's start to its end."""
    first = starts[np.searchsorted(starts, np.maximum(first, 0), side="right") - 1]
    last = starts[np.searchsorted(starts, np.minimum(last, starts[-1]))]
    first[0] = 0
    return first, np.maximum(last, np.append(first[1:], starts[-1]))


def _path_costs(
    costs: np.ndarray, labels: np.ndarray, edges: np.ndarray, places: np.ndarray, states: np.ndarray
) -> np.ndarray:
    emitted = np.where(states == LETTER, labels[places], np.where(edges[places] == INSIDE, BLANK, BOUNDARY))
    return np.where(states == GAP, 0.0, costs[np.arange(len(costs)), emitted])


def _chance_cost(frames: FrameCosts, labels: np.ndarray) -> float:
    """What a letter of a wrong text costs, found by forcing parts of this one, backwards, onto samples of speech."""
    sounding, total, count = np.flatnonzero(frames.onsets), 0.0, 0
    for n in range(DECOYS if len(labels) else 0):
        start = max(0, min(sounding[n * len(sounding) // DECOYS], len(frames.costs) - DECOY_FRAMES))
        costs, size = frames.costs[start : start + DECOY_FRAMES], frames.onsets[start : start + DECOY_FRAMES].sum()
        decoy = np.append(labels.take(n * len(labels) // DECOYS - np.arange(size), mode="wrap"), BLANK)
        edges, whole = np.array([0.0, *[INSIDE] * (size - 1), 0.0]), np.zeros(len(costs), np.int64)
        path = best_path(costs, decoy, edges, np.zeros(len(costs)), whole, whole + size, 1e6)
        total, count = total + _path_costs(costs, decoy, edges, *path).sum(), count + size
    return max(total / max(count, 1), 16.0)
