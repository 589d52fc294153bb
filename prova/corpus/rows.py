"""Tables with a header, as spreadsheets and scripts save them."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from prova.errors import InputError
from prova.text.files import read_lines
from prova.text.sheets import read_workbook

SEPARATORS = "\t,;|"
TITLE_ROWS = 20  # how far down the header may be

Columns = Mapping[str, Sequence[str]]  # a column, and the names it goes by, the preferred first


class NoHeaderError(InputError):
    """The file is not the kind of table that was asked for."""


def read_rows(path: Path, columns: Columns, required: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place and cells. The header is the first row that names the required columns."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is a spreadsheet of a kind that is not read; save it as .xlsx, or as CSV in UTF-8")
    lines = _sheet(path, columns, required) if path.suffix.lower() == ".xlsx" else list(read_lines(path))
    top, separator, header = _header(path, lines, columns, required)
    places = {}
    for column, names in columns.items():
        if name := next((name for name in names if name in header), None):
            if header.count(name) > 1:
                raise InputError(f"{path}, line {top + 1}: two columns are called '{name}'; rename one")
            places[column] = header.index(name)
    others = {
        name: place
        for place, name in enumerate(header)
        if name and name not in columns and place not in places.values()
    }

    # Tab-separated corpora hold unbalanced quotes, which a quoting reader would let swallow rows.
    quote = None if separator == "\t" else '"'
    body = (f"{line}\n" for line in lines[top + 1 :])
    reader = csv.reader(body, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True)
    where = f"{path}, line {top + 2}"
    try:
        for row in reader:
            cells = [_cell(cell) if separator == "\t" else cell.strip() for cell in row]
            if any(cells[len(header) :]):
                remedy = (
                    "remove the tabs inside cells" if quote is None else f"quote each cell that holds '{separator}'"
                )
                raise InputError(f"{where}: more cells than the header has; {remedy}")
            if any(cells) and list(map(_name, cells[: len(header)])) != header:
                cells += [""] * len(header)
                yield where, {column: cells[place] for column, place in (places | others).items()}
            where = f"{path}, line {top + 2 + reader.line_num}"
    except csv.Error as error:
        raise InputError(f"{where}: unbalanced quotes ({error}); double each quote inside a quoted cell") from None


def _sheet(path: Path, columns: Columns, required: Sequence[str]) -> list[str]:
    """The one sheet that has the header, as tab-separated lines."""
    found = {}
    for name, rows in read_workbook(path).items():
        lines = ["\t".join(" ".join(cell.split()) for cell in row) for row in rows]
        with suppress(NoHeaderError):
            _header(path, lines, columns, required)
            found[name] = lines
    if len(found) > 1:
        raise InputError(f"{path}: the sheets {' and '.join(found)} could each be the table; keep one in the file")
    return next(iter(found.values()), [])


def _cell(text: str) -> str:
    text = text.strip()
    return text[1:-1].replace('""', '"').strip() if re.fullmatch(r'"([^"]|"")*"', text) else text


def _name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", _cell(cell).lower())


def _header(path: Path, lines: list[str], columns: Columns, required: Sequence[str]) -> tuple[int, str, list[str]]:
    found = []
    for number, line in enumerate(lines[:TITLE_ROWS]):
        for separator in SEPARATORS:
            names = [_name(cell) for cell in line.split(separator)]
            known = [column for column, aliases in columns.items() if set(aliases) & set(names)]
            if set(required) <= set(known):
                while not names[-1]:
                    names.pop()
                found.append((-len(known), number, separator, names))
    if not found:
        wanted = "; ".join(" or ".join(columns[column][:3]) for column in required)
        raise NoHeaderError(f"{path} has no header row; add one, with a column called {wanted}")
    return min(found)[1:]
