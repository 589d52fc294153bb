"""Outputs that appear whole or not at all."""

import json
import os
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from prova.errors import InputError

ABANDONED_SECONDS = 14 * 24 * 3600  # whether another machine's job is alive cannot be known sooner


@cache
def _machine() -> str:
    """Tells apart the places whose process numbers mean different things."""
    space = Path("/proc/self/ns/pid")
    return f"{zlib.crc32(f'{os.uname().nodename} {space.stat().st_ino if space.exists() else 0}'.encode()):08x}"


@cache
def _sweep(home: Path) -> None:
    """Remove the staging folders of jobs that were killed."""
    for folder in home.glob(".prova-*"):
        if match := re.fullmatch(r"\.prova-(\w{8})-(\d{1,9})-\w+", folder.name):
            try:
                if match[1] == _machine():
                    os.kill(int(match[2]), 0)
                elif time.time() - folder.stat().st_mtime > ABANDONED_SECONDS:
                    raise ProcessLookupError
            except ProcessLookupError:
                shutil.rmtree(folder, ignore_errors=True)
            except OSError:
                continue


@contextmanager
def staged_directory(out: Path) -> Iterator[Path]:
    """Yield an empty directory whose files move into `out` if the block succeeds.

    Files already in `out` under other names are left alone. On failure `out` is as it was.
    """
    home = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not home.is_dir():
        raise InputError(f"{home} is a file, but a directory is needed here; choose another output path")
    _sweep(home.absolute())
    stage = Path(tempfile.mkdtemp(prefix=f".prova-{_machine()}-{os.getpid()}-", dir=home))
    try:
        yield stage
        for file in sorted(path for path in stage.rglob("*") if path.is_file()):
            target = out / file.relative_to(stage)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


@contextmanager
def staged_file(out: Path) -> Iterator[Path]:
    """Yield a path with the name of `out`, which replaces `out` if the block succeeds."""
    with staged_directory(out.parent) as stage:
        yield stage / out.name


def write_bytes(path: Path, contents: bytes) -> None:
    with staged_file(path) as staged:
        staged.write_bytes(contents)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with staged_file(path) as staged, staged.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_json(path: Path, value: Any) -> None:
    write_lines(path, [json.dumps(value, ensure_ascii=False, indent=1, default=str)])
