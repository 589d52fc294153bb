"""Text files that have a recording's name: its transcript, or Audacity's labels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from prova.errors import InputError
from prova.io.files import filled_lines
from prova.io.skipped import report_skipped
from prova.prep.importers import Item
from prova.prep.importers.links import folded, session_of

SUFFIXES = (".txt", ".lab")
LABEL = re.compile(r"(\d{1,9}(?:[.,]\d+)?)\t(\d{1,9}(?:[.,]\d+)?)(?:\t(.*))?|(\d+\.\d+) +(\d+\.\d+)(?: +(.*))?")
# Subtitles, a time stamp before the words, HTK's labels, and times in cells of their own.
TIMED = re.compile(
    r"\d\s*-->\s*\d|^\W?\d+:\d\d:\d\d|^[\[(]\d+:\d\d|^\d+ \d{6,} "
    r'|(^|\t)[\d:.,]+\t[\d:.,]+(\t|$)|^"?\d+[.,][\dEe+-]+"?[\t;,]"?\d+[.,]\d'
)


class Sidecars:
    """The text files among some files, by the recording that each would belong to."""

    def __init__(self, files: Iterable[Path]):
        texts = sorted((file for file in files if file.suffix.lower() in SUFFIXES), key=lambda f: f.suffix.lower())
        self._beside = {(file.absolute().parent, folded(file.stem)): file for file in texts}
        self._apart = {(session_of(file.absolute()), folded(file.stem)): file for file in texts}
        self.read: set[Path] = set()

    def of(self, audio: Path) -> Path | None:
        name = folded(audio.stem)
        return self._beside.get((audio.parent, name)) or self._apart.get((session_of(audio), name))

    def items(self, whole: Item) -> list[Item]:
        """The whole recording, with its transcript if it has one, or else the segments that its labels mark."""
        if not (file := self.of(Path(str(whole.audio)))):
            return [whole]
        self.read.add(file)
        lines = [(where, line.strip()) for where, line in filled_lines(file)]
        if lines and LABEL.fullmatch(lines[0][1]):
            return _labelled(whole, lines) or [whole]
        if timed := [where for where, line in lines if TIMED.search(line)]:
            raise InputError(
                f"{timed[0]}: these times would be read as words; make the file a table with the columns "
                "file, start, end and text, or rename it if it is no transcript"
            )
        return [replace(whole, text=" ".join(line for _, line in lines) or None)]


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
