"""Text files that have a recording's name: its transcript, or Audacity's labels."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from prova.errors import InputError
from prova.grouping import grouped
from prova.io.documents import read_docx
from prova.io.files import filled_lines, read_text
from prova.io.progress import say_once
from prova.io.skipped import report_skipped
from prova.prep.importers import Item
from prova.prep.importers.links import MEDIA_SUFFIXES, folded, session_of
from prova.prep.importers.table import TABLE_SUFFIXES
from prova.prep.importers.tiers import OTHER

SUFFIXES = (".txt", ".lab")  # a file that ends otherwise is a transcript only if it looks like one
NEVER = {
    *MEDIA_SUFFIXES,
    *TABLE_SUFFIXES,
    ".eaf",
    ".textgrid",
    ".md",
    ".log",
    ".info",
    ".meta",
    ".bak",
    ".lang",
    ".spk",
}
ENDING = re.compile(r"\.(?:trans(?:cript(?:ion)?)?\.txt|[^.]+)$")
# Markup, a program's data, settings, a checksum, and the times of words or phones.
NOT_SPEECH = re.compile(r"^(?:<(?!tag\s)|[{@#\\%*]|[\w ]{1,30}=|[\d.]+\s+[\d.]+\s)|[\da-fA-F]{32}|\d\.\d+\s+\d+\.\d+\s")
MOST_BYTES = 20_000_000
LABEL = re.compile(r"(\d{1,9}(?:[.,]\d+)?)\t(\d{1,9}(?:[.,]\d+)?)(?:\t(.*))?|(\d+\.\d+) +(\d+\.\d+)(?: +(.*))?")
# Subtitles, a time stamp before the words, HTK's labels, and times in cells of their own.
TIMED = re.compile(
    r"\d\s*-->\s*\d|^\W?\d+:\d\d:\d\d|^[\[(]\d+:\d\d|^\d+ \d{6,} "
    r'|(^|\t)[\d:.,]+\t[\d:.,]+(\t|$)|^"?\d+[.,][\dEe+-]+"?[\t;,]"?\d+[.,]\d'
)


class Sidecars:
    """The text files among some files, by the recording that each would belong to."""

    def __init__(self, files: Iterable[Path]):
        texts = [file for file in files if file.suffix and file.suffix.lower() not in NEVER]
        self._by_name = grouped(texts, lambda file: ENDING.sub("", folded(file.name)))
        self._found: dict[Path, Path | None] = {}
        self.read: set[Path] = set()

    def of(self, audio: Path) -> Path | None:
        """The transcript of `NAME.wav`: `NAME` or `NAME.wav` with any extension, beside it or else in its session."""
        if audio not in self._found:
            namesakes = [file for name in (audio.stem, audio.name) for file in self._by_name.get(folded(name), ())]
            beside = [file for file in namesakes if file.absolute().parent == audio.parent]
            apart = [file for file in namesakes if session_of(file.absolute()) == session_of(audio)]
            usual = (
                file for some in (beside, apart) for end in SUFFIXES for file in some if file.suffix.lower() == end
            )
            self._found[audio] = next(usual, None) or _only_transcript(apart)
        return self._found[audio]

    def items(self, whole: Item) -> list[Item]:
        """The whole recording, with its transcript if it has one, or else the segments that its labels mark."""
        if not (file := self.of(Path(str(whole.audio)))):
            return [whole]
        self.read.add(file)
        lines = _lines(file)
        if lines and LABEL.fullmatch(lines[0][1]):
            return _labelled(whole, lines) or [whole]
        if timed := [where for where, line in lines if TIMED.search(line)]:
            raise InputError(
                f"{timed[0]}: these times would be read as words; make the file a table with the columns "
                "file, start, end and text, or rename it if it is no transcript"
            )
        return [replace(whole, text=read_transcript(file) or None)]


def read_transcript(file: Path) -> str:
    """The text of a text file or Word document, with its line breaks."""
    return ("\n".join(read_docx(file).paragraphs) if file.suffix.lower() == ".docx" else read_text(file)).rstrip()


def _lines(file: Path) -> list[tuple[str, str]]:
    """The lines that are not blank, each after its place."""
    if file.suffix.lower() == ".docx":
        return [(str(file), line.strip()) for line in read_docx(file).paragraphs if line.strip()]
    return [(where, line.strip()) for where, line in filled_lines(file)]


def _only_transcript(files: Sequence[Path]) -> Path | None:
    """The one file that holds plain words or labels, and is not named as notes or a translation."""
    found = list(filter(_may_be_transcript, files))
    if len(found) > 1:
        endings = " and ".join(sorted({file.suffix.lower() for file in found}))
        say_once(f"{endings} files could each be a recording's transcript, so none is read; add .txt to the right ones")
    elif found:
        say_once(f"{found[0].suffix.lower()} files that have a recording's name are read as its transcript")
    return found[0] if len(found) == 1 else None


def _may_be_transcript(file: Path) -> bool:
    if not OTHER.fullmatch(file.suffix[1:]) and file.is_file() and file.stat().st_size < MOST_BYTES:
        with suppress(InputError):  # it is no text
            lines = [line for _, line in _lines(file)]
            plain = not any(TIMED.search(line) for line in lines) and not any(map(NOT_SPEECH.search, lines[:2]))
            return any(map(str.isalpha, "".join(lines))) and (plain or bool(LABEL.fullmatch(lines[0])))
    return False


def _labelled(whole: Item, lines: Sequence[tuple[str, str]]) -> list[Item]:
    items, points = [], []
    for where, line in lines:
        if line.startswith("\\\t"):  # the frequencies of the label above
            continue
        if not (match := LABEL.fullmatch(line)):
            raise InputError(f"{where}: a label is a start, an end and its text, between tabs; correct the line")
        cells = match.groups()[:3] if match[1] else match.groups()[3:]
        start, end = (float(cell.replace(",", ".")) for cell in cells[:2])
        if start == end:
            points.append(where)
        else:
            key = f"{whole.id}-{round(1000 * start):08d}"
            items.append(replace(whole, where=where, id=key, text=cells[2] or None, start=start, end=end))
    report_skipped("labels that mark a point", points, "drag any that is a transcript over its speech")
    return items
