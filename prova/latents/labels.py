"""The labels that the manifest has for the latents."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from prova.corpus.data import Dataset, Utterance
from prova.errors import InputError
from prova.latents.settings import LatentLabels, LatentSettings, latents_of
from prova.models.settings import ModelSettings
from prova.scoring.strata import value_of
from prova.training.hooks import Source, TrainingHooks

MOST_VALUES = 32


def found_in(settings: LatentSettings | None, sets: Sequence[Dataset]) -> LatentSettings | None:
    """The settings with the values that the transcribed speech has. None if it has no labels at all."""
    if settings is None:
        return None
    utterances, found = [u for data in sets for u in data if u.text], {}
    for name, field in (("dialects", settings.dialect_field), ("registers", settings.register_field)):
        values = sorted({value for u in utterances if (value := _value(u, field))})
        if len(values) > MOST_VALUES:
            raise InputError(
                f"{sets[0].path}: '{field}' has {len(values)} values; group them into {MOST_VALUES} or fewer"
            )
        found[name] = tuple(values) if len(values) > 1 else ()
    switches = settings.switches and any(kind for u in utterances for _, kind in u.marked or ())
    return settings.model_copy(update=found | {"switches": switches}) if switches or any(found.values()) else None


def _value(utterance: Utterance, field: str) -> str:
    return (value_of(utterance, field) or "").strip().lower()


def labels_of(utterance: Utterance, settings: LatentSettings) -> LatentLabels:
    pairs = ((settings.dialects, settings.dialect_field), (settings.registers, settings.register_field))
    dialect, register = (names.index(v) if (v := _value(utterance, field)) in names else None for names, field in pairs)
    marked = utterance.marked if settings.switches else None
    return LatentLabels(dialect, register, tuple(kind for _, kind in marked) if marked else None)


class LatentTraining(TrainingHooks):
    def resolve(self, model: ModelSettings, sets: Sequence[Dataset], start: Any) -> ModelSettings:
        return model.model_copy(update={"latents": latents_of(start) if start else found_in(latents_of(model), sets)})

    def annotate(self, examples: list[Any], source: Source) -> list[Any]:
        if not (settings := latents_of(source.model)):
            return examples
        labels = [labels_of(utterance, settings) for utterance in source.data]
        if source.confidences is not None:  # a pool may say whose dialect it is in, though not where it switches
            labels = [replace(own, kinds=None) for own in labels]
        return [replace(example, labels=own) for example, own in zip(examples, labels, strict=True)]

    def identity(self, example: Any) -> Sequence[Any]:
        return [example.labels != LatentLabels() and example.labels]
