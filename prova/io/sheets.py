"""Writing spreadsheets, in which text stays text and is never taken for a formula."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
GUARD = "'"  # spreadsheet programs take a cell that starts with it as text


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], link: str | None = None) -> None:
    """Write .xlsx, .csv or .tsv, by the suffix. In a workbook the cells of the column `link` open their files."""
    if path.suffix == ".xlsx":
        _write_workbook(path, header, rows, link)
        return
    tabs = path.suffix == ".tsv"
    with path.open("w", encoding="utf-8" if tabs else "utf-8-sig", newline="") as file:  # Excel needs the BOM
        writer = csv.writer(file, delimiter="\t" if tabs else ",", lineterminator="\n")
        for row in (header, *rows):
            writer.writerow(GUARD + c if isinstance(c, str) and c.startswith(FORMULA_STARTS) else c for c in row)


def unguarded(cell: str) -> str:
    """A cell as it was before `write_sheet` guarded it."""
    return cell[1:] if cell.startswith(GUARD) and cell[1:].startswith(FORMULA_STARTS) else cell


def _write_workbook(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], link: str | None) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE as CONTROL
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    book = Workbook()
    sheet, table = book.worksheets[0], [header, *rows]
    for r, row in enumerate(table, 1):
        for c, value in enumerate(row, 1):
            cell = sheet.cell(r, c, value if isinstance(value, int | float) else CONTROL.sub(" ", str(value)))
            if isinstance(value, str):  # the format keeps what a person types there as text too
                cell.data_type, cell.number_format = "s", "@"
            if r > 1 and header[c - 1] == link:
                cell.hyperlink, cell.font = str(value), Font(underline="single", color="0563C1")
            cell.alignment = Alignment(wrap_text=True, vertical="top")
    for c, column in enumerate(zip(*table, strict=True), 1):
        sheet.cell(1, c).font = Font(bold=True)
        sheet.column_dimensions[get_column_letter(c)].width = min(70, 3 + max(len(str(value)) for value in column))
    sheet.freeze_panes = "A2"
    book.save(path)
