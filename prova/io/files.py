"""Reading users' text files, and Kaldi's `key value` tables."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import os
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any, AnyStr, TypeVar

from prova.errors import InputError, first_line
from prova.io.atomic import write_lines
from prova.io.encodings import MAC, NAMES, WINDOWS, detect
from prova.io.progress import say

T = TypeVar("T")


def _open_zstd(path: Path, mode: str) -> IO[bytes]:
    import pyarrow

    return pyarrow.input_stream(path, compression="zstd")


OPENERS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open, ".zst": _open_zstd}
BLOCK = 1 << 16
BOM = "\ufeff"
SAVE_AGAIN = "save it again with the encoding UTF-8 (in Excel, as CSV UTF-8)"
_NOT_TEXT = re.compile(rf"^{BOM}|\x1b\[[\d;]*m", re.MULTILINE)  # as joining files, or copying from a terminal, leaves
_announced: set[tuple[Path, str]] = set()  # a folder of such files gets one notice

# Bytes that do not decode become NUL, which no text holds, so that the error can name their line.
codecs.register_error("prova.nul", lambda error: ("\0", getattr(error, "end", 0)))


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a text file, plain or compressed, without their endings. It is read a block at a time."""
    with _opened(path) as file:
        yield from _lines(file, path)


def filled_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, after its place in the file, for messages."""
    return ((f"{path}, line {number}", line) for number, line in enumerate(read_lines(path), 1) if line.strip())


def json_rows(path: Path, parse: Callable[[Any], T], problem: str) -> Iterator[tuple[str, T]]:
    """Each line's place and parsed JSON. `problem` says what a bad line is, and may quote the parser's `{reason}`."""
    for where, line in filled_lines(path):
        try:
            yield where, parse(json.loads(line))
        except (ValueError, LookupError, TypeError, AttributeError, AssertionError) as error:
            raise InputError(f"{where}: {problem.format(reason=first_line(error))}") from None


def read_text(path: Path) -> str:
    """A whole text file, with a line feed after each line."""
    return "".join(f"{line}\n" for line in read_lines(path))


def decode_text(contents: bytes, source: Path) -> str:
    """Decode bytes that are already in memory, as `read_text` does a file."""
    return "".join(f"{line}\n" for line in _lines(io.BytesIO(contents), source))


def encoding_of(path: Path) -> str:
    """The usual name of a file's encoding: one of `encodings.NAMES`, or ASCII if the file shows no other."""
    with _opened(path) as file:
        return next((NAMES[encoding] for encoding, _ in _blocks(file, path) if encoding), "ASCII")


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; check the path") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or first_line(error)
        raise InputError(f"cannot read {path} ({reason}); check that it is a whole text file") from None


def _blocks(file: IO[bytes], source: Path) -> Iterator[tuple[str | None, bytes]]:
    """Each block with the file's encoding, which is None for as long as the file has been ASCII."""
    encoding = None
    while block := file.read(BLOCK):
        if not encoding and not block.isascii():
            block += (more := file.read(BLOCK))
            if not (encoding := detect(block, len(more) < BLOCK)):
                raise InputError(f"{source} is not UTF-8 text, and its encoding cannot be told; {SAVE_AGAIN}")
            if encoding in (WINDOWS, MAC) and (source.parent, encoding) not in _announced and b"\0" not in block:
                _announced.add((source.parent, encoding))
                word = next(word for word in re.split(rb"[\s,;\"]", block) if not word.isascii())
                say(f"{source} is read as {NAMES[encoding]}, as in '{word[:40].decode(encoding)}'")
        yield encoding, block


def _lines(file: IO[bytes], source: Path) -> Iterator[str]:
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    decoder, rest, count = None, "", 0
    for encoding, block in chain(_blocks(file, source), [(None, b"")]):
        decoder = decoder or (codecs.getincrementaldecoder(encoding)("prova.nul") if encoding else None)
        text = rest + newlines.decode(decoder.decode(block, not block) if decoder else block.decode(), not block)
        if "\0" in text:
            number = count + text.count("\n", 0, text.index("\0")) + 1
            raise InputError(f"{source}, line {number}: this is not UTF-8 text, or is damaged; {SAVE_AGAIN}")
        *lines, rest = (_NOT_TEXT.sub("", text) if BOM in text or "\x1b" in text else text).split("\n")
        count += len(lines)
        yield from lines
    if rest:
        yield rest


def spliced(contents: AnyStr, edits: Iterable[tuple[int, int, AnyStr]]) -> AnyStr:
    """Replace some ranges of a file's contents, each given as its start, its stop and what takes its place."""
    pieces: list[AnyStr] = []
    done = 0
    for start, stop, new in sorted(edits):
        pieces += [contents[done:start], new]
        done = stop
    return contents[:0].join(pieces) + contents[done:]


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


def files_under(folder: Path) -> list[Path]:
    """The files in a folder and its subfolders, linked ones too, less hidden ones. Each comes once."""
    found: dict[Path, Path] = {}
    seen = set()
    for root, folders, names in os.walk(folder, followlinks=True):
        seen.add(Path(root).resolve())
        folders[:] = sorted(name for name in folders if name[0] != "." and Path(root, name).resolve() not in seen)
        for name in sorted(name for name in names if name[0] != "."):
            found.setdefault(Path(root, name).resolve(), Path(root, name))
    return list(found.values())
