"""Finding the recording that a link or a table names, after the files have left the computer that wrote it."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePath, PureWindowsPath

from prova.corpus.audio import AUDIO_SUFFIXES, VIDEO_SUFFIXES
from prova.errors import InputError
from prova.grouping import grouped
from prova.io.files import files_under

MEDIA_SUFFIXES = AUDIO_SUFFIXES | VIDEO_SUFFIXES
LOSSLESS = (".wav", ".flac", ".aif", ".aiff")
# Folders that sort files by kind, and so do not tell one session from another.
BY_KIND = {
    *("audio", "video", "media", "sound", "recording", "clip"),
    *("eaf", "elan", "textgrid", "praat", "annotation", "transcript", "transcription"),
    *(suffix[1:] for suffix in MEDIA_SUFFIXES),
}


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def session_of(file: PurePath) -> tuple[str, ...]:
    """A file's folders, less those such as `audio` or `eaf`."""
    names = (folded(part) for part in file.parent.parts if part != "..")
    return tuple(name for name in names if name not in BY_KIND and name.removesuffix("s") not in BY_KIND)


def is_video(file: Path) -> bool:
    return file.suffix.lower() in {*VIDEO_SUFFIXES, ".mp4", ".webm", ".3gp"}


def preference(file: Path) -> tuple[int, int, Path]:
    """Sorts the files of one recording, with the best sound first."""
    return 0 if file.suffix.lower() in LOSSLESS else 1 + is_video(file), len(file.parts), file


class Finder:
    """The media files under a folder, which is listed only once a file has to be looked for."""

    def __init__(self, root: Path):
        self.root = root.absolute()

    @classmethod
    def around(cls, file: Path) -> "Finder":
        """Search round one file: its folder, or the one above if that sorts files by kind."""
        file = file.absolute()
        return cls(file.parent if session_of(Path(file.parent.name, file.name)) else file.parent.parent)

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        media = (file for file in files_under(self.root) if file.suffix.lower() in MEDIA_SUFFIXES)
        return grouped(media, lambda file: folded(file.stem))

    def find(self, links: Sequence[str], home: Path, anywhere: bool = False) -> Path | None:
        """The file with the name that a link in `home` ends in, in any letter case, or else in another format.

        It must lie in the session of `home` or above it, in a folder of the name that the link gives, or below `home`
        if the link gives none that could be here. With `anywhere`, the only file of that very name will do too.
        """
        own = session_of(home.absolute())
        for link in map(PureWindowsPath, links):
            named = folded(link.stem if link.suffix.lower() in MEDIA_SUFFIXES else link.name)
            said, ranked = session_of(link), defaultdict(list)
            exact = [file for file in self._by_stem.get(named, ()) if folded(file.name) == folded(link.name)]
            for file in self._by_stem.get(named, ()):
                session = session_of(file)
                shared = _in_common(session, own)
                agreed = _in_common(session[::-1], said[::-1])
                below = shared == len(own) and (bool(link.anchor) or not said)
                if shared == len(session) or agreed or below or (anywhere and exact == [file]):
                    ranked[file in exact, agreed, shared, -len(session)].append(file)
            if best := sorted(ranked[max(ranked)] if ranked else (), key=preference):
                if rivals := [file for file in best if session_of(file) != session_of(best[0])]:
                    raise InputError(f"{home}: '{link.name}' could be {best[0]} or {rivals[0]}; give its whole path")
                return best[0]
        return None


def _in_common(first: Sequence[str], second: Sequence[str]) -> int:
    """How many leading folders agree."""
    pairs = list(zip(first, second, strict=False))
    return next((count for count, (one, other) in enumerate(pairs) if one != other), len(pairs))
