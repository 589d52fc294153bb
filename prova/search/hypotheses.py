"""Scored transcripts, and n-best lists of them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pydantic import Field

from prova.lm.fusion import Weights
from prova.settings import Settings


class SearchSettings(Settings):
    beam: int = Field(default=256, ge=1, le=4096)  # CTC prefixes kept at each frame,
    margin: float = Field(default=16, gt=0, le=100)  # if they are within this score of the best
    attention_beam: int = Field(default=5, ge=1, le=64)  # Whisper's beam
    nbest: int = Field(default=32, ge=1, le=1000)
    greedy: bool = False  # the likeliest unit at each step, with no LM
    weights: Weights = Weights()

    def changed(self, beam: int | None = None, nbest: int | None = None, greedy: bool = False) -> "SearchSettings":
        changes = {"beam": beam, "attention_beam": beam and min(beam, 64), "nbest": nbest, "greedy": greedy}
        return self.parse(self.model_dump() | {key: value for key, value in changes.items() if value}, "the search")

    def overridden(self, asked: "SearchSettings") -> "SearchSettings":
        """These settings for a new tuning: with those that were `asked` for by name, and otherwise no weights."""
        return self.model_copy(update={key: getattr(asked, key) for key in {"weights", *asked.model_fields_set}})

    def without_lms(self) -> "SearchSettings":
        return self.model_copy(update={"weights": Weights(lms=(0.0,) * len(self.weights.lms))})


@dataclass(frozen=True)
class Hypothesis:
    text: str
    acoustic: float
    lm: float = 0.0  # all that fusion adds, bonuses included

    @property
    def score(self) -> float:
        return self.acoustic + self.lm


@dataclass(frozen=True)
class Word:
    """A word of the best hypothesis, in seconds from the start of the utterance."""

    start: float
    end: float
    acoustic: float  # the log-probability of its least likely token
    lm: float = 0.0  # the LMs' mean log-probability of it, per letter


@dataclass(frozen=True)
class NBest:
    """Distinct normalised texts, best first. There is always one, which is empty if nothing was heard."""

    hypotheses: tuple[Hypothesis, ...] = (Hypothesis("", 0.0),)
    words: tuple[Word, ...] = ()
    features: dict[str, float] = field(default_factory=dict)  # for calibrators; a model gives every list the same ones
    latents: dict[str, Any] = field(default_factory=dict)  # posteriors, from a model that has any

    @property
    def text(self) -> str:
        return self.hypotheses[0].text

    def posteriors(self, scale: float = 1.0) -> np.ndarray:
        scores = [scale * (hypothesis.acoustic + hypothesis.lm) for hypothesis in self.hypotheses]
        best = max(scores)
        weights = [math.exp(score - best) for score in scores]  # lists this short are quicker without NumPy
        return np.divide(weights, sum(weights))


def softmax(scores: Sequence[float] | np.ndarray) -> np.ndarray:
    weights: np.ndarray = np.exp(np.asarray(scores) - np.max(scores))
    return weights / weights.sum()


def merge(hypotheses: Iterable[Hypothesis], normalise: Callable[[str], str]) -> list[Hypothesis]:
    """Normalise, add up the probabilities of texts that became equal, and sort best first."""
    merged: dict[str, Hypothesis] = {}
    for hypothesis in sorted(hypotheses, key=lambda h: -h.score):
        if math.isfinite(hypothesis.score):
            text = normalise(hypothesis.text)
            if better := merged.get(text):
                gain = math.log1p(math.exp(hypothesis.score - better.score))
                merged[text] = replace(better, acoustic=better.acoustic + gain)
            else:
                merged[text] = replace(hypothesis, text=text)
    return sorted(merged.values(), key=lambda h: -h.score) or [Hypothesis("", 0.0)]
