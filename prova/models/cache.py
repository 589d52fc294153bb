"""The feature cache: outputs of frozen layers, one file for each clip, named by its key.

There is no index to read or to keep. A file appears by an atomic rename and never changes, so jobs can share the cache.
"""

import hashlib
import os
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from prova.io.staging import move, new_stage
from prova.models.cache_space import space_of

KEPT_BYTES = 1_500_000_000  # four hours of speech, for a head alone

T = TypeVar("T")


def cache_root(kind: str = "features-v2") -> Path:
    return Path(os.environ.get("PROVA_CACHE") or Path.home() / ".cache" / "prova") / kind


class FeatureStore:
    """Tensors by key, for one checkpoint, precision and output. Reading one marks it as recently used."""

    def __init__(self, name: str):
        self.folder, self._first_format = cache_root() / name, cache_root("features-v1") / name

    def file(self, key: str) -> Path:
        name = hashlib.sha256(key.encode()).hexdigest()[:32]
        return self.folder / name[:2] / f"{name[2:]}.safetensors"

    def get(self, key: str) -> Tensor | None:
        return self._read(key, lambda tensors: tensors.get_tensor(key).clone())

    def length(self, key: str) -> int | None:
        return self._read(key, lambda tensors: tensors.get_slice(key).get_shape()[0])

    def _read(self, key: str, take: Callable[[Any], T]) -> T | None:
        """None if the key was never stored, or its file has since been evicted or damaged."""
        found = _read_file(self.file(key), take)
        return _read_file(self._earlier[key], take) if found is None and key in self._earlier else found

    @cached_property
    def _earlier(self) -> dict[str, Path]:
        """The file of each key in the cache's first format, in which a file held many clips under a random name."""
        files: dict[str, Path] = {}
        for file in self._first_format.glob("*.safetensors"):
            with suppress(SafetensorError, OSError), safe_open(file, "pt") as tensors:
                files.update(dict.fromkeys(tensors.keys(), file))
        return files


def _read_file(file: Path, take: Callable[[Any], T]) -> T | None:
    with suppress(SafetensorError, OSError), safe_open(file, "pt") as tensors:
        with suppress(OSError):  # another user's file can be read but not touched
            os.utime(file)
        return take(tensors)
    return None


def room_for(sizes: Sequence[int], reread: bool, claim: bool = False) -> int:
    """Make room for entries of these sizes, and return how many fit. None does in a cache that cannot be written."""
    try:
        return space_of(cache_root()).fitting(sizes, reread, claim) if sizes else 0
    except OSError as error:
        _unwritable(error)
        return 0


def put(entries: Sequence[tuple[FeatureStore, str, Tensor]], reread: bool = False) -> bool:
    """Store as many tensors as fit, each in its store and under its key. Returns whether they all did."""
    files = [(store.file(key), save({key: tensor})) for store, key, tensor in entries]
    if count := room_for([len(contents) for _, contents in files], reread, claim=True):
        try:
            with new_stage(cache_root()) as stage:
                for file, contents in files[:count]:
                    (stage / file.name).write_bytes(contents)
                    move(stage / file.name, file)
        except OSError as error:  # such as a quota, which the disk's free space does not show
            _unwritable(error)
            return False
    return count == len(files)


def _unwritable(error: OSError) -> None:
    space_of(cache_root()).warn(f"it cannot be written ({error.strerror})", "move the cache with PROVA_CACHE")


class MemoryCache:
    """Features held in memory. It fills once and evicts nothing, since each epoch wants everything again."""

    def __init__(self) -> None:
        self.items: dict[Hashable, dict[int, Tensor]] = {}
        self.room = KEPT_BYTES

    def put(self, key: Hashable, features: dict[int, Tensor]) -> None:
        size = sum(tensor.nbytes for tensor in features.values())
        if size <= self.room:
            self.items[key], self.room = features, self.room - size
