"""Praat's TextGrids: reading and filling in the long, short, chronological and binary formats, and writing one."""

import codecs
import io
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from prova.errors import InputError, first_line
from prova.io.atomic import write_lines
from prova.io.elan import Annotation, Blank, Document, Tier
from prova.io.files import decode_text, spliced
from prova.io.trigraphs import from_trigraphs

BINARY = b"ooBinaryFile"
CHRONOLOGICAL = "Praat chronological TextGrid text file"
INTERVALS, POINTS = "IntervalTier", "TextTier"
# To Praat a text file is a series of strings, flags and numbers. All other words are comments, as is all after a `!`.
TOKEN = re.compile(r'(?P<string>"(?:[^"]|"")*+"?)|(?P<flag><\w+>)|(?P<number>[-+\d]\S*)|![^\r\n]*|\S+')
LINE_END = re.compile(r"\r\n?|\n")
NUMBER = re.compile(r"([-+]?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?)(%|/[1-9][\d.]*)?")


class _Text:
    """The values of a text file, in order."""

    def __init__(self, text: str, start: int = 0):
        self.text, self.span = text, (0, 0)  # of the last value read
        self.tokens = [match for match in TOKEN.finditer(text, start) if match.lastgroup][::-1]

    def _next(self, kind: str) -> str:
        if not self.tokens:
            raise ValueError(f"it ends where a {kind} should follow")
        token = self.tokens.pop()
        self.span = token.span()
        if token.lastgroup != kind:
            raise self._error(f"a {kind}")
        return token[0]

    def _error(self, wanted: str) -> ValueError:
        return ValueError(f"line {len(LINE_END.findall(self.text, 0, self.span[0])) + 1} should have {wanted}")

    def string(self) -> str:
        if (quoted := self._next("string")).count('"') % 2:
            raise self._error("a closing quote")
        return quoted[1:-1].replace('""', '"')

    name = string

    def number(self) -> float:
        if not (match := NUMBER.match(self._next("number"))):
            raise self._error("a number")
        divisor = 100 if match[2] == "%" else float(match[2][1:]) if match[2] else 1
        return float(match[1].replace(",", ".")) / divisor

    def count(self) -> int:
        return int(self.number())

    def exists(self) -> bool:
        return self._next("flag").lower() == "<exists>"


class _Binary:
    """The values of a binary file, in order."""

    def __init__(self, contents: bytes):
        self.file, self.span = io.BytesIO(contents), (0, 0)  # of the last string read
        self.file.seek(len(BINARY))

    def _next(self, layout: str) -> tuple[float, ...]:
        return struct.unpack(layout, self.file.read(struct.calcsize(layout)))

    def name(self) -> str:
        return self.file.read(int(self._next(">B")[0])).decode("latin-1")

    def string(self) -> str:
        start, text = self.file.tell(), self._string()
        self.span = start, self.file.tell()
        return text

    def _string(self) -> str:
        if (length := int(self._next(">H")[0])) != 0xFFFF:
            return bytes(map(int, self._next(f">{length}B"))).decode("latin-1")
        units = b""
        for _ in range(int(self._next(">H")[0])):  # it counts characters, of which some take two units
            units += (unit := self.file.read(2)) + (self.file.read(2) if b"\xd8" <= unit < b"\xdc" else b"")
        return units.decode("utf-16-be")

    def number(self) -> float:
        return self._next(">d")[0]

    def count(self) -> int:
        return int(self._next(">i")[0])

    def exists(self) -> bool:
        return bool(self._next(">B")[0])


Heading = tuple[str, str]  # a tier's class and name
Entry = tuple[Annotation, tuple[int, int]]  # an interval or a point, and where its label is in the file


def read_textgrid(path: Path) -> Document:
    """The labelled intervals of each tier. The labels of points, and of intervals of no length, are `unaligned`."""
    contents = path.read_bytes()
    try:
        if contents.startswith(BINARY):
            tiers = list(_by_tier(_Binary(contents)))
        elif (
            CHRONOLOGICAL
            in (first := LINE_END.split((text := _decoded(contents, path)[0]).lstrip("\ufeff \t\r\n"), 1))[0]
        ):
            tiers = _by_time(_Text(text, text.index(first[0])))
        elif "ooTextFile" in first[0]:
            tiers = list(_by_tier(_Text(text, text.index(first[0]) + len(first[0]))))
        else:
            raise ValueError("its first line is not Praat's")
    except (ValueError, OverflowError, struct.error) as error:
        raise InputError(f"{path} is not a TextGrid ({first_line(error)}); save it from Praat as a text file") from None
    return Document([], [_tier(*heading, entries) for heading, entries in tiers])


