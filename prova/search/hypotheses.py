"""Scored transcripts, and n-best lists of them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from pydantic import Field

from prova.lm.fusion import Weights
from prova.plugins import plugins
from prova.settings import Settings

IMPOSSIBLE = -1e4  # stands for the score of a text that a model cannot fit into the clip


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
    """Distinct normalised texts, best first. There is always one, which is empty if nothing was recognised."""

    hypotheses: tuple[Hypothesis, ...] = (Hypothesis("", 0.0),)
    words: tuple[Word, ...] = ()
    features: dict[str, float] = field(default_factory=dict)  # for calibrators; a model gives every list the same ones
    notes: dict[str, Any] = field(default_factory=dict)  # what rescorers found out, by each NoteKind's KEY

    @property
    def text(self) -> str:
        return self.hypotheses[0].text

    def posteriors(self, scale: float = 1.0) -> np.ndarray:
        scores = [scale * (hypothesis.acoustic + hypothesis.lm) for hypothesis in self.hypotheses]
        best = max(scores)
        weights = [math.exp(score - best) for score in scores]  # lists this short are quicker without NumPy
        return np.divide(weights, sum(weights))


class NoteKind(Protocol):
    """A kind of note that a rescorer leaves on n-best lists, which is stored with lattices and decoding output."""

    KEY: str
    FILES: Sequence[str]  # that `write` may leave: Kaldi tables, or JSON lines with an "id"

    def join(self, notes: Sequence[Any], shares: np.ndarray) -> Any:
        """Combine the notes on a clip's pieces, which last these shares of it."""

    def summary(self, notes: Sequence[Any]) -> str | None:
        """Describe some utterances' notes in a line for the log."""

    def write(self, folder: Path, texts: Mapping[str, str], notes: Mapping[str, Any]) -> None:
        """Write the utterances' notes beside their transcripts."""


def note_kinds() -> list[NoteKind]:
    return plugins("notes")


def weighted_means(tables: Sequence[dict[str, float]], shares: np.ndarray) -> dict[str, float]:
    return {key: round(float(shares @ [table[key] for table in tables]), 4) for key in tables[0]}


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
