"""A table of audio paths and sentences."""

import re
from pathlib import Path

from prova.corpus.importers import Item, as_id, locate, path_id
from prova.corpus.rows import read_rows
from prova.errors import InputError
from prova.jobs.progress import say

TABLE_SUFFIXES = (".tsv", ".csv", ".xlsx")
COLUMNS = {
    "path": ("path", "file", "audio", "file_name", "filename", "file_path", "filepath", "audio_path", "audio_file",
             "audio_filepath", "wav", "wav_filename"),
    "sentence": ("sentence", "text", "transcript", "transcription"),
    "speaker": ("speaker", "speaker_id", "client_id", "spk"),
    "split": ("split", "set"),
    "id": ("id", "utterance_id", "utt_id"),
    "start": ("start", "start_time"),
    "end": ("end", "end_time"),
}  # fmt: skip


def read_sentence_table(source: Path) -> list[Item]:
    if source.is_dir():
        tables = sorted(
            path for path in source.iterdir() if path.suffix.lower() in TABLE_SUFFIXES and path.name[:2] != "~$"
        )
        if len(tables) != 1:
            raise InputError(f"{source} holds {len(tables)} .tsv, .csv or .xlsx files; name the table itself")
        source = tables[0]
    rows = list(read_rows(source, COLUMNS, ["path"]))
    if rows and "sentence" not in rows[0][1]:
        say(f"{source} has no column called {', '.join(COLUMNS['sentence'])}, so its audio counts as untranscribed")
    for where, row in rows:
        if empty := [column for column in ("path", "split", "id") if row.get(column) == ""]:
            raise InputError(f"{where}: the {empty[0]} is empty; fill it in or remove the row")
    files = {row["path"]: locate(row["path"], source.parent, source.parent / "clips", Path()) for _, row in rows}
    stems_differ = len({file.stem for file in files.values()}) == len(set(files.values()))
    items = []
    for where, row in rows:
        file = files[row["path"]]
        recording = as_id(file.stem) if stems_differ else path_id(Path(row["path"]))
        start, end = (_seconds(row.get(column), where) for column in ("start", "end"))
        if start is None and end is not None and "start" in row:
            raise InputError(f"{where}: there is an end but no start; fill in both, or neither for the whole file")
        name = row.get("id") or (recording if start is None else f"{recording}-{start:010.3f}".replace(".", ""))
        text, speaker, split = row.get("sentence") or None, as_id(row.get("speaker", "")), row.get("split", "").lower()
        custom = {column: cell for column, cell in row.items() if cell and column not in COLUMNS}
        items.append(Item(where, as_id(name), recording, file, text, speaker, start or 0.0, end, None, split, custom))
    return items


def _seconds(cell: str | None, where: str) -> float | None:
    if not cell:
        return None
    if not re.fullmatch(r"(\d+:){0,2}\d{0,9}[.,]?\d{1,20}([eE][+-]?0?\d)?", cell) or re.fullmatch(
        r"[1-9]\d{0,2},\d{3}", cell
    ):
        raise InputError(f"{where}: cannot tell what time '{cell}' is; write seconds, as in 61.25 or 1:01.25")
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(cell.replace(",", ".").split(":"))))
