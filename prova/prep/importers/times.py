"""The start and end of each row of a table, however its columns and times are written."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from operator import lt
from pathlib import Path

from prova.corpus.audio import probe
from prova.corpus.checks import is_speakable
from prova.errors import InputError
from prova.io.progress import say
from prova.prep.importers import OVERRUN
from prova.text.letters import without_marks

ROLES = {
    "start": "start|starts|begin|beginning|onset|from|xmin|tmin|debut|inicio|anfang|beginn",
    "end": "end|ends|stop|finish|to|xmax|tmax|fin|fim|ende",
    "duration": "duration|dur|length|duree|duracion",
    "offset": "offset",  # an end beside a start, and a start beside a duration
}
# A role with `time` and a unit round it, as in `Begin Time (s)` or ELAN's `Begin Time - hh:mm:ss.ms`.
NAME = r"(?:(?:time|t|segment|seg|utterance|utt) ?)?(?:{})(?: ?(?:time|timestamp))?(?: in)? ?(?P<unit>{}|{})?"
SECONDS, MILLISECONDS = r"s|secs?|seconds?|(?:h?h )?(?:m?m )?ss(?: ms| msec| s+)?", r"ms|msecs?|millis(?:econds?)?"
TIME_WORD = re.compile(rf"\b(?:{ROLES['start']}|{ROLES['end']}|offset|times?|in|out|t ?[012])\b|^(?:start|begin|time)")
TIME = re.compile(r"(\d+:){0,2}\d{0,9}[.,]?\d{1,20}([eE][+-]?0?\d)?")
NUMBER_OR_RANGE = re.compile(r"[\d:.,]+(?:[^\d:.,]{1,4}[\d:.,]+)? ?[a-z]{0,4}")
CLOCK = re.compile(r"\d+:\d\d")
WHOLE_MINUTES = re.compile(r"(\d+:\d\d):00")  # how a spreadsheet stores, and may save, what was typed as m:ss

Row = tuple[str, dict[str, str]]
Span = tuple[float | None, float | None]


def read_spans(
    source: Path, rows: Sequence[Row], files: Sequence[Path], free: Sequence[str]
) -> tuple[list[Span], set[str]]:
    """Each row's start and end, and which of the `free` columns gave them or repeat them."""
    found = {role: [name for name in free if _match(role, name)] for role in ROLES}
    found["end" if found["start"] else "start"] += found["offset"] if found["start"] or found["duration"] else []
    found["duration"] = found["duration"] if found["start"] and not found["end"] else []
    columns = {role: min(found[role], key=len) for role in ("start", "end", "duration") if found[role]}
    if "start" not in columns or len(columns) == 1:
        _refuse_unknown_times(source, rows, files, [name for name in free if name not in columns.values()])
    spans = [_span(row, columns, where) for where, row in rows]
    if _are_minutes(source, rows, files, columns):
        say(f"{source}: times such as 1:05:00 are read as 1:05, in minutes and seconds, as only that fits the audio")
        spans = [_span(_as_minutes(row), columns, where) for where, row in rows]
    return spans, {*found["start"], *found["end"], *found["duration"]}


def seconds_in(cell: str, where: str) -> float:
    cell = re.sub(r"(?<=\d)\s*s(ec)?$", "", cell)
    if grouped := re.fullmatch(r"(\d{1,3})([.,\s])(\d{3}(?!\2)[.,]\d+)", cell):  # with a mark for thousands
        cell = grouped[1] + grouped[3]
    if not TIME.fullmatch(cell) or re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise InputError(f"{where}: cannot tell what time '{cell}' is; write seconds, as in 61.25 or 1:01.25")
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(cell.replace(",", ".").split(":"))))


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", without_marks(name)))


@cache
def _match(role: str, name: str) -> re.Match[str] | None:
    return re.fullmatch(NAME.format(ROLES[role], SECONDS, MILLISECONDS), _words(name))


def _span(row: dict[str, str], columns: dict[str, str], where: str) -> Span:
    times = {}
    for role, name in columns.items():
        if row[name]:
            match = _match(role, name)
            thousandths = match and re.fullmatch(MILLISECONDS, match["unit"] or "") and ":" not in row[name]
            times[role] = seconds_in(row[name], where) / (1000 if thousandths else 1)
    if times and "start" in columns and "start" not in times:
        raise InputError(f"{where}: there is an end but no start; fill in both, or neither for the whole file")
    return times.get("start"), times["start"] + times["duration"] if "duration" in times else times.get("end")


def _refuse_unknown_times(source: Path, rows: Sequence[Row], files: Sequence[Path], names: Sequence[str]) -> None:
    """A column of times that went unread would give each row the wrong stretch of its recording."""
    names = [name for name in names if not name.startswith("note") and not _match("duration", name)]
    columns = {name: [row[name] for _, row in rows] for name in names}
    suspects = [name for name, cells in columns.items() if _looks_like_times(name, list(filter(None, cells)))]
    if len(set(files)) < len(files):  # rows of one file, with two numbers of which the second is always greater
        numbers = {
            name: [float(cell.replace(",", ".")) for cell in cells]
            for name, cells in columns.items()
            if all(re.fullmatch(r"\d+([.,]\d+)?", cell) for cell in cells)
        }
        suspects += [first for first, second in pairwise(numbers) if all(map(lt, numbers[first], numbers[second]))]
    if suspects:
        raise InputError(
            f"{source}: the column '{suspects[0]}' looks like times, but is not understood; call the times `start` and "
            f"`end`, in seconds, or rename it 'note_{suspects[0]}' if it is no place in the recording"
        )


def _looks_like_times(name: str, cells: Sequence[str]) -> bool:
    if TIME_WORD.search(_words(name)) and any(map(NUMBER_OR_RANGE.fullmatch, cells)):
        return True
    return bool(cells) and all(map(CLOCK.match, cells))


def _as_minutes(row: dict[str, str]) -> dict[str, str]:
    return {name: cell[:-3] if WHOLE_MINUTES.fullmatch(cell) else cell for name, cell in row.items()}


def _are_minutes(source: Path, rows: Sequence[Row], files: Sequence[Path], columns: dict[str, str]) -> bool:
    """Whether a spreadsheet took minutes and seconds for hours and minutes, judging by the audio and the text."""
    clocks = [row[name] for _, row in rows for name in columns.values() if re.search(r":.*:", row[name])]
    clocks = [cell for cell in clocks if cell.strip("0:.")]
    doubtful = set(filter(WHOLE_MINUTES.fullmatch, clocks))
    if not doubtful or any(re.fullmatch(r"0+:\d\d:\d\d", cell) for cell in set(clocks) - doubtful):
        return False
    probed = cache(probe)

    def fits(row: dict[str, str], file: Path, where: str) -> bool:
        (start, end), length = _span(row, columns, where), probed(file).seconds
        start, end, text = start or 0.0, length if end is None else end, row.get("sentence")
        return start < end <= length + OVERRUN and (not text or is_speakable(text, end - start))

    lead = sum(
        fits(_as_minutes(row), file, where) - fits(row, file, where)
        for (where, row), file in zip(rows, files, strict=True)
        if any(row[name] in doubtful for name in columns.values())
    )
    if not lead and 2 * sum(cell in doubtful for cell in clocks) > len(clocks):
        raise InputError(
            f"{source}: cannot tell whether {min(doubtful)} is hours and minutes, or minutes and seconds that a "
            "spreadsheet took for those; write the times in seconds, as in 61.25"
        )
    return lead > 0
