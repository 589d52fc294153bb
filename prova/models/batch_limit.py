"""Dividing batches into parts that fit the device's memory."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from prova.errors import MEMORY_REMEDY, InputError, out_of_memory
from prova.io.progress import say_once

T = TypeVar("T")


class BatchLimit:
    """The most seconds of padded speech that go through a network at once. Running out of memory halves it."""

    def __init__(self, seconds: float = math.inf):
        self.seconds = seconds
        self._latest = (0, 0.0)  # the number of clips in the part that is running, and the seconds of the longest

    def parts(self, batch: Sequence[T], duration: Callable[[T], float]) -> Iterator[Sequence[T]]:
        """Yield the batch whole if it is within the limit, and otherwise in parts."""
        longest = max([1e-3, *map(duration, batch)])
        size = max(1, int(min(len(batch), self.seconds / longest + 1e-6)))
        for start in range(0, len(batch), size):
            part = batch[start : start + size]
            self._latest = len(part), longest
            yield part

    def retrying(self, work: Callable[[], T]) -> T:
        """Call `work`, which takes its batches from `parts`, and call it again with smaller parts until they fit."""
        while True:
            try:
                return work()
            except RuntimeError as error:
                count, longest = self._latest
                if not (what := out_of_memory(error)) or not count:
                    raise
                if count == 1:
                    raise InputError(f"{what} on a single clip of up to {longest:.0f} s; {MEMORY_REMEDY}") from None
                say_once(f"{what}, so large batches now go through the network in parts")
                self.seconds = (count + 1) // 2 * longest
