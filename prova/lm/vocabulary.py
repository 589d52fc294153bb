"""The probability of a single word, from counts of words and a model of their spelling."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from prova.lm.kneser_ney import BOS, NgramCounts

NEW_WORDS = 2000.0  # how many tokens a word's spelling counts for, beside the counts of whole words


class Spelling:
    """A letter n-gram model of a vocabulary, each word counting once."""

    def __init__(self, words: Iterable[str], order: int):
        self.counts = NgramCounts([sorted(words) or ["?"]], order)
        self.model = self.counts.estimate(0)

    def whole(self, words: Sequence[str]) -> np.ndarray:
        """The log-probability of each word."""
        return np.add.reduceat(*self._scores(words))

    def _scores(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The log-probabilities of the words' letters, end to end, and where each word starts."""
        tokens, probabilities = self.counts.probabilities(self.model, words)
        return np.where(tokens == BOS, 0.0, np.log(probabilities)), np.flatnonzero(tokens == BOS)

    def running(self, words: Sequence[str]) -> list[np.ndarray]:
        """For each word, the log-probability of its first 0, 1, 2 ... letters, and lastly of it whole."""
        scores, starts = self._scores(words)
        return [row.cumsum() for row in np.split(scores, starts[1:])]


def word_scores(
    word: str, spelled: Sequence[float], counts: Sequence[Mapping[str, int]], totals: Sequence[int]
) -> np.ndarray:
    """Its log-probability in each vocabulary, given that of its spelling there."""
    counted = np.log([own.get(word, 1e-300) for own in counts])
    return np.logaddexp(np.log(NEW_WORDS) + spelled, counted) - np.log(np.add(totals, NEW_WORDS))
