"""Skipping work that is up to date.

A step leaves a stamp beside its outputs, with a digest of its inputs and settings and of each file
it wrote. It is up to date while all of those still match.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from prova import __version__
from prova.jobs.atomic import staged_directory, write_json
from prova.jobs.progress import say


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def modified(path: Path) -> tuple[int, int] | None:
    """Changes when the file does, and costs no reading."""
    status = path.stat() if path.is_file() else None
    return status and (status.st_size, status.st_mtime_ns)


def digest(*parts: Any) -> str:
    """Identifies JSON-like values and settings. A path stands for its file's contents.

    An iterator stands for the list of its items, which is never held in memory.
    """

    def plain(value: Any) -> Any:
        if isinstance(value, Path):
            return file_digest(value) if value.is_file() else None
        return value.model_dump(mode="json") if isinstance(value, BaseModel) else vars(value)

    def add(values: Iterable[Any]) -> None:
        hashed.update(b"[")
        for number, value in enumerate(values):
            hashed.update(b", " if number else b"")
            if isinstance(value, Iterator):
                add(value)
            else:
                hashed.update(encode(value).encode())
        hashed.update(b"]")

    hashed, encode = hashlib.sha256(), json.JSONEncoder(default=plain, sort_keys=True).encode
    add(parts)
    return hashed.hexdigest()[:24]


class Step:
    def __init__(self, out: Path, name: str, *inputs: Any):
        self.out, self.key = out, digest(__version__, *inputs)
        self.stamp = out / f".{name}.stamp"

    def _read(self) -> tuple[str | None, dict[str, str]]:
        try:
            stamp = json.loads(self.stamp.read_bytes())
            return stamp["key"], dict(stamp["files"])
        except (OSError, ValueError, KeyError, TypeError):
            return None, {}

    def _intact(self, name: str, files: dict[str, str]) -> bool:
        return name in files and (self.out / name).is_file() and file_digest(self.out / name) == files[name]

    def up_to_date(self) -> bool:
        key, files = self._read()
        return key == self.key and all(self._intact(name, files) for name in files)

    def foreign(self, name: str, staged: Path) -> bool:
        """Whether there is a file of that name which this step has never written, nor is about to."""
        same = staged.is_file() and self._intact(name, {name: file_digest(staged)})
        return (self.out / name).exists() and name not in self._read()[1] and not same

    def clear(self) -> None:
        """Remove what this step last wrote, and its stamp."""
        self._remove(self._read()[1])
        self.stamp.unlink(missing_ok=True)

    def _remove(self, files: dict[str, str]) -> None:
        # A file that was edited since is the user's, and a stamp cannot reach outside its directory.
        for name in files:
            if (self.out / name).resolve().is_relative_to(self.out.resolve()) and self._intact(name, files):
                (self.out / name).unlink()

    @contextmanager
    def outputs(self, sparing: str | None = None) -> Iterator[Path]:
        """Yield a directory to write in. On success its files replace those of the step's last run.

        The folder `sparing` holds files that people edit. Those that they have are never replaced.
        """
        with staged_directory(self.out) as stage:
            yield stage
            written = self._read()[1]
            for path in list((stage / sparing).glob("*")) if sparing else ():
                name = str(path.relative_to(stage))
                names = (name, *(str(Path(name).with_stem(f"{path.stem}.new{n}")) for n in range(1, 1000)))
                free = next(
                    one
                    for one in names
                    if not (self.out / one).exists()
                    or self._intact(one, written)
                    or self._intact(one, {one: file_digest(path)})
                )
                if free != name:
                    path.rename(stage / free)
                    say(f"{self.out / name} was edited, so it stays as it is; the new one is {Path(free).name}")
            files = {str(path.relative_to(stage)): file_digest(path) for path in stage.rglob("*") if path.is_file()}
        self._remove({name: value for name, value in self._read()[1].items() if name not in files})
        write_json(self.stamp, {"key": self.key, "files": dict(sorted(files.items()))})
