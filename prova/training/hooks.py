"""The hooks by which a method changes what the one training loop learns from, and its loss."""

import random
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from torch import Tensor

from prova.corpus.data import Dataset
from prova.models.settings import ModelSettings
from prova.models.whisper import WhisperTokens
from prova.plugins import plugins
from prova.training.examples import Example, Sample, gold_examples
from prova.training.settings import TrainSettings


class Source(NamedTuple):
    """What some examples were made from, and what they are to train."""

    data: Dataset  # one utterance an example, in one language
    model: ModelSettings
    settings: TrainSettings
    confidences: Sequence[float | None] | None = None  # of pseudo-labels; None for transcripts


class Scores(NamedTuple):
    """A model's scores for one sample."""

    losses: Tensor  # the reference's: one a token, or for CTC just one
    totals: Tensor  # the log-probabilities of the reference, and then of the competitors that these hooks drew
    lengths: Tensor  # of the same texts, in tokens
    tokens: WhisperTokens | None


class TrainingHooks:
    """Each hook does nothing unless it is overridden. Those that take `Any` see the fields that methods have added."""

    def resolve(self, model: ModelSettings, sets: Sequence[Dataset], start: Any) -> ModelSettings:
        """Complete the model's settings from the data, or from the settings of the model to `start` from, if any."""
        return model

    def annotate(self, examples: list[Any], source: Source) -> list[Any]:
        """Fill in the examples' fields."""
        return examples

    def identity(self, example: Any) -> Sequence[Any]:
        """Return the fields that `annotate` filled in, so that a change to them makes a model out of date."""
        return ()

    def pruned(self, example: Any, unfit: Callable[[str], object]) -> Any:
        """Drop the example's competitors that are `unfit` for its clip."""
        return example

    def admitted_share(self, done: float, settings: Any) -> float:
        """Return the share of the examples, by `rank`, that may be drawn when `done` of the run is behind."""
        return 1.0

    def competitors(self, example: Any, settings: Any, draw: random.Random) -> tuple[str, ...]:
        """Choose the texts to score beside the reference."""
        return ()

    def loss(self, loss: Tensor, sample: Sample, scores: Scores, settings: Any) -> Tensor:
        """Change a sample's loss, which is a sum over its tokens."""
        return loss


@cache
def hooks() -> list[TrainingHooks]:
    return [kind() for kind in plugins("training")]


def annotated(examples: list[Example], source: Source) -> list[Example]:
    """Add to the examples what each method needs."""
    for hook in hooks():
        examples = hook.annotate(examples, source)
    return examples


def training_examples(data: Dataset, model: ModelSettings, settings: TrainSettings) -> list[Example]:
    """Make the examples of one language's transcribed speech."""
    transcribed = Dataset(data.path, data.profile, [utterance for utterance in data if utterance.text])
    return annotated(gold_examples(data, settings.speeds), Source(transcribed, model, settings))


def annotations(examples: Sequence[Example]) -> list[Any]:
    """List what the examples have besides their speech and texts, for telling one run's inputs from another's."""
    rows = ((e.id, *(value for hook in hooks() for value in hook.identity(e))) for e in examples)
    return [row for row in rows if any(row[1:])]
