"""How self-training runs."""

from typing import Literal

from pydantic import Field, NonNegativeFloat

from prova.settings import Settings


class OutcomeWeights(Settings):
    """What an utterance counts for in training, by its outcome. Discards are never trained on."""

    train_high_confidence: NonNegativeFloat = 1.0
    route_to_human: NonNegativeFloat = 1.0
    hold_in_reserve: NonNegativeFloat = 0.7


class EmSettings(Settings):
    # The two baselines: `own` is the student's best hypothesis, unfiltered; `oracle` is the pool's transcripts.
    labels: Literal["teachers", "own", "oracle"] = "teachers"
    rounds: int = Field(default=4, ge=1, le=20)
    min_rounds: int = Field(default=3, ge=1)  # before either stopping rule applies
    epochs: int = Field(default=2, ge=1)  # a round
    gold_epochs: int = Field(default=4, ge=0)  # then these on the transcribed speech alone,
    gold_rate: float = Field(default=0.25, gt=0)  # at this share of the learning rates
    masking: float = Field(default=0.8, ge=0, le=1)  # as a share of the seed's, since the student has more speech
    gold_share: float = Field(default=0.15, ge=0, le=0.9)  # transcribed speech is repeated up to this share of an epoch
    rescore: bool = True  # whether the teachers score the student's and each other's hypotheses
    hypotheses: int = Field(default=16, ge=1, le=1000)
    weights: OutcomeWeights = OutcomeWeights()
    max_doubt: float = Field(default=0.7, ge=0, le=1)  # an utterance with a larger share of doubtful words is unused

    c1: bool = True
    precision: float = Field(default=0.85, ge=0, le=1)
    c2: bool = True
    max_drift: float = Field(default=1.0, gt=0)  # nats an utterance
    min_step: float = Field(default=0.05, ge=0, le=1)  # a smaller step means that the drift bound has saturated
    c3: bool = True
    min_teachers: int = Field(default=1, ge=1)
    c4: bool = True
    percentile: float = Field(default=0.5, ge=0, le=100)
