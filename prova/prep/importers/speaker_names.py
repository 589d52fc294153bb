"""Taking each recording's speaker from the name of its file or folder."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from prova.errors import InputError
from prova.io.progress import say
from prova.prep.importers import Audio, Item, as_id
from prova.prep.importers.links import session_of

SPEAKER, SHOWN = "{speaker}", 10


def with_named_speakers(items: Sequence[Item], rule: str | None) -> list[Item]:
    """The items, with a speaker by `rule` for each recording in which nobody is named yet.

    The rule is `folder`, `file`, or a pattern for the end of the path, with `{speaker}` and any number of `*`.
    """
    if not rule:
        return list(items)
    if rule not in ("folder", "file") and rule.count(SPEAKER) != 1:
        raise InputError(f"--speaker-from is '{rule}'; write folder, file, or a pattern such as '*_{SPEAKER}_*'")
    named = {_recording(item) for item in items if item.speaker or item.likely_speaker}
    files: set[Audio] = {item.audio for item in items if _recording(item) not in named and isinstance(item.audio, Path)}
    speakers = {file: as_id(_speaker(Path(str(file)), rule)) for file in files}
    unnamed, counts = (
        sorted(str(file) for file in files if not speakers[file]),
        Counter(filter(None, speakers.values())),
    )
    if unnamed and not counts:
        raise InputError(f"--speaker-from '{rule}' finds no speaker in {unnamed[0]}, or in any other; correct it")
    shown = ", ".join(f"{name} ({count})" for name, count in sorted(counts.items())[:SHOWN])
    if counts:
        say(f"{len(counts)} speakers, with their recordings: {shown}" + ", ..." * (len(counts) > SHOWN))
    if unnamed:
        say(f"--speaker-from '{rule}' finds no speaker in {len(unnamed)} recordings (first: {unnamed[0]})")
    return [replace(item, speaker=name) if (name := speakers.get(item.audio)) else item for item in items]


def _recording(item: Item) -> str:
    return str(item.custom.get("same_recording", item.recording))


def _speaker(file: Path, rule: str) -> str:
    if rule == "folder":  # the nearest that does not sort files by kind, as `wav` does
        return next((name for name in reversed(file.parent.parts[1:]) if session_of(Path(name, file.name))), "")
    if rule == "file":  # its name up to the first separator, or else without the number at its end
        first, *rest = re.split(r"[\s_.-]+", file.stem)
        return first if rest else first.rstrip("0123456789")
    pattern = (
        re.escape(unicodedata.normalize("NFC", rule)).replace(r"\*", "[^/]*?").replace(re.escape(SPEAKER), "([^/]+?)")
    )
    paths = (unicodedata.normalize("NFC", path.as_posix()) for path in (file.with_suffix(""), file))
    return next((found[1] for path in paths if (found := re.search(f"/{pattern}$", path, re.IGNORECASE))), "")
