"""What the latents add to the config and to training examples."""

from dataclasses import dataclass
from typing import Self

from pydantic import Field, model_validator

from prova.settings import Settings, optional
from prova.text.tags import Kind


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


class ModelFields(Settings):
    latents: LatentSettings | None = optional(None)

    @model_validator(mode="after")
    def _has_ctc_head(self) -> Self:
        if self.latents and dict(self)["objective"] != "ctc":
            raise ValueError("`latents` need the ctc objective")
        return self


def latents_of(model: Settings) -> LatentSettings | None:
    """Return `model.latents`, or None for a pretrained checkpoint."""
    return model.latents if isinstance(model, ModelFields) else None


@dataclass(frozen=True)
class LatentLabels:
    """What is known of an utterance. Dialects and registers go by their numbers."""

    dialect: int | None = None
    register: int | None = None
    kinds: tuple[Kind, ...] | None = None  # one a word


@dataclass(frozen=True)
class ExampleFields:
    labels: LatentLabels = LatentLabels()
