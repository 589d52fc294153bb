"""Hugging Face datasets on disk, such as WAXAL and Swivuriso: Parquet shards, or audio folders with metadata."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

from prova.errors import InputError
from prova.io.files import json_rows
from prova.io.progress import say_once
from prova.io.skipped import report_skipped
from prova.io.tables import read_rows
from prova.prep.importers import Item, as_id, locate, path_id
from prova.prep.importers.packed import Packed, opened_parquet
from prova.prep.importers.recordings import users_files, with_suffix
from prova.prep.importers.table import COLUMNS as TABLE_COLUMNS
from prova.prep.split_lists import COLUMNS as SPLIT_COLUMNS
from prova.prep.split_lists import POOL

COLUMNS = {
    "path": ("audio", *TABLE_COLUMNS["path"]),
    "sentence": TABLE_COLUMNS["sentence"],
    "speaker": (*TABLE_COLUMNS["speaker"], "recorder_uuid"),
    "id": (*TABLE_COLUMNS["id"], "audio_id"),
}
# The words in a path that name its split, the longest first.
SPLITS = {"dev_test": "test", "validation": "dev", "unlabeled": POOL, "train": "train", "valid": "dev"}
SPLITS |= {"test": "test", "dev": "dev", "val": "dev"}
SPLIT_WORD = re.compile(rf"(?<![a-z])({'|'.join(SPLITS)})(?![a-z])")
EVENT_TAG = re.compile(r"\[(?!\?+\])[^\[\]]*\]")

Row = tuple[str, dict[str, Any], Path | Packed, str]  # where, the cells, the audio and a name for it


def read_hub(source: Path) -> list[Item]:
    root, found_files = (source, users_files(source)) if source.is_dir() else (source.parent, [source])
    listings = [file for file in with_suffix(found_files, {".csv", ".jsonl"}) if file.stem.lower() == "metadata"]
    files = (with_suffix(found_files, {".parquet"}) or listings) if source.is_dir() else [source]
    report_skipped("listings beside Parquet files", sorted({*listings} - {*files}), "import their folders one by one")
    if not files:
        raise InputError(f"{source} holds no .parquet files, metadata.csv or metadata.jsonl; name a dataset's folder")
    items = []
    for file in files:
        named = SPLIT_WORD.findall(str(file.relative_to(root)).lower())
        split = SPLITS[named[-1]] if named else ""
        for where, cells, audio, name in (_shard if file.suffix.lower() == ".parquet" else _listing)(file, root):
            found = {column: next((cells[n] for n in names if n in cells), None) for column, names in COLUMNS.items()}
            known = {name for names in COLUMNS.values() for name in names}
            custom = {k: v for k, v in cells.items() if k not in known and isinstance(v, str | int | float) and v != ""}
            key, speaker = (as_id("" if found[column] is None else str(found[column])) for column in ("id", "speaker"))
            text = None if split == POOL or found["sentence"] in (None, "") else str(found["sentence"])
            items.append(Item(where, key or name, name, audio, text, speaker, split=split, custom=custom))
    if len({(item.split, item.id) for item in items}) < len(items):  # such ids number the sentences, not the clips
        items = [replace(item, id=item.recording) for item in items]
    return items


def _audio_column(names: Sequence[str], where: object) -> str:
    if column := next((name for name in COLUMNS["path"] if name in names), None):
        return column
    raise InputError(f"{where} has no column called audio or file_name, only {', '.join(names)}; name a speech dataset")


def _shard(path: Path, root: Path) -> Iterator[Row]:
    """The audio's bytes are not read here."""
    with opened_parquet(path) as file:
        column = _audio_column(file.schema_arrow.names, path)
        kind = file.schema_arrow.field(column).type
        parts = [field.name for field in kind] if kind.num_fields else []
        packed = "bytes" in parts or "binary" in str(kind)
        plain = [field.name for field in file.schema_arrow if field.name != column and not field.type.num_fields]
        nested = (f"'{name}'" for name in file.schema_arrow.names if name not in (column, *plain))
        if left_out := ", ".join(nested):
            say_once(f"{root}: left out the nested columns {left_out}; flatten any that is wanted")
        naming = [f"{column}.path"] if "path" in parts else [] if packed else [column]
        rows = file.read(columns=[*plain, *naming]).to_pylist() if plain or naming else [{}] * file.metadata.num_rows
    for number, cells in enumerate(rows):
        cell = cells.pop(column, None)
        name = str((cell.get("path") if isinstance(cell, dict) else cell) or "")
        audio: Path | Packed = (place := locate(name, path.parent, root))
        if packed and not place.is_file():
            suffix = Path(name).suffix if re.fullmatch(r"\.\w{1,5}", Path(name).suffix) else ".audio"
            audio = Packed(path.absolute(), str(number), suffix, column)
        yield f"{path}, row {number}", cells, audio, f"{path_id(path.relative_to(root))}-{number:06d}"


