"""Conditioning modules, which change the encoder's output before the head or decoder reads it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from prova.corpus.data import Dataset
from prova.models.frozen import PerturbedClip
from prova.models.settings import ModelSettings
from prova.text.units import Units


@dataclass(frozen=True)
class Encoded:
    """A network's output for a batch."""

    valid: Tensor  # [batch, frames]
    top: Tensor  # [batch, frames, width], what the head or decoder reads
    ctc: Tensor | None  # [batch, frames, units] log-probabilities
    outputs: dict[type, Any]  # what each class of conditioner gave besides features, if anything


class Conditioner(ABC):
    """A conditioning module. It owns its layers, its inputs, its loss and the state that is saved with the model."""

    layers: dict[str, nn.Module]  # by the names that their weights are saved under; none if the settings leave it off
    wide_layers: tuple[str, ...] = ()  # those that learn at `train.lora_lr`, and not at `train.head_lr`

    @abstractmethod
    def __init__(self, settings: ModelSettings, width: int): ...

    @abstractmethod
    def fit(self, sets: Sequence[Dataset], examples: Sequence[Any]) -> None:
        """Estimate its state, before training, from each language's speech and from the training examples."""

    @abstractmethod
    def state(self, language: str) -> dict[str, Any]:
        """Return its fields of the ModelConfig for one language."""

    @abstractmethod
    def restore(self, config: Any) -> None:
        """Take its state from a saved ModelConfig."""

    def input(self, clip: PerturbedClip, language: str | None, frames: int) -> Any:
        """Compute what it needs of a clip, besides the encoder's output."""
        return None

    @abstractmethod
    def __call__(self, hidden: Tensor, valid: Tensor, inputs: list[Any], examples: Sequence[Any]) -> tuple[Tensor, Any]:
        """Return the changed [batch, frames, width] features, and any other output. Only training gives `examples`."""

    def loss(self, encoded: Encoded, samples: Sequence[Any], units: Units) -> Tensor | float:
        """Return what it adds to the training loss of each sample."""
        return 0.0
