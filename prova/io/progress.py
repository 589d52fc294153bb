"""Progress and notices on stderr: a bar in a terminal, plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

T = TypeVar("T")
LOG_INTERVAL = 30.0


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


say_once = cache(say)


def track(items: Iterable[T], total: int, description: str) -> Iterator[T]:
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import track as bar

        yield from bar(items, escape(description), total, console=Console(stderr=True), transient=True)
        return
    start = last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - last >= LOG_INTERVAL:
            last = now
            say(f"{description}: {done}/{total}, about {(now - start) * (total - done) / done:.0f} s left")


@contextmanager
def watch(jobs: int) -> Iterator[Callable[[int, Callable[[], str]], None]]:
    """Yield a function that shows, in a terminal only, how many jobs are done and a running one's latest line."""
    if not sys.stderr.isatty():
        yield lambda done, latest: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (
        SpinnerColumn(),
        TimeElapsedColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as progress:
        task = progress.add_task("", total=jobs)
        yield lambda done, latest: progress.update(task, completed=done, description=latest()[:100])
