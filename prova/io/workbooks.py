"""Reading Excel and OpenDocument workbooks, through calamine."""

import datetime
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import iterparse

from prova.errors import InputError, first_line

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MOST_BYTES = 100_000_000  # of cells, once unzipped
MOST_CELLS = 5_000_000  # in a sheet's rectangle from A1 to its last value, all of which calamine holds in memory
ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Merge = tuple[int, int, int]  # the first row, the last row and the first column, from 0


def read_workbook(path: Path) -> dict[str, list[list[str]]]:
    """Each sheet's rows, with every cell as text. A merged cell counts for each of its rows."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    if not path.is_file():
        raise InputError(f"{path} does not exist; check the path")
    try:
        ods_merges, sheets = _survey(path), {}
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for name in [about.name for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]:
                sheet = book.get_sheet_by_name(name, load_merged_cells=ods_merges is None)
                _check_extent(path, *(last + 1 for last in sheet.end or (0, 0)))
                rows = [list(map(_shown, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
                if ods_merges is None:
                    _fill(rows, [(top, bottom, left) for (top, left), (bottom, _) in sheet.merged_cell_ranges])
                else:
                    _fill(rows, ods_merges[name])
                sheets[name] = rows
        return sheets
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # the zip, XML and cell parsers each fail in their own way, and Rust's may panic
        raise InputError(
            f"cannot read {path} as a workbook ({first_line(error)}); save it again as .xlsx, with no password"
        ) from None


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that a spreadsheet keeps
    if isinstance(value, datetime.timedelta) and value.days > 0:
        hours, rest = divmod(value, datetime.timedelta(hours=1))
        return f"{hours}{str(rest)[1:]}"
    return str(getattr(value, "value", value))  # an error's value is its name, such as #N/A


def _fill(rows: list[list[str]], merges: Sequence[Merge]) -> None:
    """Copy each merged cell down its column. A row that is otherwise empty stays so."""
    for top, bottom, column in merges:
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row) and any(row):
                row[column] = rows[top][column]


def _survey(path: Path) -> dict[str, list[Merge]] | None:
    """Refuse a workbook past the limits before it is loaded. Returns an ODS file's merges, which calamine omits."""
    if not zipfile.is_zipfile(path):
        _check_size(path, path.stat().st_size)
        return None
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.lower().endswith((".xml", ".rels"))]
        _check_size(path, sum(part.file_size for part in parts))
        merges: dict[str, list[Merge]] = defaultdict(list)
        ods = "content.xml" in archive.namelist()
        for part in parts:
            if part.filename == "content.xml" or "sheets/" in part.filename.lower():
                with archive.open(part) as file:
                    extents: dict[str, tuple[int, int]] = defaultdict(lambda: (0, 0))
                    for sheet, row, column in _ods_values(file, merges) if ods else _xlsx_values(file):
                        extents[sheet] = max(extents[sheet][0], row), max(extents[sheet][1], column)
                        _check_extent(path, *extents[sheet])
    return merges if ods else None


def _xlsx_values(file: IO[bytes]) -> Iterator[tuple[str, int, int]]:
    """The row and column of each cell that has a value, from 1."""
    number = 0
    for _, row in iterparse(file):
        if row.tag.endswith("}row"):
            number, column = int(row.get("r") or number + 1), 0
            for cell in row:
                place = re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", "").upper())
                column = sum((ord(c) - 64) * 26**n for n, c in enumerate(place[1][::-1])) if place else column + 1
                if len(cell):
                    yield "", int(place[2]) if place else number, column
            row.clear()


def _ods_values(file: IO[bytes], merges: dict[str, list[Merge]]) -> Iterator[tuple[str, int, int]]:
    """As `_xlsx_values`, with each cell's sheet. It adds the merged cells that it passes to `merges`."""
    sheet, above = "", 0
    for event, element in iterparse(file, ("start", "end")):
        if (event, element.tag) == ("start", f"{ODS}table"):
            sheet, above = element.get(f"{ODS}name", ""), 0
        elif (event, element.tag) == ("end", f"{ODS}table-row"):
            rows, before = int(element.get(f"{ODS}number-rows-repeated", 1)), 0
            for cell in element:
                if (spanned := int(cell.get(f"{ODS}number-rows-spanned", 1))) > 1:
                    merges[sheet].append((above, above + spanned - 1, before))
                before += int(cell.get(f"{ODS}number-columns-repeated", 1))
                if len(cell) or any("value" in name for name in cell.attrib):
                    yield sheet, above + rows, before
            above += rows
            element.clear()


def _check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{path} holds over {MOST_BYTES // 10**6} MB of cells; save the table as CSV")


def _check_extent(path: Path, rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"{path} has values as far as row {rows} and column {columns}, past the limit of {MOST_CELLS:,} cells; "
            "delete stray cells, or save the table as CSV"
        )
