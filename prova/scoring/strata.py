"""A score divided by speaker, by length, by share of embedded words, or by a field of the manifest."""

from collections.abc import Mapping, Sequence
from typing import Any

from prova.corpus.data import Dataset, Utterance
from prova.errors import InputError
from prova.grouping import grouped
from prova.io.markdown import cell, ranged
from prova.scoring.score import Score
from prova.scoring.statistics import Resample, interval, pier_interval
from prova.text.tags import tokens_of

MOST_VALUES = 12  # a field with more is not offered unasked
LENGTHS = ((3, "under 3 s"), (6, "3 to 6 s"), (12, "6 to 12 s"), (float("inf"), "12 s or more"))
UNSTATED = "not stated"
EMBEDDED = "embedded"  # the share of a reference's words that are tagged
SHARES = ((0.0, "0%"), (0.1, "1-10%"), (0.25, "10-25%"), (1.0, "over 25%"))


def value_of(utterance: Utterance, field: str) -> str | None:
    if field == "speaker":
        return None if utterance.speaker == utterance.id else utterance.speaker
    if field == "length":
        return next(name for limit, name in LENGTHS if utterance.clip.duration < limit)
    if field == EMBEDDED and (marked := utterance.marked):
        tokens = tokens_of(marked)
        return next(name for limit, name in SHARES if sum(bool(t.kind) for t in tokens) <= limit * len(tokens))
    value = (utterance.provenance | utterance.custom).get(field)
    return str(value) if isinstance(value, str | int) else None


def fields_of(data: Dataset, asked: Sequence[str] = ()) -> list[str]:
    """The fields that were asked for, and those that put the utterances into a few groups."""
    names = dict.fromkeys(
        ["speaker", "length", EMBEDDED, "source", *(key for u in data.utterances for key in u.custom), *asked]
    )
    values = {name: {value_of(utterance, name) for utterance in data.utterances} - {None} for name in names}
    if lacking := [name for name in asked if not values[name]]:
        known = ", ".join(name for name in names if values[name])
        raise InputError(f"{data.path} has no field '{lacking[0]}'; choose from: {known}")
    return [name for name in names if name in asked or 1 < len(values[name]) <= MOST_VALUES]


def strata(score: Score, data: Dataset, field: str) -> dict[str, Score]:
    groups = grouped((u for u in data if u.id in score.references), lambda u: value_of(u, field) or UNSTATED)
    order = [name for _, name in (*LENGTHS, *SHARES)]
    values = sorted(groups, key=lambda value: (order.index(value) if value in order else len(order), value))
    return {value: score.of([u.id for u in groups[value]]) for value in values}


def strata_records(score: Score, data: Dataset, fields: Sequence[str], by: Resample) -> list[dict[str, Any]]:
    """The whole set, then each stratum. One with a single speaker has its utterances resampled instead."""
    fields_of(data, fields)
    groups = [("all", "", score), *((field, *pair) for field in fields for pair in strata(score, data, field).items())]
    seconds, records = {utterance.id: utterance.clip.duration for utterance in data}, []
    for field, value, own in groups:
        how: Resample = by if len(own.by_speaker) > 1 else "utterance"
        sizes = {
            "utterances": len(own.words),
            "words": own.wer.length,
            "minutes": sum(seconds.get(key, 0) for key in own.words) / 60,
        }
        rates: dict[str, Any] = {
            "wer": own.wer.rate,
            "interval": interval(own, how) if own.wer.length else None,
            "cer": own.cer.rate,
        }
        if score.interest is not None:
            rates |= {
                "pier": own.pier and own.pier.rate,
                "pier_interval": pier_interval(own, how) if own.interest else None,
            }
        records.append({"set": str(data.path), "field": field, "value": value, **sizes, **rates})
    return records


def strata_rows(records: Sequence[Mapping[str, Any]]) -> tuple[list[str], list[list[object]]]:
    """A table's header and rows."""
    pier = any("pier" in record for record in records)
    rows = []
    for one in records:
        rates = [
            ranged(one[rate], *one[spread]) if one.get(spread) else None
            for rate, spread in (("wer", "interval"), ("pier", "pier_interval"))
        ]
        sizes = one["utterances"], one["words"], cell(one["minutes"], 1)
        rows.append([one["set"], one["field"], one["value"], *sizes, rates[0], one["cer"], *rates[1:] * pier])
    return ["set", "by", "stratum", "utterances", "words", "minutes", "WER", "CER", *["PIER"] * pier], rows
