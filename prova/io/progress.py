"""Progress and notices on stderr: a bar in a terminal, plain lines in a log."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

T = TypeVar("T")
LOG_INTERVALS = (5.0, 30.0)  # the seconds between a log's lines at first, and in long work
WATCH_INTERVAL = 60.0  # between the lines that say, where there is no terminal, how jobs are getting on
COUNTED = re.compile(r"[^:]*?(?::|epoch|fold) (\d+)/(\d+)\b")  # a line of `track`'s, or of training's

Show = Callable[[int, str, Callable[[], str]], None]


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


say_once = cache(say)


def duration(seconds: float) -> str:
    """Write a length of time in the unit that suits it."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 2 * 3600 else f"{seconds / 3600:.1f} hours"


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
        now = time.monotonic()
        if now - last >= min(max(LOG_INTERVALS[0], (now - start) / 20), LOG_INTERVALS[1]):
            last = now
            say(f"{description}: {done}/{total}, about {duration((now - start) * (total - done) / done)} left")


@contextmanager
def watch(jobs: int) -> Iterator[Show]:
    """Yield a function that shows how many jobs are done, and a running one's name and the latest line of its log.

    A terminal gets one changing line, with a bar for any count in the job's. Elsewhere a line is added each minute.
    """

    def label(done: int, name: str) -> str:
        return f"{name} ({done} of {jobs} jobs done)" if jobs > 1 else name

    if not sys.stderr.isatty():
        start = last = time.monotonic()

        def add_line(done: int, name: str, latest: Callable[[], str]) -> None:
            nonlocal last
            if (now := time.monotonic()) - last >= WATCH_INTERVAL:
                last = now
                say(f"  {label(done, name)}, after {duration(now - start)}: {latest() or 'starting'}")

        yield add_line
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
    from rich.table import Column

    text = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1))
    columns = (SpinnerColumn(), TimeElapsedColumn(), BarColumn(12), text)
    with Progress(
        *columns, console=Console(stderr=True), transient=True, expand=True, refresh_per_second=4
    ) as progress:
        task = progress.add_task("", total=1.01)  # a task that reaches its total stops its clock

        def redraw(done: int, name: str, latest: Callable[[], str]) -> None:
            line = "".join(filter(str.isprintable, latest())) or "starting"
            share = min(1, int(count[1]) / max(1, int(count[2]))) if (count := COUNTED.match(line)) else 0
            progress.update(task, completed=(done + share) / jobs, description=f"{label(done, name)}: {line}")

        yield redraw
