"""The settings that tone adds to the config."""

from typing import Literal, Self

from pydantic import model_validator

from prova.settings import Settings, optional


class ToneSettings(Settings):
    adapters: bool = False  # gated by the utterance's five tonal features
    constant_gate: bool = False  # a control: the same adapters, with gates that are not told the features
    frames: bool = False  # the pitch contour, frame by frame

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.constant_gate and not self.adapters:
            raise ValueError("`constant_gate` needs `adapters: true`")
        return self


class ModelFields(Settings):
    tone: ToneSettings = optional(ToneSettings())


class TrainFields(Settings):
    curriculum: Literal["hybrid", "wer"] | None = optional(None)