def _listing(path: Path, root: Path) -> Iterator[Row]:
    objects = json_rows(path, lambda row: {k.lower(): v for k, v in row.items()}, "not a JSON object; correct the line")
    for where, cells in objects if path.suffix.lower() == ".jsonl" else read_rows(path, COLUMNS, ["path"]):
        name = str(cells[_audio_column(list(cells), where)])
        yield where, cells, locate(name, path.parent), path_id(path.parent.relative_to(root) / (name or "unnamed"))


def read_any_dataset(source: Path) -> list[Item]:
    """Read a dataset, with a notice if the transcripts may be under a name that is not known."""
    items = read_hub(source)
    if items and not any(item.text for item in items) and (notes := ", ".join(items[0].custom)):
        say_once(f"{source} gives no transcripts, and only notes: {notes}; if one is the transcript, call it text")
    return items


def read_swivuriso(source: Path) -> list[Item]:
    """Read one language. Its `dev_test` is the test set. Tags such as `[um]` are no words, but `[?]` is speech."""
    items = read_hub(source)
    if not any(item.text for item in items):
        raise InputError(f"{source} has no column called transcript; name one language's folder of Swivuriso")
    items = [replace(item, text=EVENT_TAG.sub(" ", item.text or "")) for item in items]
    return with_words(items)


def with_words(items: Sequence[Item]) -> list[Item]:
    worded = [any(map(str.isalnum, item.text or "")) for item in items]
    others = (item.where for item, kept in zip(items, worded, strict=True) if not kept)
    report_skipped("rows with no words", others, "prova prep hf imports them too")
    return list(compress(items, worded))


def read_waxal(source: Path, codes: Sequence[str]) -> list[Item]:
    """Read WAXAL's top folder. Its second set of splits is used, in which no speaker is in two."""
    code = next((code for code in codes if (source / "data" / "ASR" / code).is_dir()), None)
    if code is None:
        raise InputError(f"{source} has no data/ASR/{codes[-1]}; name a copy of google/WaxalNLP, and its --language")
    listing = source / "data" / "ASR_v2" / "metadata" / "split_map" / f"{code}.csv"
    if not listing.is_file():
        raise InputError(f"{listing} is missing, and WAXAL's first splits share speakers; download that file too")
    splits = {row["id"]: row["split"].lower() for _, row in read_rows(listing, SPLIT_COLUMNS, list(SPLIT_COLUMNS))}
    listed = read_hub(source / "data" / "ASR" / code)
    labelled = [
        replace(item, split=SPLITS.get(splits[item.id], splits[item.id]))
        for item in listed
        if item.text and item.id in splits
    ]
    held_out = {item.speaker for item in labelled if item.split != "train"} - {""}
    items = [*labelled, *(item for item in listed if item.split == POOL and item.speaker not in held_out)]
    kept = {item.where for item in items}
    what = f"rows that {listing.name} does not name, or that are unlabelled and by a held-out speaker"
    report_skipped(what, (item.id for item in listed if item.where not in kept), "prova prep hf imports them too")
    return items
