"""Audio that lies inside a Parquet file or a tar archive."""

import tarfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prova.errors import InputError, first_line


@dataclass(frozen=True)
class Packed:
    container: Path
    member: str  # a file's name in an archive, or a row's number
    suffix: str
    column: str = ""  # in a Parquet file


@contextmanager
def opened_parquet(path: Path) -> Iterator[Any]:
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            yield file
    except (pyarrow.ArrowException, UnicodeError, OSError) as error:
        raise InputError(f"cannot read {path} as Parquet ({first_line(error)}); download it again") from None


def unpack(container: Path, targets: Mapping[Packed, Path]) -> None:
    """Write each wanted member to its target, in one pass over the container."""
    wanted, column = {packed.member: target for packed, target in targets.items()}, next(iter(targets)).column
    for member, contents in _rows(container, column) if column else _files(container):
        if target := wanted.pop(member, None):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(contents)
    if wanted:
        raise InputError(f"{container} holds no audio for {next(iter(wanted))}; download it again")


def _rows(path: Path, column: str) -> Iterator[tuple[str, bytes]]:
    with opened_parquet(path) as file:
        cells = (cell for batch in file.iter_batches(16, columns=[column]) for cell in batch.column(0).to_pylist())
        for number, cell in enumerate(cells):
            if contents := cell.get("bytes") if isinstance(cell, dict) else cell:
                yield str(number), contents


def _files(path: Path) -> Iterator[tuple[str, bytes]]:
    try:
        with tarfile.open(path, "r|*") as archive:
            for member in archive:
                if member.isfile() and (file := archive.extractfile(member)):
                    yield Path(member.name).name, file.read()
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path} as an archive ({first_line(error)}); download it again") from None
