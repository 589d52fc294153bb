"""An audio or video file, or a folder of them, each with an optional transcript beside it."""

from collections.abc import Collection
from pathlib import Path

from prova.corpus.audio import AUDIO_SUFFIXES, VIDEO_SUFFIXES
from prova.corpus.importers import Item, path_id
from prova.errors import InputError
from prova.text.files import read_lines

TRANSCRIPT_SUFFIXES = (".txt", ".TXT", ".lab")
HIDDEN = (".", "__MACOSX", "~$")  # the last is a spreadsheet program's lock file


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.suffix.lower() in suffixes and not path.is_dir())
    return sorted(f for f in found if not any(part.startswith(HIDDEN) for part in f.relative_to(folder).parts))


def media_under(folder: Path) -> list[Path]:
    """A video is passed over if its sound lies beside it as an audio file."""
    audio = files_under(folder, AUDIO_SUFFIXES)
    stems = {file.with_suffix("") for file in audio}
    return sorted(
        [*audio, *(file for file in files_under(folder, VIDEO_SUFFIXES) if file.with_suffix("") not in stems)]
    )


def media_beside(file: Path) -> Path | None:
    suffixes = (".wav", *sorted(AUDIO_SUFFIXES), *sorted(VIDEO_SUFFIXES))
    places = (file.with_suffix(spelling) for suffix in suffixes for spelling in (suffix, suffix.upper()))
    return next((place for place in places if place.is_file()), None)


def read_folder(source: Path, transcripts: bool = True) -> list[Item]:
    root, files = (source, media_under(source)) if source.is_dir() else (source.parent, [source])
    if not files:
        raise InputError(f"{source} holds no audio files; it should have some ending in .wav, .flac, .mp3 or the like")
    return [whole_file(file, root, transcripts) for file in files]


def whole_file(file: Path, root: Path, transcripts: bool) -> Item:
    beside = [path for path in map(file.with_suffix, TRANSCRIPT_SUFFIXES) if transcripts and path.is_file()]
    name = path_id(file.relative_to(root))
    return Item(str(file), name, name, file.absolute(), " ".join(read_lines(beside[0])) if beside else None)
