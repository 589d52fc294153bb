"""The interface of a CTC acoustic model, which trained networks and pretrained checkpoints share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from prova.corpus.audio import SAMPLE_RATE, Clip
from prova.lm.denominator import Denominator
from prova.text.units import Units

if TYPE_CHECKING:
    from prova.models.conditioning import Encoded

FRAME_SECONDS = 0.02
WINDOW_SECONDS = 30.0  # Whisper's limit, and the longest piece any encoder is given


def lengthened(samples: np.ndarray) -> np.ndarray:
    """Pad a clip to a tenth of a second, so that it outlasts the front ends' windows."""
    return np.pad(samples, (0, max(0, SAMPLE_RATE // 10 - len(samples))))


@dataclass(frozen=True)
class Frames:
    scores: np.ndarray  # [frames, units] log-probabilities; no frames if the clip is silent
    seconds: float = FRAME_SECONDS  # that one lasts
    encoded: "Encoded | None" = None  # kept only if a conditioner has output for a rescorer


class AcousticModel(Protocol):
    units: Units
    denominator: Denominator | None  # if it was trained with CTC-CRF

    def frames(self, clips: Sequence[Clip]) -> list[Frames]:
        """Compute the log-probabilities of clips of at most 30 s."""
