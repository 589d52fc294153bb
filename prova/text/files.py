"""Reading users' text files, and Kaldi's `key value` tables."""

import bz2
import gzip
import lzma
import unicodedata
import zlib
from collections.abc import Callable, Iterator, Mapping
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
    for number, line in enumerate(read_lines(path), 1):
        if fields := unicodedata.normalize("NFC", line).split(None, 1):
            if fields[0] in table:
                raise InputError(f"{path}, line {number}: id '{fields[0]}' appears twice; give each line its own id")
            table[fields[0]] = fields[1].strip() if len(fields) > 1 else ""
    return table


def write_table(path: Path, table: Mapping[str, str]) -> None:
    write_lines(path, (f"{key} {table[key]}".rstrip() for key in sorted(table)))


def text_files(folder: Path) -> list[Path]:
    return [file for suffix in ("", *OPENERS) for file in sorted(folder.glob(f"*.txt{suffix}"))]
