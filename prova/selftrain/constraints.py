"""PROVA-MG's constraints C1, C3 and C4, on the spans of a confusion network.

Whole utterances of real speech rarely agree, so each span is judged alone. An alternative that
fails C3 or C4 is removed. A span that would be left with none, or that fails C1, is doubtful: it
keeps its alternatives, since they are what the student has yet to learn, but it lowers the weight
of its utterance.
"""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from prova.corpus.data import Dataset
from prova.lm.query import LanguageModel
from prova.prior.relatives import is_prior
from prova.search.consensus import Aligned, Distribution, normalised
from prova.search.hypotheses import NBest
from prova.text.profile import sounds_of
from prova.text.sounds import Sounds, rewritten

CONTEXT = 4  # words before a span that the LM sees
FOREIGN = 10  # times the percentile, for words that are not of native shape
TOLERATED = 1 / 3  # the share of a phrase's words that may be implausible, as a new name is


def confidence_floor(confidences: np.ndarray, right: np.ndarray, precision: float) -> float:
    """C1's threshold: the lowest at which the words kept are right that often. Above 1 if there is none."""
    order = np.argsort(-confidences, kind="stable")
    reaching = np.flatnonzero(np.cumsum(right[order]) >= precision * np.arange(1, len(order) + 1))
    if not len(reaching):
        return 2.0
    return 0.0 if reaching[-1] == len(order) - 1 else float(confidences[order[reaching[-1]]])


def admit(alternatives: Distribution, passes: Callable[[str], bool]) -> Distribution:
    """The alternatives that pass, renormalised; possibly none."""
    return normalised({phrase: probability for phrase, probability in alternatives.items() if passes(phrase)})


class TeacherSupport:
    """C3: which teachers' lists hold a phrase's words at its place in the utterance."""

    def __init__(self, pivot: Sequence[str], nbests: Sequence[NBest]):
        self.nbests = [[Aligned.to(pivot, hypothesis.text) for hypothesis in nbest.hypotheses] for nbest in nbests]
        self._span, self._words = range(0), list[set[str]]()  # each teacher's, at the span last asked about

    def teachers(self, span: range, phrase: str) -> int:
        """How many teachers back the phrase's least backed word, or its absence if it is empty."""
        if not phrase:
            return sum(any(text.phrase(span) == "" for text in texts) for texts in self.nbests)
        if span != self._span:
            self._span = span
            self._words = [{word for text in texts for word in text.around(span)} for texts in self.nbests]
        return min([sum([word in words for words in self._words]) for word in phrase.split()])


@dataclass(frozen=True)
class Plausibility:
    """C4: floors on a word's mean log-probability per letter, with room for speech that is not standard.

    A word that breaks the language's phonotactics has the higher floor. A dialect's form is also tried in the
    standard's spelling. Names, loans and embedded words that are known do not count against a phrase.
    """

    lm: LanguageModel
    floors: tuple[float, float]  # for a word of native shape, and for any other
    sounds: Sounds
    known: Sequence[Container[str]] = ()

    @classmethod
    def fit(
        cls, lms: Sequence[LanguageModel], gold: Dataset, percentile: float, exempt: Container[str] = ()
    ) -> "Plausibility":
        """Set the floors to low percentiles of true words that the LMs were not estimated on.

        A prior judges if there is one, and otherwise the model that is nearest to spelling.
        """
        lm = min(lms, key=lambda lm: (not is_prior(lm), ("char", "subword", "word").index(lm.unit)))
        sentences = [text.split() for text in gold.texts]
        means = [
            sum(row) / (len(w) + 1) for words in sentences for w, row in zip(words, lm.token_scores(words), strict=True)
        ]
        low, high = np.percentile(means, [percentile, min(100, FOREIGN * percentile)]).tolist()
        return cls(
            lm, (low, high), sounds_of(gold.profile), [exempt, *(own.model for own in lms if own.unit == "word")]
        )

    @cached_property
    def _step(self) -> Callable[[Any, str], tuple[Any, bool]]:
        """The LM's state after a word, and whether the word is likely enough there."""

        @lru_cache(maxsize=100_000)
        def step(state: Any, word: str) -> tuple[Any, bool]:
            after, score = self.lm.advance(state, self.lm.tokeniser.word(word))
            mean = score / (len(word) + 1)
            return after, mean >= self.floors[1] or (mean >= self.floors[0] and self.sounds.is_native(word))

        return step

    def passes(self, before: Sequence[str], phrase: str) -> bool:
        step, state, good, bad = self._step, self.lm.start(), 0, 0
        for word in before[-CONTEXT:]:
            state = step(state, word)[0]
        for word in phrase.split():
            after, likely = step(state, word)
            if likely or step(state, rewritten(word, self.sounds.dialects))[1]:
                good += 1
            elif not any(word in words for words in self.known):
                bad += 1
            state = after
        return bad <= TOLERATED * (good + bad)
