"""How speakers, licences and tiers pass between the items of a field folder."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from prova.corpus.licences import RESTRICTED, checked_tier
from prova.corpus.speakers import speaker_key
from prova.io.skipped import report_skipped
from prova.io.tables import NoHeaderError, read_rows
from prova.prep.importers import Item, as_id
from prova.prep.importers.table import COLUMNS, TERMS

PEOPLE = {"speaker": (*COLUMNS["speaker"], "name"), **{name: (name,) for name in TERMS}}


def is_whole(item: Item) -> bool:
    return not item.start and item.end is None


def is_description(item: Item) -> bool:
    """Whether it is a row that names a recording and gives no text, and so describes all that is in it."""
    return is_whole(item) and item.text is None


def described(item: Item, descriptions: Sequence[Item]) -> Item:
    """The item, with the speaker and fields that it lacks taken from `descriptions`. Tier D outranks its own tier."""
    for about in descriptions:
        custom = {key: value for key, value in about.custom.items() if key != "tier"} | item.custom
        item = replace(item, speaker=item.speaker or about.speaker, custom=custom | _restriction([about]))
    return item


def terms_of_the_rest(items: Sequence[Item]) -> dict[str, Any]:
    """The untranscribed rest of a recording has the terms of its transcribed parts."""
    terms = {key: value for item in items for key, value in item.custom.items() if key in TERMS and key != "tier"}
    return terms | _restriction(items)


def read_speakers_terms(table: Path) -> list[Item]:
    """The rows of a table that gives the terms of speakers, not of files."""
    rows = list(read_rows(table, PEOPLE, ["speaker"]))
    if not rows or rows[0][1].keys().isdisjoint(TERMS) or not rows[0][1].keys().isdisjoint(COLUMNS["sentence"]):
        raise NoHeaderError(f"{table} gives no terms of speakers; add a column called tier or licence")
    return [
        Item(where, "", "", table, None, as_id(row["speaker"]), custom={key: row[key] for key in TERMS if row.get(key)})
        for where, row in rows
    ]


def with_speakers_terms(items: Sequence[Item], people: Sequence[Item]) -> list[Item]:
    """A speaker's terms cover their utterances, and what has no named speaker in the recordings that they are in."""
    rows, present = defaultdict(list), defaultdict(set)
    for person in people:
        rows[speaker_key(person.speaker or "")].append(replace(person, speaker=None))
    voices = [speaker_key(item.speaker or item.likely_speaker) for item in items]
    for item, voice in zip(items, voices, strict=True):
        present[item.custom.get("same_recording", item.recording)].add(voice)
    absent = rows.keys() - set(voices)
    named = (f"{p.speaker} ({p.where})" for p in people if speaker_key(p.speaker or "") in absent and p.custom)
    report_skipped("speakers' terms that match no speech", named, "write each name as the transcripts do")
    result = []
    for item, voice in zip(items, voices, strict=True):
        everyone = present[item.custom.get("same_recording", item.recording)]
        speaking = [voice] if voice and not is_description(item) else sorted(everyone - {""})
        result.append(described(item, [row for one in speaking for row in rows[one]]))
    return result


def restrict_overlaps(items: Sequence[Item], copies: Sequence[Sequence[Path]]) -> list[Item]:
    """Give tier D to whatever overlaps speech of that tier, in the same file or in a copy of it.

    Other media of one recording need not be in step, so there all of it is.
    """
    originals: dict[object, Path] = {file: some[0] for some in copies for file in some}
    spans, recordings = defaultdict(list), defaultdict(set)
    for item in filter(lambda item: _restriction([item]), items):
        recordings[item.custom.get("same_recording")].add(item.audio)
        # The rest of a recording has the tier of its parts, and leaves the others as they are.
        if not is_description(item):
            spans[originals.get(item.audio, item.audio)].append((item.start, item.end or math.inf))
    wholly = {item.audio for item in items} - {item.audio for item in items if not _restriction([item])}
    for audio in wholly:
        spans[originals.get(audio, audio)].append((0.0, math.inf))

    def is_touched(item: Item) -> bool:
        own = spans[originals.get(item.audio, item.audio)]
        elsewhere = "same_recording" in item.custom and recordings[item.custom["same_recording"]] - {item.audio}
        overlaps = (min(end, item.end or math.inf) - max(start, item.start) for start, end in own)
        return bool(elsewhere) or any(seconds > 0.05 for seconds in overlaps)

    return [replace(item, custom=item.custom | {"tier": RESTRICTED}) if is_touched(item) else item for item in items]


def _restriction(items: Sequence[Item]) -> dict[str, str]:
    tiers = {checked_tier(item.custom["tier"], item.where) for item in items if item.custom.get("tier")}
    return {"tier": RESTRICTED} if RESTRICTED in tiers else {}
