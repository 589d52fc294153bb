"""The settings of an acoustic model."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from prova.plugins import extensible
from prova.settings import Settings, newer


class HeadSettings(Settings):
    """The CTC head: a projection, then residual convolution blocks."""

    width: int = Field(default=256, ge=1, le=4096)
    blocks: int = Field(default=3, ge=0, le=48)
    kernel: int = Field(default=5, ge=1, le=255)
    dropout: float = Field(default=0.1, ge=0, lt=1)


class LoraSettings(Settings):
    rank: int = Field(default=16, ge=1, le=1024)
    alpha: float = Field(default=32, gt=0)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    feed_forward: bool = newer(True, False)  # whether those layers are adapted too, beside attention
    norms: bool = newer(True, False)  # whether the adapted layers' norms train


class Pretrained(Settings):
    """A Hugging Face checkpoint that transcribes as it is."""

    name: str
    revision: str
    languages: tuple[str, ...]  # codes to try, in order


@extensible
class ModelSettings(Settings):
    backbone: str = "facebook/w2v-bert-2.0"
    revision: str | None = None  # filled in when a model is made
    objective: Literal["ctc", "attention"] = "ctc"
    layers: tuple[NonNegativeInt, ...] | None = None  # whose outputs the head reads; higher layers are dropped
    cut: NonNegativeInt | None = None  # how many layers are frozen; those above get LoRA
    cache: bool = True  # whether the frozen layers' output is stored
    padded: bool | None = None  # whether Whisper's input is 30 s whatever the clip's length
    language: str | None = None  # MMS's adapter, or Whisper's language token
    ctc_weight: float = Field(default=0.0, ge=0, lt=1)  # of a joint CTC loss beside the attention decoder's
    crf_order: int = newer(3, 0, ge=0, le=6)  # of the n-gram that a CTC head is normalised against; 0 for plain CTC
    head: HeadSettings = HeadSettings()
    lora: LoraSettings | None = LoraSettings()

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.crf_order == 1:
            raise ValueError("`crf_order` is 2 or more, or 0 for plain CTC")
        if self.layers is not None and (not self.layers or self.objective == "attention"):
            raise ValueError("`layers` lists one or more layers, and only for the ctc objective")
        if self.ctc_weight and self.objective == "ctc":
            raise ValueError("`ctc_weight` is for the attention objective; remove it")
        return self
