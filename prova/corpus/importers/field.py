"""A folder as fieldwork leaves it: recordings, with ELAN files, TextGrids and tables for some of them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from prova.corpus.importers import Item, path_id
from prova.corpus.importers.annotations import READERS, annotated_items
from prova.corpus.importers.folder import files_under, media_under, whole_file
from prova.corpus.importers.table import TABLE_SUFFIXES, read_sentence_table
from prova.corpus.rows import NoHeaderError
from prova.errors import InputError
from prova.jobs.progress import say


def read_field(source: Path, tiers: Sequence[str]) -> list[Item]:
    """Every recording that is not transcribed whole is listed as untranscribed too, for segmenting."""
    if not source.is_dir():
        raise InputError(f"{source} is a file; name the folder that holds the recordings and their transcripts")
    root, items = source.resolve(), []
    for file in files_under(root, READERS):
        items += annotated_items(file, root, READERS[file.suffix.lower()](file), tiers)
    for file in files_under(root, TABLE_SUFFIXES):
        try:
            items += read_sentence_table(file)
        except NoHeaderError:
            say(f"{file} has no column called path, file or audio, so it is not read as transcripts")
    names = {file.resolve(): path_id(file.relative_to(root)) for file in media_under(root)}
    items = [replace(item, audio=item.audio.resolve(), split="") for item in items if isinstance(item.audio, Path)]
    items = [replace(item, recording=names.get(Path(str(item.audio)), item.recording)) for item in items]
    whole = {item.audio for item in items if not item.start and item.end is None}
    partly = {item.audio for item in items}
    # A sound file beside an annotated video, or the other way round, holds the same speech.
    twins = {Path(str(audio)).with_suffix("") for audio in partly}
    for file in media_under(root):
        if (audio := file.resolve()) not in whole and (audio in partly or audio.with_suffix("") not in twins):
            items.append(replace(whole_file(file, root, audio not in partly), audio=audio))
    return items
