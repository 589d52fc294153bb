"""What a model is made of."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from prova.settings import Settings, as_stored, newer, optional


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


class ToneSettings(Settings):
    adapters: bool = False  # gated by the utterance's five tonal features
    constant_gate: bool = False  # a control: the same adapters, with gates that are not told the features
    frames: bool = False  # the pitch contour, frame by frame

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.constant_gate and not self.adapters:
            raise ValueError("`constant_gate` needs `adapters: true`")
        return self


class LatentSettings(Settings):
    """Each latent is learnt only if the transcribed speech has labels for it."""

    dialect_field: str = "dialect"  # of the manifest
    register_field: str = "register"
    switches: bool = True
    passes: int = Field(default=2, ge=1, le=10)
    lm_weight: float = Field(default=0.5, ge=0)  # of each dialect's and register's own words
    sound_weight: float = Field(default=1.0, ge=0)  # of the switch labeller, beside a word's spelling
    dialects: tuple[str, ...] = ()  # these two are filled in when a model is made
    registers: tuple[str, ...] = ()


class ModelSettings(Settings):
    backbone: str = "facebook/w2v-bert-2.0"
    revision: str | None = None  # filled in when a model is made
    objective: Literal["ctc", "attention"] = "ctc"
    layers: tuple[NonNegativeInt, ...] | None = None  # whose outputs the head reads; higher layers are dropped
    cut: NonNegativeInt | None = None  # how many layers are frozen; those above get LoRA
    cache: bool = True  # whether the frozen layers' output is stored
    padded: bool | None = None  # whether Whisper hears 30 s whatever the clip's length
    language: str | None = None  # MMS's adapter, or Whisper's language token
    ctc_weight: float = Field(default=0.0, ge=0, lt=1)  # of a joint CTC loss beside the attention decoder's
    crf_order: int = newer(3, 0, ge=0, le=6)  # of the n-gram that a CTC head is normalised against; 0 for plain CTC
    head: HeadSettings = HeadSettings()
    lora: LoraSettings | None = LoraSettings()
    tone: ToneSettings = optional(ToneSettings())
    latents: LatentSettings | None = optional(None)

    @classmethod
    def stored(cls, values: dict[str, Any]) -> dict[str, Any]:
        """The values of a saved model, with those that it leaves unsaid."""
        lora = {"lora": as_stored(LoraSettings, values["lora"])} if isinstance(values.get("lora"), dict) else {}
        return as_stored(cls, values) | lora

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.crf_order == 1:
            raise ValueError("`crf_order` is 2 or more, or 0 for plain CTC")
        if self.layers is not None and (not self.layers or self.objective == "attention"):
            raise ValueError("`layers` lists one or more layers, and only for the ctc objective")
        if self.latents and self.objective != "ctc":
            raise ValueError("`latents` need the ctc objective")
        if self.ctc_weight and self.objective == "ctc":
            raise ValueError("`ctc_weight` is for the attention objective; remove it")
        return self
