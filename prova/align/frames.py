"""A recording's frame scores in the compact form that alignment reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from prova.align.transcript import Alphabet
from prova.corpus.audio import Clip
from prova.text.units import BLANK, BOUNDARY

if TYPE_CHECKING:
    from prova.recognition.frame_scores import ScoredPiece

STEPS = 16  # to a nat, so that a cost fits a byte
HIGHEST = 10.0  # nats that any label costs at most, so that one wrong letter cannot outweigh a word
STRAY_BOUNDARY = 2.0  # nats for a word boundary inside a word
WILDCARD = 0.125  # nats for each frame of a letter that a wildcard covers, so that long talk is a gap instead


@dataclass(frozen=True)
class FrameCosts:
    """The frames of all the speech in a recording, one after another."""

    costs: np.ndarray  # [frames, labels]: how far each label's log-probability is below the best one's
    best: np.ndarray  # each frame's best label
    starts: np.ndarray  # in seconds from the start of the recording
    ends: np.ndarray
    piece: np.ndarray  # the number of each frame's piece
    pieces: list[Clip]

    @classmethod
    def of(cls, pieces: Iterable["ScoredPiece"], alphabet: Alphabet) -> "FrameCosts":
        """Gather the scores. CTC-CRF's are used without their n-gram, since the transcript supplies the spelling."""
        order = np.argsort(alphabet.of_unit, kind="stable")
        groups = np.flatnonzero(np.diff(np.array(alphabet.of_unit)[order], prepend=-1))
        parts, clips = [], list[Clip]()
        for piece in pieces:
            scores = piece.scores
            times = np.minimum(piece.clip.start + piece.seconds * np.arange(len(scores) + 1), piece.clip.end)
            scored = _costs(np.add.reduceat(np.exp(scores)[:, order], groups, axis=1))
            parts.append((*scored, times[:-1], times[1:], np.full(len(scores), len(clips))))
            clips.append(piece.clip)
        costs, best, starts, ends, numbers = map(np.concatenate, zip(*parts, strict=True))
        return cls(costs, best, starts, ends, numbers, clips)

    @cached_property
    def onsets(self) -> np.ndarray:
        """Whether the model hears a new letter at each frame."""
        return (self.best > BOUNDARY) & (np.diff(self.best, prepend=BLANK) != 0)

    @cached_property
    def pauses(self) -> np.ndarray:
        """For each frame, the seconds between the letters that are heard on either side of it."""
        sounding = np.flatnonzero(self.best > BOUNDARY)
        before, after = np.append(-np.inf, self.ends[sounding]), np.append(self.starts[sounding], np.inf)
        return (after - before)[np.searchsorted(sounding, np.arange(len(self.best)))]


def _costs(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The costs and the best labels. The boundary's column is for all that lies between words, blanks included."""
    scores, best = np.log(probabilities + 1e-20), probabilities.argmax(axis=1)
    costs = np.column_stack([scores.max(axis=1, keepdims=True) - scores, np.float32(WILDCARD) * (best > BOUNDARY)])
    blank, boundary = costs[:, BLANK], costs[:, BOUNDARY]
    costs[:, BLANK], costs[:, BOUNDARY] = np.minimum(blank, boundary + STRAY_BOUNDARY), np.minimum(blank, boundary)
    return (STEPS * np.minimum(costs, HIGHEST)).round().astype(np.uint8), best
