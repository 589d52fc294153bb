"""Lhotse manifests: cuts, or recordings with or without supervisions."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from lhotse import Recording, SupervisionSegment
from lhotse.cut.set import deserialize_cut

from prova.errors import InputError, first_line
from prova.io.files import json_rows
from prova.io.skipped import report_skipped
from prova.prep.importers import Item, as_id, locate

NAME = re.compile(r"(?:.*[_-])?(cuts|recordings)(?:[_-](.+?))?\.jsonl(?:\.gz)?")


def read_manifests(source: Path) -> list[Item]:
    """A manifest, or a folder of them, named as icefall does: `<corpus>_cuts_<split>.jsonl.gz`."""
    if not source.is_dir():
        return _read(source, "")
    found = [(match, path) for path in sorted(source.iterdir()) if (match := NAME.fullmatch(path.name))]
    chosen = [(match, path) for match, path in found if match[1] == "cuts"] or found
    if not chosen:
        raise InputError(f"{source} has no cuts.jsonl.gz or recordings.jsonl.gz; name a Lhotse manifest or its folder")
    return [item for match, path in chosen for item in _read(path, (match[2] or "") if len(chosen) > 1 else "")]


def _read(path: Path, split: str) -> list[Item]:
    try:
        return _items(path, split)
    except (TypeError, AttributeError, ValueError, LookupError, OverflowError) as error:  # Lhotse checks no types
        raise InputError(
            f"{path}: a field holds the wrong kind of value ({first_line(error)}); check the manifest"
        ) from None


def _items(path: Path, split: str) -> list[Item]:
    items: dict[tuple[str, str, int], Item] = {}
    match = NAME.fullmatch(path.name)
    for where, recording, offset, segment in (_recordings if match and match[1] == "recordings" else _cuts)(path):
        channels = segment.channel if isinstance(segment.channel, list) else [segment.channel]
        source = next((s for s in recording.sources if set(channels) <= set(s.channels)), None)
        transforms = {step["name"] for step in recording.to_dict().get("transforms") or ()} - {"Resample"}
        if source is None or source.type not in ("file", "command") or transforms:
            raise InputError(
                f"{where}: the audio of '{segment.id}' is not in one plain file; save it with Lhotse first"
            )
        start = offset + segment.start
        # Cuts that keep overlapping speech list a supervision once for each cut that it touches.
        items[segment.id, recording.id, round(start * 1000)] = Item(
            where,
            as_id(segment.id),
            as_id(recording.id),
            source.source if source.type == "command" else locate(source.source, Path(), path.parent),
            None if segment.text is None else str.strip(segment.text),
            as_id(str(segment.speaker or "")),
            start,
            start + segment.duration,
            tuple(map(source.channels.index, channels)),
            split,
            dict(segment.to_dict().get("custom") or {}),
        )
    return list(items.values())


def _records(path: Path, parse: Callable[[dict[str, Any]], Any], kind: str) -> Iterator[tuple[str, Any]]:
    return json_rows(path, parse, f"not a Lhotse {kind} ({{reason}}); check the manifest")


def _cuts(path: Path) -> Iterator[tuple[str, Recording, float, SupervisionSegment]]:
    for where, cut in _records(path, deserialize_cut, "cut"):
        if getattr(cut, "recording", None) is None:
            raise InputError(
                f"{where}: cut '{cut.id}' is mixed, padded or has no recording; save its audio with Lhotse first"
            )
        for segment in cut.supervisions or [SupervisionSegment(cut.id, cut.recording.id, 0, cut.duration, cut.channel)]:
            yield where, cut.recording, cut.start, segment


def _recordings(path: Path) -> Iterator[tuple[str, Recording, float, SupervisionSegment]]:
    recordings: dict[str, Recording] = {}
    beside = path.with_name("supervisions".join(path.name.rsplit("recordings", 1)))
    for where, recording in _records(path, Recording.from_dict, "recording"):
        if recordings.setdefault(recording.id, recording) is not recording:
            raise InputError(f"{where}: id '{recording.id}' appears twice; give each recording its own id")
        if not beside.is_file():
            channels = recording.sources[0].channels
            yield where, recording, 0.0, SupervisionSegment(recording.id, recording.id, 0, recording.duration, channels)
    unused = set(recordings) if beside.is_file() else set()
    for where, segment in _records(beside, SupervisionSegment.from_dict, "supervision") if beside.is_file() else ():
        if segment.recording_id not in recordings:
            raise InputError(f"{where}: recording '{segment.recording_id}' is not in {path}; add it there")
        unused.discard(segment.recording_id)
        yield where, recordings[segment.recording_id], 0.0, segment
    report_skipped("recordings with no supervision", sorted(unused), f"add one for each to {beside}")
