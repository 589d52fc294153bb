"""Stamps: the hidden record, beside a step's outputs, of what it wrote and from what."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from prova.io.staging import replace_file


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


@dataclass
class Stamp:
    path: Path
    key: str | None = None  # a digest of the step's inputs and settings
    files: dict[str, str] = field(default_factory=dict)  # the digest of each, by its name in the folder
    pending: dict[str, str] = field(default_factory=dict)  # those that were about to move in when a job was killed
    sources: list[list[str]] = field(default_factory=list)  # each as seen from the folder, and as an absolute path

    @classmethod
    def read(cls, path: Path) -> "Stamp":
        """A stamp that is missing or damaged is empty."""
        try:
            found = json.loads(path.read_bytes())
            sources = [list(map(str, places)) for places in found.get("sources", ())]
            return cls(path, found["key"], dict(found["files"]), dict(found.get("pending", ())), sources)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return cls(path)

    def write(self) -> None:
        record = {"key": self.key, "files": dict(sorted(self.files.items()))}
        more = {name: value for name in ("pending", "sources") if (value := getattr(self, name))}
        replace_file(self.path, f"{json.dumps(record | more, indent=1)}\n".encode())

    @property
    def names(self) -> list[str]:
        return sorted(self.files | self.pending)

    def lists(self, name: str) -> bool:
        return name in self.files or name in self.pending

    def intact(self, name: str) -> bool:
        """Whether the step wrote that file, and nobody has changed it since."""
        file, digests = self.path.parent / name, {self.files.get(name), self.pending.get(name)} - {None}
        return bool(digests) and file.is_file() and file_digest(file) in digests

    def record_sources(self, sources: Iterable[Path]) -> None:
        self.sources = []
        for source in sources:
            self.sources.append([str(source)])
            with suppress(ValueError):  # on another drive
                self.sources[-1].insert(0, os.path.relpath(source, self.path.parent.resolve()))

    def source_paths(self) -> list[Path]:
        """Where its sources are, whether the folder has moved with them or without them. Some may be gone."""
        paths = ((self.path.parent.resolve() / place).resolve() for places in self.sources for place in places)
        return [path for path in dict.fromkeys(paths) if path.exists()]


def stamps_in(folder: Path) -> Iterator[Stamp]:
    return map(Stamp.read, sorted(folder.glob(".*.stamp")))


def stamps_listing(file: Path) -> Iterator[tuple[Stamp, str]]:
    """The stamps in a file's folder, or in the one above, that list it, and the name that they know it by."""
    file = file.parent.resolve() / file.name
    for folder in file.parents[:2]:
        name = file.relative_to(folder).as_posix()
        yield from ((stamp, name) for stamp in stamps_in(folder) if stamp.lists(name))


def was_edited(file: Path) -> bool:
    """Whether prova wrote the file, and it has been changed since."""
    intact = [stamp.intact(name) for stamp, name in stamps_listing(file)] if file.is_file() else []
    return bool(intact) and not any(intact)
