"""Reading users' text files, and Kaldi's `key value` tables."""

import bz2
import gzip
import lzma
import unicodedata
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from prova.errors import InputError, first_line
from prova.jobs.atomic import write_lines

OPENERS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 file, plain or compressed, without their endings."""
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as file:
            for line in file:
                if "\0" in line:
                    raise UnicodeError
                yield line.rstrip("\n")
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text; save it again with the encoding UTF-8") from None
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; check the path") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or first_line(error)
        raise InputError(f"cannot read {path} ({reason}); check that it is a whole text file") from None


def read_table(path: Path) -> dict[str, str]:
    """Each line's first field, and the rest of the line, in NFC."""
    table: dict[str, str] = {}
    for number, key, value in table_rows(path):
        if key in table:
            raise InputError(f"{path}, line {number}: id '{key}' appears twice; give each line its own id")
        table[key] = value
    return table


def table_rows(path: Path) -> Iterator[tuple[int, str, str]]:
    for number, line in enumerate(read_lines(path), 1):
        if fields := unicodedata.normalize("NFC", line).split(None, 1):
            yield number, fields[0], fields[1].strip() if len(fields) > 1 else ""


@contextmanager
def table_writer(path: Path) -> Iterator[Callable[[str, str], None]]:
    """Yield a function that adds a row. Only rows that come out of order are held in memory, to be sorted."""
    last, ordered = "", True

    def add(key: str, value: str) -> None:
        nonlocal last, ordered
        last, ordered = key, ordered and key > last
        file.write(f"{key} {value}".rstrip() + "\n")

    with path.open("w", encoding="utf-8", newline="\n") as file:
        yield add
    if not ordered:
        write_table(path, read_table(path))


def write_table(path: Path, table: Mapping[str, str]) -> None:
    write_lines(path, (f"{key} {table[key]}".rstrip() for key in sorted(table)))


def text_files(folder: Path) -> list[Path]:
    return [file for suffix in ("", *OPENERS) for file in sorted(folder.glob(f"*.txt{suffix}"))]
