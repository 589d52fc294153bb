"""The labels that the manifest has for the latents."""

from collections.abc import Sequence
from dataclasses import replace

from prova.corpus.data import Dataset, Utterance
from prova.errors import InputError
from prova.latents.varieties import LatentLabels
from prova.models.settings import LatentSettings
from prova.scoring.strata import value_of
from prova.training.examples import Example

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


def labelled(examples: list[Example], data: Dataset, settings: LatentSettings | None) -> list[Example]:
    """`data`'s gold examples, with their labels."""
    if settings is None:
        return examples
    return [
        replace(e, labels=labels_of(u, settings)) for e, u in zip(examples, (u for u in data if u.text), strict=True)
    ]
