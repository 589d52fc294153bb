"""A folder as fieldwork leaves it: recordings, with ELAN files, TextGrids and tables for some of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from prova.corpus.importers import Item, path_id
from prova.corpus.importers.annotations import READERS, annotated_items
from prova.corpus.importers.folder import files_under, media_under, whole_file
from prova.corpus.importers.table import TABLE_SUFFIXES, read_sentence_table
from prova.corpus.licences import RESTRICTED, tier_of
from prova.corpus.rows import NoHeaderError
from prova.errors import InputError
from prova.jobs.progress import say

TERMS = ("source", "licence", "license")  # the rest of a recording has those of its transcribed parts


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
    by_file = defaultdict(list)
    for item in items:
        by_file[item.audio].append(item)
    # A sound file beside an annotated video, or the other way round, holds the same speech.
    twins = {Path(str(audio)).with_suffix("") for audio in by_file}
    for file in media_under(root):
        own = by_file.get(audio := file.resolve(), [])
        if not any(map(_is_whole, own)) and (own or audio.with_suffix("") not in twins):
            terms = {key: value for item in own for key, value in item.custom.items() if key in TERMS}
            terms |= {"tier": RESTRICTED} if any(map(_is_restricted, own)) else {}
            by_file[audio].append(replace(whole_file(file, root, not own), audio=audio, custom=terms))
        elif about := next((item for item in own if _is_whole(item) and item.text is None), None):
            by_file[audio] = [_described(item, about) for item in own]
    return [item for own in by_file.values() for item in own]


def _is_whole(item: Item) -> bool:
    return not item.start and item.end is None


def _is_restricted(item: Item) -> bool:
    return tier_of(item.custom.get("tier")) == RESTRICTED


def _described(item: Item, about: Item) -> Item:
    """A row that names a recording and gives no text describes all that is in it."""
    custom = {key: value for key, value in about.custom.items() if key != "tier"} | item.custom
    restricted = {"tier": RESTRICTED} if _is_restricted(about) else {}
    return replace(item, speaker=item.speaker or about.speaker, custom=custom | restricted)
