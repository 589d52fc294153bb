"""What a second model adds to `model.json`."""

from pydantic import NonNegativeFloat

from prova.lm.identifier import Identifier
from prova.models.settings import Pretrained
from prova.settings import Settings, optional


class RescoringWeights(Settings):
    """What the second model's opinion counts for, beside the first model's scores."""

    letters: NonNegativeFloat = 0.0  # for each letter of a word that it did not write
    word: NonNegativeFloat = 0.0  # for a root that it wrote as a word


class SecondModel(Settings):
    """An acoustic model for the embedded language."""

    acoustic: Pretrained
    rivalry: RescoringWeights = RescoringWeights()
    identifier: Identifier | None = None  # labels switches, if the first model cannot


class SavedFields(Settings):
    second: SecondModel | None = optional(None)
