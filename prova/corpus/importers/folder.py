"""An audio file, or a folder of them, each with an optional transcript beside it."""

from pathlib import Path

from prova.corpus.audio import AUDIO_SUFFIXES
from prova.corpus.importers import Item, path_id
from prova.errors import InputError
from prova.text.files import read_lines

TRANSCRIPT_SUFFIXES = (".txt", ".TXT", ".lab")


def read_folder(source: Path, transcripts: bool = True) -> list[Item]:
    root, files = source.parent, [source]
    if source.is_dir():
        root, found = source, (path for path in source.rglob("*") if path.suffix.lower() in AUDIO_SUFFIXES)
        hidden = (".", "__MACOSX")
        files = sorted(
            f for f in found if not f.is_dir() and not any(p.startswith(hidden) for p in f.relative_to(root).parts)
        )
        if not files:
            raise InputError(
                f"{source} holds no audio files; it should have some ending in .wav, .flac, .mp3 or the like"
            )
    items = []
    for file in files:
        beside = [path for path in map(file.with_suffix, TRANSCRIPT_SUFFIXES) if transcripts and path.is_file()]
        name = path_id(file.relative_to(root))
        items.append(Item(str(file), name, name, file.absolute(), " ".join(read_lines(beside[0])) if beside else None))
    return items
