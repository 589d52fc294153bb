"""Outputs that appear whole or not at all."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prova.errors import InputError


@contextmanager
def staged_directory(out: Path) -> Iterator[Path]:
    """Yield an empty directory whose files move into `out` if the block succeeds.

    Files already in `out` under other names are left alone. On failure `out` is as it was.
    """
    home = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not home.is_dir():
        raise InputError(f"{home} is a file, but a directory is needed here; choose another output path")
    stage = Path(tempfile.mkdtemp(prefix=".prova-", dir=home))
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


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with staged_file(path) as staged, staged.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_json(path: Path, value: Any) -> None:
    write_lines(path, [json.dumps(value, ensure_ascii=False, indent=1, default=str)])
