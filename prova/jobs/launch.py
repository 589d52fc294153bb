"""`prova launch`: Kaldi's run.pl, for jobs on this machine."""

import os
import re
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from prova.errors import InputError
from prova.jobs.progress import watch

USAGE = "prova launch [options] [JOB=1:N] LOG COMMAND..."
FOR_SCHEDULERS = ("mem", "time", "config")  # accepted and ignored, so that one command line serves any launcher
SHELL_WORDS = re.compile(r"\|\|?|&&|;|[12]?>&[12]|([12]?>>?|<)[\w./-]*")


@dataclass(frozen=True)
class Job:
    command: str
    log: Path


Running = dict[int, tuple[Job, "subprocess.Popen[bytes]", float]]  # by slot, with the time each started


@dataclass(frozen=True)
class Launch:
    jobs: list[Job]
    options: dict[str, int]

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> "Launch":
        rest, options = list(arguments), {}
        variable, numbers = "", range(1)
        while len(rest) > 1:
            if match := re.fullmatch(r"(\w+)=(\d+)(?::(\d+))?", rest[0]):
                variable, numbers = match[1], range(int(match[2]), int(match[3] or match[2]) + 1)
                if not numbers or numbers[0] < 1:
                    raise InputError(f"the job range {rest[0]} is empty or starts below 1; write JOB=1:N")
                rest = rest[1:]
            elif rest[0].startswith("-"):
                name = rest[0].lstrip("-").replace("_", "-")
                if name in ("gpu", "num-threads", "max-jobs-run") and rest[1].isdigit():
                    options[name] = int(rest[1])
                elif name not in FOR_SCHEDULERS:
                    raise InputError(f"cannot use '{rest[0]} {rest[1]}'; see prova launch --help")
                rest = rest[2:]
            else:
                break
        if len(rest) < 2:
            raise InputError(f"a log file and a command are needed: {USAGE}")
        log, *words = rest
        if len(numbers) > 1 and variable not in log:
            raise InputError(f"the log name {log} lacks {variable}, so the jobs would share it; put {variable} in it")
        command = " ".join(word if SHELL_WORDS.fullmatch(word) else shlex.quote(word) for word in words)

        def numbered(text: str, number: int) -> str:
            return text.replace(variable, str(number)) if variable else text

        return cls([Job(numbered(command, number), Path(numbered(log, number))) for number in numbers], options)

    def run(self) -> list[Job]:
        """Run every job, sharing the cores out among those that run at once. Returns those that failed."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        devices = _gpus(self.options["gpu"]) if self.options.get("gpu") else []
        width = min(len(self.jobs), self.options.get("max-jobs-run") or len(devices) or cores)
        threads = self.options.get("num-threads") or max(1, cores // width)
        waiting, failed = list(reversed(self.jobs)), []
        running: Running = {}
        with _stopping(running), watch(len(self.jobs)) as show:
            while waiting or running:
                for slot in range(width):
                    if slot not in running and waiting:
                        job, settings = waiting.pop(), {"OMP_NUM_THREADS": str(threads)}
                        settings |= {"CUDA_VISIBLE_DEVICES": devices[slot % len(devices)]} if devices else {}
                        running[slot] = job, _start(job, settings), time.time()
                    if slot in running and running[slot][1].poll() is not None:
                        job, process, started = running.pop(slot)
                        _finish(job, process.returncode, round(time.time() - started), threads)
                        failed += [job] if process.returncode else []
                if running:
                    show(len(self.jobs) - len(waiting) - len(running), partial(last_words, running[min(running)][0]))
                time.sleep(0.05)
        return failed


@contextmanager
def _stopping(running: Running) -> Iterator[None]:
    """However the launcher is stopped, stop the jobs that are still running."""
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # under nohup it is ignored, and stays so
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        yield
    finally:
        for _, process, _ in running.values():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


def _gpus(each: int) -> list[str]:
    """The visible GPUs, in groups of `each`; none on a machine without them."""
    names = os.environ.get("CUDA_VISIBLE_DEVICES")
    found = names.split(",") if names is not None else [str(n) for n, _ in enumerate(Path("/dev").glob("nvidia[0-9]*"))]
    return [",".join(found[start : start + each]) for start in range(0, len(found) - each + 1, each) if found[start]]


def _start(job: Job, settings: dict[str, str]) -> "subprocess.Popen[bytes]":
    job.log.parent.mkdir(parents=True, exist_ok=True)
    job.log.write_bytes(os.fsencode(f"# {job.command}\n# Started at {time.ctime()}\n#\n"))
    with job.log.open("ab") as log:
        command = ["bash", "-o", "pipefail", "-c", job.command]
        environment = os.environ | settings
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment, start_new_session=True
        )


def _finish(job: Job, status: int, seconds: int, threads: int) -> None:
    with job.log.open("a", encoding="utf-8") as log:
        log.write(f"# Accounting: time={seconds} threads={threads}\n")
        log.write(f"# Ended (code {status}) at {time.ctime()}, elapsed time {seconds} seconds\n")


def last_words(job: Job) -> str:
    """The job's last line of output, which for a prova command is the reason it failed."""
    with job.log.open("rb") as log:
        log.seek(max(0, job.log.stat().st_size - 4096))
        lines = log.read().decode(errors="replace").splitlines()
    return next((line for line in reversed(lines) if not line.startswith("#")), "")
