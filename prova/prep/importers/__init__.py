"""Readers of corpus layouts. Each lists items; `prova.prep.prepare` checks them and makes the cuts."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prova.prep.importers.packed import Packed

Audio = Path | str | Packed  # a string is a shell command that writes the audio
OVERRUN = 0.5  # seconds by which a segment may pass its recording's end, and be trimmed


@dataclass(slots=True)
class Item:
    where: str  # the file and line that named it, for messages
    id: str
    recording: str
    audio: Audio
    text: str | None = None
    speaker: str | None = None
    start: float = 0.0
    end: float | None = None
    channels: tuple[int, ...] | None = None  # by default, all
    split: str = ""
    custom: dict[str, Any] = field(default_factory=dict)
    likely_speaker: str = ""  # from a tier's name, for when nothing else names the speaker


def as_id(name: str) -> str:
    """A name with no white space, as Kaldi's files need."""
    return re.sub(r"\s+", "_", unicodedata.normalize("NFC", name).strip())


def path_id(path: Path) -> str:
    return as_id("-".join(part for part in path.with_suffix("").parts if part not in (path.anchor, "..")))


def locate(name: str, *folders: Path) -> Path:
    """The first of the places where a listed file may be; failing that, the first place, for the message."""
    spellings = (name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD")), name.replace("\\", "/"))
    places = [folder / spelling for folder in folders for spelling in spellings]
    return next((place for place in places if place.is_file()), places[0]).absolute()