def fill_textgrid(path: Path, texts: Mapping[Blank, str]) -> bytes:
    """The file with these labels in its blanks. It keeps its format and layout, and its encoding if that is Unicode."""
    contents, labels = path.read_bytes(), sorted((blank.place, text) for blank, text in texts.items())
    if contents.startswith(BINARY):
        return spliced(
            contents, [(*span, struct.pack(">HH", 0xFFFF, len(t)) + t.encode("utf-16-be")) for span, t in labels]
        )
    text, encoding = _decoded(contents, path)
    return spliced(text, [(*span, '"' + label.replace('"', '""') + '"') for span, label in labels]).encode(encoding)


def _decoded(contents: bytes, path: Path) -> tuple[str, str]:
    """The text, and the encoding to write it in. Unicode keeps its byte order mark and its line ends.

    Praat takes what is not Unicode for Latin-1, which has no letters at the bytes where Mac Roman has most.
    """
    encoding = {codecs.BOM_UTF16_BE: "utf-16-be", codecs.BOM_UTF16_LE: "utf-16-le"}.get(contents[:2], "utf-8")
    with suppress(UnicodeError):
        if "\0" not in (text := contents.decode(encoding)):
            return text, encoding
    is_latin_1 = not re.search(rb"[\0\x80-\x9f]", contents)
    return contents.decode("latin-1") if is_latin_1 else decode_text(contents, path), "utf-8"


def _by_tier(values: _Text | _Binary) -> Iterator[tuple[Heading, list[Entry]]]:
    if (kind := values.name()).split()[:1] != ["TextGrid"]:
        raise ValueError(f"it holds a {kind[:40]}")
    values.number(), values.number()
    for _ in range(values.count() if values.exists() else 0):
        heading = _heading(values)
        yield heading, [_entry(values, heading) for _ in range(values.count())]
    if isinstance(values, _Text) and any(token.lastgroup == "string" and token[0] != '""' for token in values.tokens):
        raise ValueError("it has more labels than its sizes state, which Praat would drop")


def _by_time(values: _Text) -> list[tuple[Heading, list[Entry]]]:
    values.string(), values.number(), values.number()
    tiers: list[tuple[Heading, list[Entry]]] = [(_heading(values), []) for _ in range(values.count())]
    while values.tokens:
        if not 1 <= (number := values.count()) <= len(tiers):
            raise ValueError(f"it has no tier {number}")
        heading, entries = tiers[number - 1]
        entries.append(_entry(values, heading))
    return tiers


def _heading(values: _Text | _Binary) -> Heading:
    kind, name, _, _ = values.name().partition(" ")[0], values.string(), values.number(), values.number()
    if kind not in (INTERVALS, POINTS):
        raise ValueError(f"it has a tier of the class '{kind[:40]}'")
    return kind, name


def _entry(values: _Text | _Binary, heading: Heading) -> Entry:
    start = values.number()
    end = values.number() if heading[0] == INTERVALS else start
    if not -1e9 < start <= end < 1e9:
        raise ValueError(f"an interval runs from {start:g} to {end:g} s")
    return Annotation(start, end, " ".join(from_trigraphs(values.string()).split())), values.span


def _tier(kind: str, name: str, entries: list[Entry]) -> Tier:
    labelled = sorted((entry for entry, _ in entries if entry.text), key=lambda entry: entry.start)
    timed, unaligned = [one for one in labelled if one.start < one.end], [o.text for o in labelled if o.start == o.end]
    blanks = [Blank(one.start, one.end, span) for one, span in entries if not one.text and one.start < one.end]
    return Tier(from_trigraphs(name), timed, kind=kind, unaligned=unaligned, blanks=blanks)


def write_textgrid(path: Path, tiers: Sequence[Tier], duration: float) -> None:
    """Write interval tiers, whose annotations are in order and apart. Empty intervals fill the pauses."""

    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\bs").replace('"', '""') + '"'

    end = round(max([duration, *(tier.annotations[-1].end for tier in tiers if tier.annotations)]), 3)
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {end}"]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, tier in enumerate(tiers, 1):
        times = [0.0, *(round(time, 3) for one in tier.annotations for time in (one.start, one.end)), end]
        texts = ["", *(text for one in tier.annotations for text in (one.text, ""))]
        intervals = [one for one in zip(times, times[1:], texts, strict=False) if one[0] < one[1]]
        heading = [f'class = "{INTERVALS}"', f"name = {quoted(tier.name)}", "xmin = 0", f"xmax = {end}"]
        lines += [f"    item [{number}]:", *(f"        {line}" for line in heading)]
        lines.append(f"        intervals: size = {len(intervals)}")
        for count, (start, stop, text) in enumerate(intervals, 1):
            values = (f"xmin = {start}", f"xmax = {stop}", f"text = {quoted(text)}")
            lines += [f"        intervals [{count}]:", *(f"            {value}" for value in values)]
    write_lines(path, lines)
