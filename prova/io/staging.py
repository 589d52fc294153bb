"""Hidden folders in which outputs are written before they move into place, and the lock on an output folder."""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from prova.errors import InputError

LOCK = ".prova.lock"
STAGE = re.compile(r"\.prova-[0-9a-f]{8}[\w-]+")


def is_staged(path: Path) -> bool:
    return any(map(STAGE.fullmatch, path.parts))


def _nearest_folder(out: Path) -> Path:
    home = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not home.is_dir():
        raise InputError(f"{home} is a file, but a directory is needed here; choose another output path")
    return home


@contextmanager
def _holding(file: Path, wait: bool = True) -> Iterator[None]:
    """Hold a lock, whose file is removed with it. A process may take one that it already holds."""
    with FileLock(file.resolve(), is_singleton=True).acquire(blocking=wait) as lock:
        try:
            yield
        finally:
            if lock.lock_counter == 1:
                with suppress(OSError):  # Windows removes it on release instead
                    file.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other writers of `folder` waiting. If it is new and stays empty, it is removed again."""
    home = _nearest_folder(folder).absolute()
    made = [one for one in (folder.absolute(), *folder.absolute().parents) if home in one.parents]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with _holding(folder / LOCK):
            yield
    finally:
        with suppress(OSError):
            for one in made:
                one.rmdir()


@cache
def _sweep(home: Path) -> None:
    """Remove the stages of jobs that were killed: a living job holds its stage's lock."""
    for stage in home.glob(".prova-*"):
        if STAGE.fullmatch(name := stage.name.removesuffix(".lock")):
            with suppress(OSError), _holding(home / f"{name}.lock", wait=False):
                shutil.rmtree(home / name, ignore_errors=True)


@contextmanager
def new_stage(out: Path) -> Iterator[Path]:
    """Yield an empty folder on the file system of `out`, and remove it afterwards."""
    home = _nearest_folder(out)
    for folder in (home.absolute(), *home.absolute().parents[:2]):  # `out` may not have existed for a killed job
        _sweep(folder)
    stage = home / f".prova-{uuid.uuid4().hex[:16]}"
    with _holding(home / f"{stage.name}.lock"):
        stage.mkdir()
        try:
            yield stage
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def staged_names(stage: Path) -> list[str]:
    return sorted(path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file())


def move(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    file.replace(target)


def replace_file(path: Path, contents: bytes) -> None:
    """Write a file whole, over whatever is there. It is for prova's own stamps and caches."""
    with new_stage(path.parent) as stage:
        (stage / path.name).write_bytes(contents)
        move(stage / path.name, path)
