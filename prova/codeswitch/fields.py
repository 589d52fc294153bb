"""What the code-switching losses add to the config and to training examples."""

from dataclasses import dataclass

from pydantic import Field

from prova.settings import Settings


class LossFields(Settings):
    interest_weight: float = Field(default=1.0, gt=0)  # of the tokens at points of interest
    radius: int = Field(default=1, ge=0, le=10)  # words on each side of an embedded one that are of interest too
    contrast: float = Field(default=0.0, ge=0)  # the weight of InfoNCE against near-misses
    sharpness: float = Field(default=1.0, gt=0)
    negatives: int = Field(default=5, ge=1, le=100)
    summed: bool = False  # whether a text's score there is the sum over its tokens, not their mean
    mwer: float = Field(default=0.0, ge=0)  # the weight of the expected word errors over the n-best list


@dataclass(frozen=True)
class NearMiss:
    text: str
    kind: str  # of its point of interest and its edit; a sample's negatives are spread over these


@dataclass(frozen=True)
class ExampleFields:
    interest: tuple[tuple[int, int], ...] = ()  # the characters at the points of interest of a lone text
    near_misses: tuple[NearMiss, ...] = ()
    listed: tuple[str, ...] = ()  # a model's n-best list, for MWER
