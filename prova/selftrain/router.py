"""The router: from the teachers' disagreement to what should happen to an utterance."""

from typing import Literal, get_args

import numpy as np
from pydantic import Field

from prova.confidence.calibrators import boost, booster
from prova.settings import Settings

Outcome = Literal["train_high_confidence", "route_to_human", "hold_in_reserve", "discard"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
TRAIN, HUMAN, RESERVE, DISCARD = OUTCOMES


class RouteSettings(Settings):
    # The word error rates that define the outcomes on transcribed speech.
    train_wer: float = Field(default=0.10, ge=0)  # of the consensus
    human_wer: float = Field(default=0.30, ge=0)  # of the best teacher on that utterance
    reserve_wer: float = Field(default=0.60, ge=0)
    discard_above: float = Field(default=0.8, ge=0, le=1)  # a discard is final, so it must be at least this probable

    def target(self, consensus_wer: float, best_teacher_wer: float) -> Outcome:
        if consensus_wer <= self.train_wer:
            return TRAIN
        if best_teacher_wer <= self.human_wer:
            return HUMAN
        return RESERVE if best_teacher_wer <= self.reserve_wer else DISCARD


class Router(Settings):
    trees: str
    discard_above: float

    @classmethod
    def fit(cls, features: np.ndarray, targets: np.ndarray, settings: RouteSettings) -> "Router":
        """Fit the router. `targets` index `OUTCOMES`."""
        options = {"objective": "multiclass", "num_class": len(OUTCOMES), "lambda_l2": 5.0, "min_data_in_bin": 1}
        trees = boost(features, targets, options | {"min_data_in_leaf": int(np.clip(len(targets) // 10, 2, 50))}, 60)
        return cls(trees=trees, discard_above=settings.discard_above)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(booster(self.trees).predict(features, num_threads=1))

    def decide(self, probabilities: np.ndarray, empty: bool) -> Outcome:
        if empty or probabilities[-1] >= self.discard_above:
            return DISCARD
        return OUTCOMES[int(np.argmax([*probabilities[:2], probabilities[2:].sum()]))]
