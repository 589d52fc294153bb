"""Tables with a header, as spreadsheets and scripts save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from prova.errors import InputError
from prova.io.files import read_lines, read_text
from prova.io.skipped import report_skipped
from prova.io.workbooks import WORKBOOK_SUFFIXES, read_workbook

SEPARATORS = "\t,;|"
TITLE_ROWS = 20  # how far down the header may be
ERRORS = ("#NAME?", "#VALUE!", "#REF!", "#N/A", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!")
QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"\t]|"")*+"(?![^\t\n])')

Columns = Mapping[str, Sequence[str]]  # a column, and the names it goes by, the preferred first
Line = tuple[str, list[str]]  # a row's place and its cells


class NoHeaderError(InputError):
    """The file is not the kind of table that was asked for."""


def read_rows(path: Path, columns: Columns, required: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place and cells. The header is the first row that names the required columns."""
    if path.suffix.lower() in (".numbers", ".xlsb"):
        raise InputError(f"{path} is a spreadsheet of a kind that is not read; save it as .xlsx or CSV")
    read = _sheet if path.suffix.lower() in WORKBOOK_SUFFIXES else _text
    titles, (top, written), body, remedy = read(path, columns, required)
    report_skipped("rows above a header", titles, "move any that is no title below it")
    header = list(map(_name, written))
    while not header[-1]:
        header.pop()
    places = _places(header, columns, top)
    others = {name: place for place, name in enumerate(header) if name and name not in columns}
    others = {name: place for name, place in others.items() if place not in places.values()}
    unread = [place for place in range(len(header)) if place not in (*places.values(), *others.values())]
    filled: set[int] = set()
    for where, cells in body:
        if any(cells[len(header) :]):
            raise InputError(f"{where}: more cells than the header has; {remedy}")
        cells += [""] * len(header)
        if any(cells) and not all(_name(cells[places[name]]) == header[places[name]] for name in required):
            row = {column: cells[place] for column, place in (places | others).items()}
            if broken := [column for column in places if row[column] in ERRORS]:
                raise InputError(f"{where}: the {broken[0]} is the error {row[broken[0]]}; type it again, as text")
            filled.update(place for place in unread if cells[place])
            yield where, row
    named = (f"{top}, column {place + 1}" for place in sorted(filled))
    report_skipped("columns with no name of their own", named, "name them to keep them")


def named_columns(path: Path, columns: Columns) -> set[str]:
    """Those of `columns` that the likeliest header of a text file names."""
    rows = (line.split(mark) for line in islice(read_lines(path), TITLE_ROWS) for mark in SEPARATORS)
    return max((_known(row, columns) for row in rows), key=len, default=set())


def _places(header: Sequence[str], columns: Columns, where: str) -> dict[str, int]:
    places = {}
    for column, names in columns.items():
        if name := next((name for name in names if name in header), None):
            if header.count(name) > 1:
                raise InputError(f"{where}: two columns are called '{name}'; rename one")
            places[column] = header.index(name)
    return places


def _sheet(path: Path, columns: Columns, required: Sequence[str]) -> tuple[list[str], Line, Iterable[Line], str]:
    """As `_text`, for the one sheet that has the header."""
    sheets, tops = read_workbook(path), {}
    for name, rows in sheets.items():
        if (top := _header(rows[:TITLE_ROWS], columns, required)) is not None:
            tops[name] = top
    if len(tops) > 1:
        raise InputError(f"{path}: the sheets {' and '.join(tops)} could each be the table; keep one in the file")
    if not tops:
        raise _no_header(path, columns, required)
    ((name, top),) = tops.items()
    others = (f"{path}, sheet '{other}'" for other, rows in sheets.items() if other != name and any(map(any, rows)))
    report_skipped("sheets without the table's header", others, "copy any rows that are wanted into the table")
    lines = [
        (f"{path}, row {number}", [" ".join(cell.split()) for cell in row])
        for number, row in enumerate(sheets[name], 1)
        if number <= top or any(row)
    ]
    titles = [where for where, cells in lines[:top] if any(cells)]
    return titles, lines[top], lines[top + 1 :], "give their column a name, or delete them"


def _text(path: Path, columns: Columns, required: Sequence[str]) -> tuple[list[str], Line, Iterable[Line], str]:
    """The places of the titles, the header, the rows, and the remedy for a row that is too long."""
    lines = read_text(path).split("\n")
    readings = [(number, mark) for number in range(min(len(lines), TITLE_ROWS)) for mark in SEPARATORS]
    best = _header([lines[number].split(mark) for number, mark in readings], columns, required)
    if best is None:
        raise _no_header(path, columns, required)
    top, separator = readings[best]
    rows = _tab_separated(path, lines, top) if separator == "\t" else _quoted(path, lines, top, separator)
    titles = [f"{path}, line {n}" for n, line in enumerate(lines[:top], 1) if line.strip(f' "{SEPARATORS}')]
    remedy = "remove the tabs inside cells" if separator == "\t" else f"quote each cell that holds '{separator}'"
    header = next(rows)
    if not _known(header[1], columns) >= set(required):
        raise InputError(f"{header[0]}: the header is quoted as one cell; divide the table into columns, and save it")
    return titles, header, rows, remedy


def _tab_separated(path: Path, lines: Sequence[str], top: int) -> Iterator[Line]:
    """Such corpora hold unbalanced quotes, so quotes count only round a whole cell that holds no tab."""
    number = top + 1
    for line in QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", "\r"), "\n".join(lines[top:])).split("\n"):
        yield f"{path}, line {number}", [_cell(cell).replace("\r", "\n") for cell in line.split("\t")]
        number += 1 + line.count("\r")


def _quoted(path: Path, lines: Sequence[str], top: int, separator: str) -> Iterator[Line]:
    reader = csv.reader((f"{line}\n" for line in lines[top:]), delimiter=separator, skipinitialspace=True, strict=True)
    where = f"{path}, line {top + 1}"
    try:
        for row in reader:
            yield where, [cell.strip() for cell in row]
            where = f"{path}, line {top + 1 + reader.line_num}"
    except csv.Error as error:
        raise InputError(f"{where}: unbalanced quotes ({error}); double each quote inside a quoted cell") from None


def _cell(text: str) -> str:
    text = text.strip()
    return text[1:-1].replace('""', '"').strip() if re.fullmatch(r'"([^"]|"")*"', text) else text


def _name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", _cell(cell).lower())


def _known(cells: Iterable[str], columns: Columns) -> set[str]:
    names = set(map(_name, cells))
    return {column for column, aliases in columns.items() if not names.isdisjoint(aliases)}


def _header(rows: Sequence[Sequence[str]], columns: Columns, required: Sequence[str]) -> int | None:
    """The first of the rows that name the most columns, the required ones among them."""
    known = [_known(row, columns) for row in rows]
    fitting = (number for number in range(len(rows)) if known[number] >= set(required))
    return max(fitting, key=lambda number: len(known[number]), default=None)


def _no_header(path: Path, columns: Columns, required: Sequence[str]) -> NoHeaderError:
    wanted = "; ".join(" or ".join(columns[column][:3]) for column in required)
    return NoHeaderError(f"{path} has no header row; add one, with a column called {wanted}")
