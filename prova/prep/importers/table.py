"""A table of audio paths and sentences."""

from pathlib import Path

from prova.errors import InputError
from prova.io.progress import say
from prova.io.tables import read_rows
from prova.io.workbooks import WORKBOOK_SUFFIXES
from prova.prep.importers import Item, as_id, locate, path_id
from prova.prep.importers.links import Finder
from prova.prep.importers.times import read_spans

TABLE_SUFFIXES = (".tsv", ".csv", *WORKBOOK_SUFFIXES)
COLUMNS = {
    "path": ("path", "file", "audio", "file_name", "filename", "file_path", "filepath", "audio_path", "audio_file",
             "audio_filepath", "wav", "wav_filename", "sound_file", "media_file"),
    "sentence": ("sentence", "text", "transcript", "transcription"),
    "speaker": ("speaker", "speaker_id", "client_id", "spk", "speakerid", "spk_id", "speaker_name", "speaker_code",
                "participant", "participant_id", "talker", "consultant", "informant", "locuteur", "hablante"),
    "split": ("split", "set"),
    "id": ("id", "utterance_id", "utt_id"),
}  # fmt: skip
TERMS = ("source", "licence", "license", "tier")


def read_sentence_table(source: Path, finder: Finder | None = None) -> list[Item]:
    if source.is_dir():
        tables = sorted(p for p in source.iterdir() if p.suffix.lower() in TABLE_SUFFIXES and p.name[0] not in "~.")
        if len(tables) != 1:
            raise InputError(f"{source} holds {len(tables)} tables or workbooks; name the table itself")
        source = tables[0]
    if not (rows := list(read_rows(source, COLUMNS, ["path"]))):
        return []
    for where, row in rows:
        if empty := [column for column in ("path", "split", "id") if row.get(column) == ""]:
            raise InputError(f"{where}: the {empty[0]} is empty; fill it in or remove the row")
    files = _files(source, list(dict.fromkeys(row["path"] for _, row in rows)), finder or Finder.around(source))
    free = [column for column in rows[0][1] if column not in COLUMNS and column not in TERMS]
    spans, timing = read_spans(source, rows, [files[row["path"]] for _, row in rows], free)
    if "sentence" not in rows[0][1]:
        say(f"{source} has no column called {', '.join(COLUMNS['sentence'])}, so it gives no transcripts")
    if notes := [f"'{column}'" for column in free if column not in timing]:
        say(
            f"{source}: {len(notes)} columns are only kept as notes: {', '.join(notes)}; "
            "if one is the text, speaker, start, end, tier or licence, call it that"
        )
    stems_differ = len({file.stem for file in files.values()}) == len(set(files.values()))
    items = []
    for (where, row), (start, end) in zip(rows, spans, strict=True):
        file = files[row["path"]]
        recording = as_id(file.stem) if stems_differ else path_id(Path(row["path"].replace("\\", "/")))
        name = row.get("id") or (recording if start is None else f"{recording}-{start:010.3f}".replace(".", ""))
        text, speaker, split = row.get("sentence") or None, as_id(row.get("speaker", "")), row.get("split", "").lower()
        custom = {column: cell for column, cell in row.items() if cell and column not in (*COLUMNS, *timing)}
        items.append(Item(where, as_id(name), recording, file, text, speaker, start or 0.0, end, None, split, custom))
    return items


def _files(table: Path, names: list[str], finder: Finder) -> dict[str, Path]:
    """The file of each name. One that is not where it is said to be is looked for, among those that no row names."""
    files = {name: locate(name, table.parent, table.parent / "clips", Path()) for name in names}
    taken = set(files.values())
    for name in names:
        found = None if files[name].is_file() else finder.find([name], table)
        if found and (found not in taken or not Path(name.replace("\\", "/")).parent.name):
            files[name] = found
    return files
