"""Running programs in turn on one input, and tabulating their times."""

import os
import shutil
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from timing import Run, timed

REPEATS = int(os.environ.get("PROVA_REPEATS", 3))
CLOCK = "processor_seconds" if os.environ.get("PROVA_CLOCK") == "processor" else "seconds"  # for a busy machine
HEADER = f"| input | program | {CLOCK.replace('_', ' ')}, median [least, most] | times prova's | peak MB | result |"
HEADER += "\n" + "|---" * 6 + "|"


@dataclass(frozen=True)
class Entry:
    command: Sequence[object]
    accuracy: Callable[[str], str] = str  # from what it printed


Race = tuple[str, Mapping[str, Entry]]  # the input, and the entries, with prova's first


def table_rows(race: Race, out: Path) -> Iterator[str]:
    """`out` is emptied before each run, and holds prova's feature cache."""
    title, entries = race
    runs, results = {name: list[Run]() for name in entries}, {}
    for _, (name, entry) in product(range(REPEATS), entries.items()):
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        runs[name].append(timed(entry.command, {"PROVA_CACHE": str(out / "cache")}))
        results[name] = entry.accuracy(runs[name][-1].output)
    times = {name: [getattr(run, CLOCK) for run in some] for name, some in runs.items()}
    medians = {name: statistics.median(some) for name, some in times.items()}
    for name, some in runs.items():
        spread = f"{medians[name]:.2f} [{min(times[name]):.2f}, {max(times[name]):.2f}]"
        ratio, memory = medians[name] / next(iter(medians.values())), max(run.megabytes for run in some)
        yield f"| {title} | {name} | {spread} | {ratio:.2f} | {memory:.0f} | {results[name]} |"
