"""A score divided by speaker, by length, or by a field of the manifest."""

from collections import defaultdict
from collections.abc import Sequence

from prova.corpus.data import Dataset, Utterance
from prova.errors import InputError
from prova.scoring.score import Score

MOST_VALUES = 12  # a field with more is not offered unasked
LENGTHS = ((3, "under 3 s"), (6, "3 to 6 s"), (12, "6 to 12 s"), (float("inf"), "12 s or more"))


def value_of(utterance: Utterance, field: str) -> str | None:
    if field == "speaker":
        return None if utterance.speaker == utterance.id else utterance.speaker
    if field == "length":
        return next(name for limit, name in LENGTHS if utterance.clip.duration < limit)
    value = (utterance.provenance | utterance.custom).get(field)
    return str(value) if isinstance(value, str | int) else None


def fields_of(data: Dataset, asked: Sequence[str] = ()) -> list[str]:
    """Those asked for, and those that put the utterances into a few groups."""
    names = dict.fromkeys(["speaker", "length", "source", *(key for u in data.utterances for key in u.custom), *asked])
    values = {name: {value_of(utterance, name) for utterance in data.utterances} - {None} for name in names}
    if lacking := [name for name in asked if not values[name]]:
        known = ", ".join(name for name in names if values[name])
        raise InputError(f"{data.path} has no field '{lacking[0]}'; choose from: {known}")
    return [name for name in names if name in asked or 1 < len(values[name]) <= MOST_VALUES]


def strata(score: Score, data: Dataset, field: str) -> dict[str, Score]:
    groups = defaultdict(list)
    for utterance in sorted(
        data.utterances, key=lambda u: u.clip.duration if field == "length" else value_of(u, field) or ""
    ):
        if utterance.id in score.references:
            groups[value_of(utterance, field) or "not stated"].append(utterance.id)
    return {
        value: Score({key: score.references[key] for key in keys}, {key: score.hypotheses[key] for key in keys}, {})
        for value, keys in groups.items()
    }
