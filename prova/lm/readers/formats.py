"""Which files hold text for an LM, and the reader of each."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from prova.io.documents import read_docx
from prova.io.files import OPENERS, read_lines
from prova.io.progress import say_once
from prova.io.workbooks import WORKBOOK_SUFFIXES, read_workbook
from prova.lm.readers import Contents, Likeness
from prova.lm.readers.flex import read_flextext, read_lift
from prova.lm.readers.markers import has_markers, read_marked
from prova.lm.readers.web import json_paragraphs, parquet_paragraphs
from prova.lm.readers.word_lists import SAMPLE, list_rows, read_columns, separated_rows

MARKED, TABLES, JSON = (".usfm", ".sfm", ".ptx", ".db", ".tbt", ".lex", ".dic"), (".csv", ".tsv"), (".jsonl", ".ndjson")
STRUCTURED = (*TABLES, *JSON, ".json", *WORKBOOK_SUFFIXES, ".parquet", ".docx", ".lift", ".flextext")
SUFFIXES = (".txt", *MARKED, *STRUCTURED)  # recipes/utils/link_texts.sh lists them too
_LIKE_AN_ID = re.compile(r"[\d_]")


def format_of(file: Path) -> str:
    """A file's suffix in lower case, before that of any compression."""
    return (file.with_suffix("") if file.suffix.lower() in OPENERS else file).suffix.lower()


def holds_text(file: Path) -> bool:
    """Whether a file that lies in a folder of text is read. A .json file that is not compressed is metadata."""
    return format_of(file) in SUFFIXES and file.suffix.lower() != ".json"


def read_file(file: Path, likeness: Likeness, raw: bool = False) -> Iterator[Contents]:
    """Read a file by its suffix, or as plain text if that is unknown. With `raw`, plain text is always sentences."""
    suffix = format_of(file)
    if suffix == ".lift":
        yield read_lift(file, likeness)
    elif suffix == ".flextext":
        yield read_flextext(file, likeness)
    elif suffix == ".parquet":
        yield Contents(paragraphs=parquet_paragraphs(file), mixed=True)
    elif suffix in (*JSON, ".json"):
        yield Contents(paragraphs=json_paragraphs(file), mixed=True)
    elif suffix == ".docx":
        paragraphs, tables = read_docx(file)
        rows = list_rows(paragraphs)
        yield read_columns(rows, file, likeness) if rows else Contents(paragraphs=paragraphs, mixed=True)
        yield from (read_columns(rows, f"{file}, table {n}", likeness) for n, rows in enumerate(tables, 1))
    elif suffix in WORKBOOK_SUFFIXES:
        yield from (
            read_columns(rows, f"{file}, sheet '{name}'", likeness) for name, rows in read_workbook(file).items()
        )
    elif suffix in TABLES:
        yield read_columns(separated_rows(list(read_lines(file)), file), file, likeness)
    else:
        lines = list(read_lines(file))
        yield Contents(lines) if raw and suffix not in MARKED else _plain(lines, file, likeness)


def _plain(lines: Sequence[str], file: Path, likeness: Likeness) -> Contents:
    """Text with backslash markers, a word list, or sentences with or without ids."""
    if has_markers(lines):
        return read_marked(lines, file)
    if _has_ids(lines, likeness):
        say_once(f"{file}: each line starts with an id, as in Kaldi's text files; the ids are left out")
        lines = ["".join(line.split(None, 1)[1:]) for line in lines]
    rows = list_rows(lines)
    return read_columns(rows, file, likeness) if rows else Contents(lines)


def _has_ids(lines: Sequence[str], likeness: Likeness) -> bool:
    """Whether each line opens with a different name that has a digit or `_`, and is no word with tone numbers."""
    rows = [fields for line in lines if (fields := line.split(None, 1))]
    ids = list(dict.fromkeys(fields[0] for fields in rows))
    numbered = len(ids) == len(rows) and all(map(_LIKE_AN_ID.search, ids))
    return numbered and any(len(fields) > 1 for fields in rows) and (likeness(ids[:SAMPLE]) or 0) < 0.5
