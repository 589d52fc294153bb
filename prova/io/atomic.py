"""Outputs that appear whole or not at all. While a command runs, they follow the rule in `outputs.py`."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prova.io.outputs import COMMAND, Output
from prova.io.staging import is_staged, move, new_stage, staged_names


@contextmanager
def staged_directory(out: Path, step: str | None = None) -> Iterator[Path]:
    """Yield a directory whose files move into `out` if the block succeeds. `step` is by default the command.

    Files already in `out` under other names are left alone. On failure `out` is as it was.
    """
    if is_staged(out):
        out.mkdir(parents=True, exist_ok=True)
        yield out
        return
    with new_stage(out) as stage:
        yield stage
        if command := COMMAND.get():
            Output(out, step or command.name).commit(stage)
        else:
            for name in staged_names(stage):
                move(stage / name, out / name)


@contextmanager
def staged_file(out: Path) -> Iterator[Path]:
    """Yield a path with the name of `out`, which becomes `out` if the block succeeds."""
    with staged_directory(out.parent, out.name) as stage:
        yield stage / out.name


def write_bytes(path: Path, contents: bytes) -> None:
    with staged_file(path) as staged:
        staged.write_bytes(contents)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with staged_file(path) as staged, staged.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_json(path: Path, value: Any) -> None:
    write_lines(path, [json.dumps(value, ensure_ascii=False, indent=1, default=str)])
