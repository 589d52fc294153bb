"""A cut's link to its audio file: the path, and a digest of the contents by which the file is known."""

from pathlib import Path
from typing import Any

from prova.corpus.audio import audio_digest
from prova.io.moves import candidates

Cut = dict[str, Any]
DIGEST = "audio_digest"


def audio_path(cut: Cut) -> Path:
    return Path(cut["recording"]["sources"][0]["source"])


def recorded_digest(cut: Cut) -> str | None:
    """The digest stored in a cut. Older and foreign cuts have none, nor those whose audio is in their directory."""
    custom = cut.get("custom")
    return str(custom[DIGEST]) if isinstance(custom, dict) and DIGEST in custom else None


def with_digest(cut: Cut) -> Cut:
    if recorded_digest(cut) or not (file := audio_path(cut)).is_file():
        return cut
    return cut | {"custom": (cut.get("custom") or {}) | {DIGEST: audio_digest(file)}}


def pointed_at(cut: Cut, file: Path) -> Cut:
    recording = cut["recording"]
    return cut | {"recording": recording | {"sources": [recording["sources"][0] | {"source": str(file)}]}}


def was_replaced(cut: Cut) -> bool:
    """Whether another recording is now where the cut's was."""
    return bool(known := recorded_digest(cut)) and audio_path(cut).is_file() and audio_digest(audio_path(cut)) != known


class AudioFinder:
    """Points the cuts stored in a folder at their audio, if that has moved along with the folder.

    Only the first cut's file is looked for, so a manifest whose audio is in place costs nothing more to read.
    """

    def __init__(self, folder: Path):
        self.folder, self.looked = folder, False
        self.move: tuple[Path, Path] | None = None

    def __call__(self, cut: Cut) -> Cut:
        if not self.looked:
            self.looked, self.move = True, self._move_of(cut)
        if self.move and (file := audio_path(cut)).is_relative_to(self.move[0]) and not file.exists():
            return pointed_at(cut, self.move[1] / file.relative_to(self.move[0]))
        return cut

    def _move_of(self, cut: Cut) -> tuple[Path, Path] | None:
        file, known = audio_path(cut), recorded_digest(cut)
        if not file.is_absolute() or file.exists():
            return None
        # A name alone, such as 001.wav, is no evidence.
        for old, new in candidates(file, self.folder, 1 if known else 2):
            if (found := new / file.relative_to(old)).is_file() and known in (None, audio_digest(found)):
                return old, new
        return None
