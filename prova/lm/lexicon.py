"""A word model's vocabulary as a model of letters, so that a search can look ahead to the words that it may finish."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from itertools import accumulate

from prova.lm.tokens import END, WORD_END

PLAIN_LETTER = -2.0  # the log-probability of a letter where there is no vocabulary
STRAY_LETTER = -4.0  # and of each from where a word leaves the vocabulary


class Lexicon:
    """A state is the letters since the last word, or None once no word begins with them."""

    def __init__(self, unigrams: Mapping[str, float]):
        self.unigrams, self.words = unigrams, sorted(unigrams)
        self.sums = list(accumulate((max(unigrams[word], 1e-12) for word in self.words), initial=0.0))
        self.stray = STRAY_LETTER if unigrams else PLAIN_LETTER

    def start(self) -> str | None:
        return ""

    def _mass(self, prefix: str) -> float:
        first, last = (bisect_left(self.words, bound) for bound in (prefix, prefix + "\U0010ffff"))
        return self.sums[last] - self.sums[first]

    def advance(self, state: str | None, tokens: Iterable[str]) -> tuple[str | None, float]:
        total = 0.0
        for token in (token for token in tokens if token != END):
            ending = token == WORD_END
            mass = 0.0 if state is None else self.unigrams.get(state, 0.0) if ending else self._mass(state + token)
            if state is not None and mass:
                total, state = total + math.log(mass / self._mass(state)), state + token
            else:
                total, state = total + self.stray, None
            state = "" if ending else state
        return state, total
