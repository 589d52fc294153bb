"""The feature cache: outputs of frozen layers, in files that are written once and never changed.

A file holds a few minutes of speech and appears by an atomic rename. So a killed pass loses only
its last batch, and jobs can share the cache, on any file system, without locks.
"""

import os
import uuid
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from prova.errors import InputError
from prova.io.staging import replace_file

DEFAULT_LIMIT_GB = 50.0
KEPT_BYTES = 1_500_000_000  # four hours of speech, for a head alone

T = TypeVar("T")


def cache_root(kind: str = "features-v1") -> Path:
    return Path(os.environ.get("PROVA_CACHE") or Path.home() / ".cache" / "prova") / kind


def limit_bytes() -> int:
    value = os.environ.get("PROVA_CACHE_GB") or DEFAULT_LIMIT_GB
    try:
        return int(float(value) * 1e9)
    except ValueError:
        raise InputError(f"PROVA_CACHE_GB is '{value}'; set it to a number of gigabytes") from None


class FeatureStore:
    """Tensors by key, for one checkpoint, depth and precision."""

    def __init__(self, name: str):
        self.folder = cache_root() / name
        self.files: dict[str, Path] = {}
        self._used: set[Path] = set()
        self.refresh()

    def refresh(self) -> None:
        """Find what other jobs have stored."""
        for file in sorted({*self.folder.glob("*.safetensors")} - {*self.files.values()}):
            with suppress(SafetensorError, OSError), safe_open(file, "pt") as tensors:
                self.files.update(dict.fromkeys(tensors.keys(), file))

    def __contains__(self, key: str) -> bool:
        return key in self.files

    def get(self, key: str) -> Tensor | None:
        return self._read(key, lambda tensors: tensors.get_tensor(key).clone())

    def length(self, key: str) -> int | None:
        return self._read(key, lambda tensors: tensors.get_slice(key).get_shape()[0])

    def _read(self, key: str, take: Callable[[Any], T]) -> T | None:
        """None if the key was never stored, or its file has since been evicted or damaged."""
        if file := self.files.get(key):
            with suppress(SafetensorError, OSError), safe_open(file, "pt") as tensors:
                if file not in self._used:
                    self._used.add(file)
                    with suppress(OSError):  # another user's file can be read but not touched
                        os.utime(file)
                return take(tensors)
        return None

    def put(self, tensors: Mapping[str, Tensor]) -> None:
        file = self.folder / f"{uuid.uuid4().hex}.safetensors"
        replace_file(file, save(dict(tensors)))
        self.files.update(dict.fromkeys(tensors, file))
        _evict()


class MemoryCache:
    """Features held in memory. It fills once and evicts nothing, since each epoch wants everything again."""

    def __init__(self) -> None:
        self.items: dict[Hashable, dict[int, Tensor]] = {}
        self.room = KEPT_BYTES

    def put(self, key: Hashable, features: dict[int, Tensor]) -> None:
        size = sum(tensor.nbytes for tensor in features.values())
        if size <= self.room:
            self.items[key], self.room = features, self.room - size


def _evict() -> None:
    """Delete the least recently used files until the cache is within its limit."""
    files = []
    for file in cache_root().glob("*/*.safetensors"):
        with suppress(FileNotFoundError):
            status = file.stat()
            files.append((status.st_mtime_ns, status.st_size, file))
    excess = sum(size for _, size, _ in files) - limit_bytes()
    for _, size, file in sorted(files):
        if excess <= 0:
            break
        file.unlink(missing_ok=True)
        excess -= size
