"""Web corpora as Parquet or JSON Lines, which are read a few documents at a time."""

import html
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from prova.io.files import json_rows
from prova.prep.importers.packed import opened_parquet

HTML_TAG = re.compile(r"</?[A-Za-z][^<>]{0,300}>")
TEXT_FIELDS = ("text", "content", "raw_content", "sentence", "body", "transcript", "transcription")


def json_paragraphs(path: Path) -> Iterator[str]:
    for _, row in json_rows(path, lambda row: {**row}, "not a JSON object; give one on each line, or correct the line"):
        yield from _lines([row[name] for name in _text_fields(row)])


def parquet_paragraphs(path: Path) -> Iterator[str]:
    with opened_parquet(path) as file:
        types = {field.name: str(field.type) for field in file.schema_arrow}
        names = _text_fields(name for name, kind in types.items() if "string" in kind and "binary" not in kind)
        for batch in file.iter_batches(256, columns=names):
            yield from _lines(batch.to_pylist())


def _text_fields(names: Iterable[str]) -> list[str]:
    """The field that is named as the text. If none is, as in a parallel corpus, all are read, to be filtered."""
    fields = {name.lower(): name for name in names}
    return next(([fields[name]] for name in TEXT_FIELDS if name in fields), list(fields.values()))


def _lines(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from html.unescape(HTML_TAG.sub(" ", value)).splitlines()
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _lines(part)
