"""Workbooks and tables, as people save them."""

import datetime
import zipfile

import openpyxl
import pytest
import xlwt
from support import chirp, write, write_audio

from prova.errors import InputError
from prova.io.workbooks import read_workbook
from prova.prep.importers.table import read_sentence_table

ROWS = [
    ["file", "text", "speaker", "tier"],
    ["a.wav", "ŋa", "Soa", "D"],
    ["b.wav", "be", "", ""],
    ["c.wav", "7", "", ""],
]


def write_xlsx(path, rows, merges=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([None if cell == "" else cell for cell in row])
    for top, bottom, column in merges:
        book.active.merge_cells(start_row=top + 1, end_row=bottom + 1, start_column=column + 1, end_column=column + 1)
    book.save(path)
    return path


def write_xls(path, rows, merges=()):
    sheet = (book := xlwt.Workbook()).add_sheet("Sheet")
    for r, c, cell in ((r, c, cell) for r, row in enumerate(rows) for c, cell in enumerate(row) if cell):
        sheet.write(r, c, cell)
    for top, bottom, column in merges:
        sheet.merge(top, bottom, column, column)
    book.save(str(path))
    return path


def write_ods(path, rows, merges=(), tail=""):
    def cell(r, c, text):
        spanned = next((bottom - top + 1 for top, bottom, column in merges if (top, column) == (r, c)), 1)
        about = f'office:value-type="string" table:number-rows-spanned="{spanned}"'
        return (
            f"<table:table-cell {about}><text:p>{text}</text:p></table:table-cell>" if text else "<table:table-cell/>"
        )

    body = "".join(
        f"<table:table-row>{''.join(cell(r, c, text) for c, text in enumerate(row))}</table:table-row>"
        for r, row in enumerate(rows)
    )
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="Sheet">'
            f"{body}{tail}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return path


def spans(table):
    return [(item.start, item.end) for item in read_sentence_table(table)]


@pytest.mark.parametrize(("suffix", "writer"), [("xlsx", write_xlsx), ("xls", write_xls), ("ods", write_ods)])
def test_a_merged_cell_counts_for_each_of_its_rows(tmp_path, suffix, writer):
    items = read_sentence_table(writer(tmp_path / f"t.{suffix}", [["Title"], [""], *ROWS], [(3, 4, 2), (3, 5, 3)]))
    expected = [("ŋa", "Soa", "D"), ("be", "Soa", "D"), ("7", "", "D")]
    assert [(item.text, item.speaker, item.custom["tier"]) for item in items] == expected


def test_rows_past_a_stale_dimension_are_read(tmp_path):
    with (
        zipfile.ZipFile(write_xlsx(tmp_path / "a.xlsx", ROWS)) as old,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'ref="A1:D4"', b'ref="A1:B2"'))
    assert read_workbook(tmp_path / "b.xlsx") == {"Sheet": ROWS}


def test_a_far_cell_is_ignored_if_empty_and_refused_if_not(tmp_path):
    book = openpyxl.load_workbook(write_xlsx(path := tmp_path / "t.xlsx", ROWS))
    book.active["XFD1048576"].number_format = "0.0"
    book.save(path)
    assert read_workbook(path) == {"Sheet": ROWS}
    book.active["XFD1048576"] = "x"
    book.save(path)
    far = (
        '<table:table-row table:number-rows-repeated="1000000"><table:table-cell table:number-columns-repeated="999"{}'
    )
    blank = write_ods(tmp_path / "blank.ods", ROWS, tail=far.format("/></table:table-row>"))
    assert read_workbook(blank) == {"Sheet": ROWS}
    filled = far.format(' office:value-type="float" office:value="1"/></table:table-row>')
    for file in (path, write_ods(tmp_path / "t.ods", ROWS, tail=filled)):
        with pytest.raises(InputError, match="past the limit"):
            read_workbook(file)


