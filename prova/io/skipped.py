"""Counting and naming what an import leaves out."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from prova.io.progress import say

SKIPPED = "skipped.txt"
SHOWN = 10
_listing: ContextVar[tuple[Path, list[str]] | None] = ContextVar("listing", default=None)


def report_skipped(what: str, names: Iterable[object], remedy: str) -> None:
    """Print how many of `what` were left out, their names and the remedy. A long list is cut short."""
    if not (listed := [" ".join(str(name).splitlines()) for name in names]):
        return
    shown = ", ".join(listed[:SHOWN])
    if len(listed) > SHOWN:
        shown += f" and {len(listed) - SHOWN} more"
        if listing := _listing.get():
            shown += f", which {listing[0]} lists"
            listing[1].extend(f"{name}: one of the {what}; {remedy}" for name in listed)
    say(f"left out {len(listed)} {what}: {shown}; {remedy}")


@contextmanager
def listing_skipped(file: Path) -> Iterator[list[str]]:
    """Yield a list that gathers the lists which were cut short, as lines for the caller to write to `file`."""
    token = _listing.set((file, lines := list[str]()))
    try:
        yield lines
    finally:
        _listing.reset(token)
