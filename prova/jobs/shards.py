"""Dividing work into parts of equal duration, and the parts among jobs."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from prova.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Shard:
    index: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"(\d+)/(\d+)", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(f"--shard is '{text}'; write JOB/JOBS, from 1/4 to 4/4 for four jobs")
        return cls(int(match[1]), int(match[2]))

    def owns(self, part: int) -> bool:
        """Whether a part is this job's. Parts are of one duration and are dealt out in turn, so jobs are even."""
        return part % self.count == self.index - 1


def by_seconds(items: Iterable[T], seconds: float, duration: Callable[[T], float]) -> Iterator[list[T]]:
    """Yield consecutive groups, each closed once it reaches `seconds`."""
    group: list[T] = []
    total = 0.0
    for item in items:
        group.append(item)
        total += duration(item)
        if total >= seconds:
            yield group
            group, total = [], 0.0
    if group:
        yield group


def part_name(number: int) -> str:
    return f"{number:05d}"
