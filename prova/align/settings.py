"""How `prova prep field` gets a model to align with."""

from pydantic import Field

from prova.settings import Settings


class AlignSettings(Settings):
    model: str | None = None  # to start from; by default one trained on the timed transcripts, or else `stock`
    stock: str = "facebook/wav2vec2-base-960h"
    timed_minutes: float = Field(default=5, gt=0)  # of timed transcripts that are enough to start from
    rounds: int = Field(default=1, ge=0, le=10)  # of training on the stretches and aligning again
    minutes: float = Field(default=30, gt=0)  # of speech that each model is trained on, at most
    epochs: int = Field(default=6, ge=1)