def test_a_formulas_error_is_no_transcript(tmp_path):
    for table in (
        write_xlsx(tmp_path / "t.xlsx", [ROWS[0], ["a.wav", "#NAME?"]]),
        write(tmp_path / "t.csv", "file,text", "a,#NAME?"),
    ):
        with pytest.raises(InputError, match="2: the sentence is the error #NAME"):
            read_sentence_table(table)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Begin Time,End Time", "2,3.5"),
        ("Begin Time - hh:mm:ss.ms,Begin Time - msec,End Time - ss.msec,Duration - msec", "00:00:02.000,2000,3.5,1500"),
        ("start (ms),end_ms", "2000,3500"),
        ("StartTime,Duration (s)", "0:02,1.5"),
        ("onset,offset", "2,3.5"),
        ("offset,duration", "2,1.5"),
        ("Début,Fin", "2 s,3.5 s"),
        ("tmin,tmax,time of day", "2,3.5,14:30"),
    ],
)
def test_times_under_their_usual_names_and_units(tmp_path, header, cells):
    assert spans(write(tmp_path / "t.csv", f"file,{header}", f"a.wav,{cells}")) == [(2, 3.5)]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Time", "2-3"),
        ("start (frames),end", "50,3"),
        ("start,time out", "2,3"),
        ("manomboka", "0:02"),
        ("od,do", "2,3"),
    ],
)
def test_times_that_are_not_understood_stop_the_import(tmp_path, header, cells):
    with pytest.raises(InputError, match="looks like times"):
        spans(write(tmp_path / "t.csv", f"file,{header}", f"a.wav,{cells}", f"a.wav,{cells}"))


def test_a_mark_for_thousands_is_read_where_the_decimal_mark_tells_it(tmp_path):
    assert spans(write(tmp_path / "t.csv", "file;start;end", "a.wav;1,200.25;1.201,5")) == [(1200.25, 1201.5)]


def test_a_duration_or_a_note_is_no_place_in_the_recording(tmp_path):
    assert spans(write(tmp_path / "t.csv", "file,duration,note_time,age", "a.wav,0:03,14:30,40")) == [(0, None)]


def test_minutes_that_excel_took_for_hours_get_the_reading_that_fits(tmp_path):
    write_audio(tmp_path / "long.wav", chirp(125, 8000), 8000)
    write_audio(tmp_path / "short.wav", chirp(3))

    def typed(file, text):
        return write_xlsx(tmp_path / "t.xlsx", [["file", "text", "start", "end"], [file, text, *times]])

    times = datetime.time(0, 1), datetime.time(0, 2)
    assert spans(typed("short.wav", "")) == spans(typed("long.wav", "tonga ny zoky")) == [(1, 2)]
    assert spans(typed("long.wav", "tonga ny zoky " * 50)) == [(60, 120)]
    with pytest.raises(InputError, match="minutes and seconds that a spreadsheet took"):
        spans(typed("long.wav", ""))
    times = datetime.time(0, 1), datetime.time(0, 1, 4)
    assert spans(typed("long.wav", "tonga ny zoky " * 5)) == [(60, 64)]


@pytest.mark.parametrize(("encoding", "separator"), [("utf-16", "\t"), ("cp1252", ";")])
def test_excels_unicode_text_and_plain_csv_with_a_cell_of_two_lines(tmp_path, encoding, separator):
    (tmp_path / "t.txt").write_bytes(
        'file|text\r\na.wav|"el niño\nestá"\r\nb.wav|sí\r\n'.replace("|", separator).encode(encoding)
    )
    items = read_sentence_table(tmp_path / "t.txt")
    assert [item.text for item in items] == ["el niño\nestá", "sí"] and items[1].where.endswith("line 4")


def test_titles_sheets_and_columns_that_are_not_used_are_named(tmp_path, capsys):
    book = openpyxl.load_workbook(
        write_xlsx(tmp_path / "t.xlsx", [["Title"], ["file", "", "Gloss"], ["a.wav", "x", "y"]])
    )
    book.create_sheet("People").append(["Soa"])
    book.save(tmp_path / "t.xlsx")
    read_sentence_table(tmp_path / "t.xlsx")
    said = capsys.readouterr().err
    assert all(name in said for name in ("t.xlsx, row 1;", "sheet 'People'", "row 2, column 2", "notes: 'gloss'"))
