"""Running a command as a process of its own, and timing it."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

PROVA = (sys.executable, "-m", "prova")


@dataclass(frozen=True)
class Run:
    seconds: float
    processor_seconds: float
    megabytes: float  # at its peak
    output: str


def timed(command: Sequence[object], environment: Mapping[str, str] | None = None) -> Run:
    """This file starts the command, since a child's peak memory is never less than its parent's was."""
    words = [sys.executable, __file__, *map(str, command)]
    done = subprocess.run(words, capture_output=True, env={**os.environ, **(environment or {})}, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(words[2:])} failed:\n{done.stderr.decode()}")
    return Run(*json.loads(done.stdout))


if __name__ == "__main__":
    start = time.perf_counter()
    child = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, encoding="utf-8", check=False)
    seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(json.dumps([seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, child.stdout]))
    sys.exit(child.returncode)
