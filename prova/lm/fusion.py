"""Several language models as one score, with their states numbered and their transitions cached.

A character model scores each letter as it comes. Word and subword models can only score a finished
word, so the character model stands in for them until then: that keeps hypotheses comparable in the
middle of a word. With no character model the vocabulary stands in. For a word outside a word model's
vocabulary the stand-in's score stays, and `unknown` is charged by the letter, so gluing such words
together does not dodge it.
"""

import math
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from pydantic import Field

from prova.errors import InputError
from prova.lm.lexicon import Lexicon
from prova.lm.query import LanguageModel
from prova.lm.tokens import END, WORD_END
from prova.settings import Settings

if TYPE_CHECKING:  # reading a config would otherwise load numba
    from prova.lm.denominator import DenominatorLm

STATES = 150_000  # half an hour of speech meets about so many
REMEMBERED = 10_000  # steps over whole words, of each kind


class Weights(Settings):
    lms: tuple[float, ...] = ()  # one a model
    letter_bonus: float = 0.0  # word ends count as letters
    word_bonus: float = 0.0
    unknown: float = Field(default=0.0, ge=0)  # for each letter of a word that a word model lacks

    @property
    def vector(self) -> list[float]:
        return [*self.lms, self.letter_bonus, self.word_bonus, self.unknown]

    @classmethod
    def from_vector(cls, vector: Sequence[float]) -> "Weights":
        *lms, letter_bonus, word_bonus, unknown = (round(float(weight), 4) for weight in vector)
        return cls(lms=tuple(lms), letter_bonus=letter_bonus, word_bonus=word_bonus, unknown=unknown)


class States:
    """Numbers states in the order they are met, the start being 0."""

    def __init__(self, start: Hashable):
        self.states: list[Any] = [start]
        self._numbers = {start: 0}

    def number(self, state: Hashable) -> int:
        number = self._numbers.setdefault(state, len(self.states))
        if number == len(self.states):
            self.states.append(state)
        return number


class Fusion:
    def __init__(self, lms: Sequence["LanguageModel | DenominatorLm"] = ()):
        self.lms: list[Any] = list(lms)
        letter_lms = [lm for lm in lms if lm.unit == "char"]
        if len(letter_lms) > 1:
            raise InputError("only one character LM can be fused; give prova lm all their texts to mix them into one")
        self.letter_lm = letter_lms[0] if letter_lms else None
        self.word_lms = [lm for lm in self.lms if lm.unit != "char"]
        self.speller: Any = self.letter_lm or Lexicon(next((lm.unigrams for lm in self.lms if lm.unigrams), {}))
        self.era = 0  # a state's number holds only within one
        self._begin()

    def _begin(self) -> None:
        self.era += 1
        self._letter_states = States(self.speller.start())
        self._word_states = States(tuple(lm.start() for lm in self.word_lms))
        self._letters, self._word = lru_cache(REMEMBERED)(self.letters), lru_cache(REMEMBERED)(self.word)

    def trim(self) -> None:
        """Between texts, start a new era if there are too many states."""
        if len(self._letter_states.states) + len(self._word_states.states) > STATES:
            self._begin()

    def vocabulary(self) -> set[str] | None:
        """All that the word models know, if each can list that. They treat any other word alike."""
        listed = [lm.unigrams for lm in self.word_lms]
        return set().union(*listed) if all(listed) else None

    def split(self, weights: Weights) -> tuple[float, list[float]]:
        """The weight on the letter scores, stand-in share included, and those on the word models."""
        pairs = zip(self.lms, weights.lms, strict=True)
        return sum(weights.lms), [weight for lm, weight in pairs if lm is not self.letter_lm]

    def letters(self, state: int, text: str) -> tuple[int, float]:
        """The stand-in's step over `text`, in which a space ends a word, or over END."""
        tokens = (END,) if text == END else text.replace(" ", WORD_END)
        after, score = self.speller.advance(self._letter_states.states[state], tokens)
        return self._letter_states.number(after), score

    def word(self, state: int, word: str) -> tuple[int, list[float]]:
        """The word models' step over one word or END; NaN from those that do not know it."""
        pairs = zip(self.word_lms, self._word_states.states[state], strict=True)
        steps = [lm.advance(s, (END,)) if word == END else lm.word(s, word) for lm, s in pairs]
        return self._word_states.number(tuple([s for s, _ in steps])), [score for _, score in steps]

    def terms(self, text: str, finished: bool = True) -> list[float]:
        """What each of `Weights.vector` multiplies. In an unfinished text the last word may yet grow."""
        self.trim()
        words = text.split()
        partial = "" if finished or not words else words.pop()
        spelled, unknown, changes = 0.0, 0, [0.0] * len(self.word_lms)
        letter_state = word_state = 0
        for word in [*words, END] if finished else words:
            letter_state, spelling = self._letters(letter_state, word if word == END else word + " ")
            word_state, scores = self._word(word_state, word)
            spelled += spelling
            for number, score in enumerate(scores):
                if math.isnan(score):
                    unknown -= len(word) + 1
                else:
                    changes[number] += score - spelling
        spelling = self._letters(letter_state, partial)[1]
        spelled += spelling
        if partial and not self.letter_lm:  # a weak stand-in would prune a long word that the LM expects
            scores = self._word(word_state, partial)[1]
            changes = [
                old + (new - spelling if new > spelling else 0) for old, new in zip(changes, scores, strict=True)
            ]
        by_model = [spelled if lm is self.letter_lm else spelled + changes.pop(0) for lm in self.lms]
        return [*by_model, sum(map(len, words)) + len(words) + len(partial), len(words), unknown]

    def letter_scores(self, words: list[str]) -> list[float]:
        """Each word's log-probability per letter, averaged over the models."""
        scores = [lm.token_scores(words) for lm in self.lms]
        return [
            sum(sum(lm[n]) for lm in scores) / max(1, len(scores)) / (len(word) + 1) for n, word in enumerate(words)
        ]

    def score(self, text: str, weights: Weights, finished: bool = True) -> float:
        """What fusion adds to a text's acoustic score."""
        return sum(weight * term for weight, term in zip(weights.vector, self.terms(text, finished), strict=True))
