"""How a model is trained."""

from typing import Annotated

from pydantic import Field, PositiveInt

from prova.plugins import extensible
from prova.settings import Settings, optional


@extensible
class LossSettings(Settings):
    ctc: float = Field(default=0.1, ge=0)  # the weight of plain CTC beside CTC-CRF


@extensible
class TrainSettings(Settings):
    epochs: int = Field(default=30, ge=1)
    steps: PositiveInt | None = optional(None)  # optimiser steps; if set, `epochs` is ignored
    head_epochs: int = Field(default=20, ge=0)  # of a CTC head alone, before layers above the cut train
    folds: int = Field(default=3, ge=2, le=20)  # of the cross-validation that replaces a dev set
    batch_seconds: float = Field(default=25, gt=0)  # a batch closes at this much padded speech,
    batch_size: int = Field(default=16, ge=1)  # or at this many utterances
    accumulate: int = Field(default=1, ge=1)  # batches to an optimiser step
    gradient_checkpointing: bool | None = optional(None)  # of the layers above the cut; by default, on a GPU
    head_lr: float = Field(default=2e-3, gt=0)
    lora_lr: float = Field(default=3e-4, gt=0)
    warmup: float = Field(default=0.08, ge=0, lt=1)  # as a share of the run, after which the rate falls along a cosine
    weight_decay: float = Field(default=0.05, ge=0)
    clip: float = Field(default=1.0, gt=0)
    label_smoothing: float = Field(default=0.1, ge=0, lt=1)  # attention decoders only
    speeds: tuple[Annotated[float, Field(ge=0.5, le=2)], ...] = Field(default=(0.9, 1.0, 1.1), min_length=1)
    time_mask: float = Field(default=0.4, ge=0, lt=1)  # the share of frames masked,
    time_mask_frames: int = Field(default=3, ge=1)  # in spans of this length
    channel_mask: float = Field(default=0.7, ge=0, lt=1)
    longest: float = Field(default=60, gt=0)  # seconds; longer utterances are skipped
    balance: Annotated[float, Field(ge=0, le=1)] = optional(1.0)  # how far smaller languages are repeated to equal size
    loss: LossSettings = optional(LossSettings())
    restricted: bool = optional(False)  # whether speech of tier D may be trained on
    seed: int = Field(default=0, ge=0)
