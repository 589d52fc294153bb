"""A CTC model's frame scores for audio of any length, with their times."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from prova.corpus.audio import Clip
from prova.corpus.segmentation import speech_in
from prova.errors import InputError
from prova.jobs.shards import by_seconds
from prova.recognition.recognisers import BATCH_SECONDS, CtcRecogniser

if TYPE_CHECKING:
    from prova.models.acoustic import AcousticModel
    from prova.recognition.model import Model


@dataclass(frozen=True)
class ScoredPiece:
    """At most 30 s of speech. Frame `n` starts `clip.start + n * seconds` into the recording."""

    clip: Clip
    scores: np.ndarray  # [frames, units] log-probabilities, or with a denominator potentials; no frames if silent
    seconds: float


def acoustic_model(model: "Model") -> "AcousticModel":
    """The part of a model that scores frames, with its `units` and `denominator`."""
    if not isinstance(recogniser := model.recogniser, CtcRecogniser):
        raise InputError(
            f"{model.name} writes with Whisper's decoder, which does not score each frame; "
            "use a model from prova train's default objective, or a CTC checkpoint such as facebook/wav2vec2-base-960h"
        )
    return recogniser.model


def frame_scores(model: "AcousticModel", clips: Iterable[Clip]) -> Iterator[ScoredPiece]:
    """Yield the scores of each piece of `speech_in(clip)`, for each clip in turn.

    Only two minutes of audio are in memory at once. The pieces are those that decoding uses, so both share the cache.
    """
    pieces = (piece for clip in clips for piece in speech_in(clip))
    for batch in by_seconds(pieces, BATCH_SECONDS, lambda piece: piece.duration):
        for piece, frames in zip(batch, model.frames(batch), strict=True):
            yield ScoredPiece(piece, frames.scores, frames.seconds)
