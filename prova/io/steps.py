"""Skipping work that is up to date.

A step leaves a stamp beside its outputs, with a digest of its inputs and settings and of each file
it wrote. It is up to date while all of those still match.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from prova.io.outputs import Output
from prova.io.progress import say
from prova.io.staging import new_stage
from prova.io.stamps import file_digest as file_digest

# Raise a step's revision when a change to its code alters its output. Only that step is then done again.
# That of "teach" is the search's, which every decode uses too; that of "model" has models trained or tuned again.
FIRST_REVISION = "0.1.0"
REVISIONS = {"prep": "2", "split": "2", "lm": "3", "calibrate": "2", "decode": "3", "model": "2"}
WITHOUT_NETWORKS = ("prep", "split", "subset", "export", "lm", "tag", "calibrate", "route")  # precision is no input
MODEL_FILES = ("model.json", "languages.json", "weights.safetensors", "heard.txt", "MODEL_CARD.md")
CHECKED_EARLY = {"model": MODEL_FILES, "bundle": (*MODEL_FILES, "bundle.json")}


def modified(path: Path) -> tuple[int, int] | None:
    """A file's size and time, which change when it does and cost no reading."""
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


def revision(step: str) -> list[str]:
    """What numbered parts add to their inputs, so that they are done again when that step's code changes."""
    return [REVISIONS[step]] if step in REVISIONS else []


class Step(Output):
    def __init__(self, out: Path, name: str, *inputs: Any):
        """Make the step's key. Only a precision that was asked for counts, so that results can change machines."""
        super().__init__(out, name)
        precision = None if name in WITHOUT_NETWORKS else os.environ.get("PROVA_PRECISION")
        self.key = digest(REVISIONS.get(name, FIRST_REVISION), *inputs, *filter(None, [precision]))

    def up_to_date(self) -> bool:
        """Whether the outputs are up to date. If not, this refuses a folder in which they could not be saved."""
        stamp = self.stamp
        if stamp.key == self.key and all(map(stamp.intact, stamp.files)):
            return True
        self.check(CHECKED_EARLY.get(self.step, ()))
        return False

    def skipped(self) -> bool:
        """Whether the outputs are up to date, with a notice if they are."""
        if done := self.up_to_date():
            say(f"{self.out} is up to date")
        return done

    @contextmanager
    def outputs(self, sparing: str = "", keep: str = "") -> Iterator[Path]:
        """Yield a directory to write in. On success its files replace those of the step's last run; see `commit`."""
        with new_stage(self.out) as stage:
            yield stage
            self.commit(stage, self.key, sparing, keep)
