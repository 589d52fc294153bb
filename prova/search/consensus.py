"""Combining teachers' n-best lists word by word."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from prova.search.hypotheses import NBest
from prova.settings import Settings

Distribution = dict[str, float]  # text -> probability

NEGLIGIBLE = 1e-4
MOST_EDITS = 16
STRADDLING = 0.05  # a span ends only where at most this much probability has a word running across


class Pooling(Settings):
    """Scores are not comparable across teachers, so each list is normalised alone and the results are mixed."""

    weights: tuple[float, ...] = (1.0,)
    scale: float = 1.0

    def pool(self, lists: Sequence[NBest]) -> Distribution:
        pooled: Distribution = defaultdict(float)
        for weight, nbest in zip(self.weights, lists, strict=True):
            for hypothesis, probability in zip(nbest.hypotheses, nbest.posteriors(self.scale).tolist(), strict=True):
                pooled[hypothesis.text] += weight * probability
        return normalised(pooled, NEGLIGIBLE)


def normalised(weights: Mapping[str, float], floor: float = 0.0) -> Distribution:
    """Scale a distribution to sum to one, without the entries below `floor` times the largest."""
    least = floor * max(weights.values(), default=0.0)
    kept = {text: weight for text, weight in weights.items() if weight >= least and weight > 0}
    total = sum(kept.values())
    return {text: weight / total for text, weight in kept.items()}


def consensus(distribution: Distribution) -> list[str]:
    """The words with the fewest expected errors (minimum Bayes risk).

    The search starts at the best listed text and then takes over single stretches from the others,
    so it can be right where every listed text is wrong somewhere.
    """
    codes: dict[str, str] = {}  # a character for each word, since strings are quickest to compare
    texts = ["".join([codes.setdefault(word, chr(len(codes))) for word in text.split()]) for text in distribution]
    weights = np.array(list(distribution.values()))
    candidates, best = texts, None
    for _ in range(MOST_EDITS):
        winner = candidates[int((cdist(candidates, texts, scorer=Levenshtein.distance) @ weights).round(9).argmin())]
        if winner == best:
            break
        best = winner
        edited = (best[:a] + text[c:d] + best[b:] for text in texts for a, b, c, d in differences(best, text))
        candidates = list(dict.fromkeys([best, *edited]))
    words = list(codes)
    return [words[ord(code)] for code in best or ""]


def differences(pivot: Sequence[str], other: Sequence[str]) -> list[tuple[int, int, int, int]]:
    """The longest stretches that differ, as ranges in `pivot` and in `other`."""
    found: list[tuple[int, int, int, int]] = []
    for kind, a, b, c, d in Levenshtein.opcodes(pivot, other).as_list():
        if kind != "equal":
            if found and found[-1][1] == a and found[-1][3] == c:
                a, _, c, _ = found.pop()
            found.append((a, b, c, d))
    return found


@dataclass(frozen=True)
class Aligned:
    """A text laid against a pivot. `at[n]` is its position at the pivot's nth word boundary, if it has one there."""

    words: list[str]
    at: list[int | None]

    @classmethod
    def to(cls, pivot: Sequence[str], text: str) -> "Aligned":
        words = text.split()
        at: list[int | None] = []
        shift = 0
        for a, b, _, d in differences(pivot, words):
            at += range(len(at) + shift, a + (b > a) + shift)  # inserted words join the word before them
            at += [None] * (b - len(at))
            shift = d - b
        at += range(len(at) + shift, len(pivot) + 1 + shift)
        at[0] = 0
        return cls(words, at)

    def phrase(self, span: range) -> str | None:
        """What the text has in place of those pivot words; None if its words run across an end."""
        start, stop = self.at[span.start], self.at[span.stop]
        return None if start is None or stop is None else " ".join(self.words[start:stop])

    def around(self, span: range) -> list[str]:
        """Its words there, widened to the nearest boundaries that it shares with the pivot."""
        start, stop = span.start, span.stop
        while self.at[start] is None:
            start -= 1
        while self.at[stop] is None:
            stop += 1
        return self.words[self.at[start] : self.at[stop]]


def confusion_network(pivot: Sequence[str], distribution: Distribution) -> dict[range, Distribution]:
    """Spans of the pivot, each with its alternatives. Words that texts divide differently share a span."""
    aligned = [Aligned.to(pivot, text) for text in distribution]
    across = np.array(list(distribution.values())) @ np.array([[at is None for at in text.at] for text in aligned])
    cuts = np.flatnonzero(across <= STRADDLING).tolist()
    spans = [range(start, stop) for start, stop in itertools.pairwise(cuts)]
    return {span: project(span, aligned, distribution) for span in spans}


def project(span: range, aligned: Sequence[Aligned], distribution: Distribution) -> Distribution:
    """The distribution of what the texts have in one span."""
    phrases: Distribution = defaultdict(float)
    for text, probability in zip(aligned, distribution.values(), strict=True):
        if (phrase := text.phrase(span)) is not None:
            phrases[phrase] += probability
    return normalised(phrases)
