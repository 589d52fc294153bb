"""Keeping the feature cache within its limit and its disk.

The cache's size is a running total in one small file, so a write costs the same however much is stored. The files are
listed only when the cache is full, which also corrects the total, and then a tenth of it is freed at once.
"""

import math
import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path

from prova.errors import InputError
from prova.io.progress import say
from prova.io.staging import locked, replace_file

DEFAULT_LIMIT_GB = 50.0
SPARE_BYTES, SPARE_SHARE = 2_000_000_000, 0.05  # the smaller of these is left free on the disk
RECENT_SECONDS = 24 * 3600
STARTED = time.time()


def limit_bytes() -> int:
    value = os.environ.get("PROVA_CACHE_GB") or DEFAULT_LIMIT_GB
    try:
        return int(float(value) * 1e9)
    except (ValueError, OverflowError):
        raise InputError(f"PROVA_CACHE_GB is '{value}'; set it to a number of gigabytes") from None


class CacheSpace:
    """The room in a cache. Making room deletes the least recently used files, but none of the last day.

    Otherwise each pass over a set that is too large would delete the very files that it is about to need. A set that is
    `reread` in every epoch is worth more, and spares only what has been used since this process started.
    """

    def __init__(self, folder: Path):
        self.folder, self._total = folder, folder / ".size"
        self._exhausted: set[bool] = set()  # the values of `reread` for which nothing is left to delete
        self._warned = False

    def fitting(self, sizes: Sequence[int], reread: bool = False, claim: bool = False) -> int:
        """Make room for files of these sizes, and return how many of them fit. With `claim`, count those as stored."""
        with locked(self.folder):
            used, wanted = self._used(), sum(sizes)
            if self._room(used) < wanted and (reread not in self._exhausted or used > limit_bytes()):
                used = self._evict(wanted, reread)
            room = self._room(used)
            count = sum(total <= room for total in accumulate(sizes))
            replace_file(self._total, f"{used + claim * sum(sizes[:count])}\n".encode())
        if count < len(sizes):
            short = "" if claim else f" by {math.ceil((wanted - room) / 1e8) / 10} GB"
            if used + wanted > limit_bytes():
                self.warn(f"its limit of {limit_bytes() / 1e9:g} GB is too small{short}", "raise PROVA_CACHE_GB")
            else:
                self.warn(f"its disk is short of space{short}", "free some, or move the cache with PROVA_CACHE")
        return count

    def warn(self, reason: str, remedy: str) -> None:
        if not self._warned:
            self._warned = True
            say(
                f"the feature cache in {self.folder.parent} cannot hold all this speech, as {reason}. It keeps what "
                f"fits, and the rest is encoded each time that it is needed; to avoid that, {remedy}"
            )

    def _used(self) -> int:
        try:
            return int(self._total.read_bytes())
        except (FileNotFoundError, ValueError):
            return sum(size for _, size, _ in self._files())

    def _room(self, used: int) -> int:
        disk = shutil.disk_usage(self.folder)
        return min(limit_bytes() - used, disk.free - int(min(SPARE_BYTES, SPARE_SHARE * disk.total)))

    def _files(self) -> list[tuple[float, int, Path]]:
        """List the time of last use, the size and the path of each entry, in this format or an earlier one."""
        files = []
        for file in self.folder.parent.glob("features-v*/[!.]*/**/*.safetensors"):
            with suppress(FileNotFoundError):
                status = file.stat()
                files.append((status.st_mtime, status.st_size, file))
        return files

    def _evict(self, wanted: int, reread: bool) -> int:
        """Delete files, and return the size of those that are left."""
        files, spared_since = sorted(self._files()), STARTED - (0 if reread else RECENT_SECONDS)
        used, limit = sum(size for _, size, _ in files), limit_bytes()
        excess = wanted + used // 10 - self._room(used)
        for last_use, size, file in files:
            if excess <= 0 or (last_use >= spared_since and used <= limit):
                break
            file.unlink(missing_ok=True)
            used, excess = used - size, excess - size
        if excess > 0:
            self._exhausted.add(reread)
        return used


space_of = cache(CacheSpace)
