"""The interface of a CTC acoustic model, which trained networks and pretrained checkpoints share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from prova.corpus.audio import Clip
from prova.lm.denominator import Denominator
from prova.models.backbones import FRAME_SECONDS
from prova.models.conditioning import Encoded
from prova.text.units import Units


@dataclass(frozen=True)
class Frames:
    scores: np.ndarray  # [frames, units] log-probabilities; no frames if the clip is silent
    seconds: float = FRAME_SECONDS  # that one lasts
    encoded: Encoded | None = None  # kept only if a conditioner has output for a rescorer


class AcousticModel(Protocol):
    units: Units
    denominator: Denominator | None  # if it was trained with CTC-CRF

    def frames(self, clips: Sequence[Clip]) -> list[Frames]:
        """Compute the log-probabilities of clips of at most 30 s."""
