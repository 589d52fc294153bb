"""Dividing transcribed speech into folds, for cross-validation."""

from collections.abc import Collection
from dataclasses import replace
from operator import attrgetter

from prova.corpus.data import Dataset, Utterance, seconds_of
from prova.errors import InputError
from prova.grouping import grouped

FEWEST_EACH = 2  # utterances in a fold
UNEVEN = 1.5  # a fold may last this many times its share


def folds_of(data: Dataset, count: int) -> list[Dataset]:
    """The utterances that have words, in `count` parts of about equal length.

    Parts are whole speakers where that comes out even enough, so that they measure a new voice. Failing that they are
    whole recordings, and failing that stretches of them. Neighbours stay together, as they tend to share a topic.
    """
    utterances = sorted((u for u in data if u.text), key=lambda u: (u.recording, u.clip.start, u.id))
    if len(utterances) < FEWEST_EACH * count:
        raise InputError(
            f"{data.path} has {len(utterances)} transcribed utterances, too few for {count} folds; transcribe more"
        )
    limit = UNEVEN * seconds_of(utterances) / count
    named = all(u.speaker != u.id for u in utterances)
    choices = [_dealt(grouped(utterances, lambda u: u.speaker).values(), count)] if named else []
    choices += [_sliced(grouped(utterances, attrgetter(key)).values(), count) for key in ("recording", "id")]
    even = (parts for parts in choices if all(len(part) >= FEWEST_EACH and seconds_of(part) <= limit for part in parts))
    parts = next(even, None) or [utterances[n::count] for n in range(count)]
    return [replace(data, utterances=part) for part in parts]


def _dealt(groups: Collection[list[Utterance]], count: int) -> list[list[Utterance]]:
    """Each group, longest first, goes to the part that is shortest so far."""
    parts: list[list[Utterance]] = [[] for _ in range(count)]
    lengths = [0.0] * count
    for group in sorted(groups, key=seconds_of, reverse=True):
        shortest = lengths.index(min(lengths))
        parts[shortest] += group
        lengths[shortest] += seconds_of(group)
    return parts


def _sliced(groups: Collection[list[Utterance]], count: int) -> list[list[Utterance]]:
    """Each group, in order, goes to the part in which its middle falls."""
    parts: list[list[Utterance]] = [[] for _ in range(count)]
    total, before = sum(map(seconds_of, groups)), 0.0
    for group in groups:
        parts[int(count * (before + seconds_of(group) / 2) / total)] += group
        before += seconds_of(group)
    return parts
