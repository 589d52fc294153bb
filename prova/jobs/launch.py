"""`prova launch`: the command line of Kaldi's run.pl and slurm.pl, and running its jobs on this machine."""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from prova.errors import InputError
from prova.io.outputs import require_own_log
from prova.io.progress import watch

USAGE = "prova launch [options] [JOB=1:N] LOG COMMAND..."
COUNTS = ("gpu", "num-threads", "max-jobs-run", "processes", "nodes", "requeues")
FOR_SCHEDULERS = ("mem", "time", "config", "sbatch")  # ignored here, so that one command line serves any launcher
AGAIN = "PROVA_SUBMITTED_AGAIN"
MOST_JOBS = 100_000
PATIENCE = 20.0  # seconds that a stopped job has to tidy up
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
    scheduling: list[tuple[str, str]]
    slurm: bool
    variable: str
    numbers: range
    given: list[str]  # the log and the command, with the variable still in them

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> "Launch":
        if sys.platform == "win32":
            raise InputError("prova launch and the recipes need a Unix system; on Windows, run them in WSL")
        rest, options, scheduling, slurm = list(arguments), {}, [], False
        variable, numbers = "", range(1)
        while len(rest) > 1:
            if match := re.fullmatch(r"(\w+)=(\d+)(?::(\d+))?", rest[0]):
                variable, numbers = match[1], range(int(match[2]), int(match[3] or match[2]) + 1)
                if not numbers or numbers[0] < 1:
                    raise InputError(f"the job range {rest[0]} is empty or starts below 1; write JOB=1:N")
                rest = rest[1:]
            elif rest[0] == "--slurm":
                slurm, rest = True, rest[1:]
            elif rest[0].startswith("-"):
                name = rest[0].lstrip("-").replace("_", "-")
                if name in COUNTS and re.fullmatch(r"[0-9]{1,6}", rest[1]):
                    options[name] = int(rest[1])
                elif name in FOR_SCHEDULERS:
                    scheduling.append((name, rest[1]))
                else:
                    raise InputError(f"cannot use {' '.join(rest[:2])!r}; see prova launch --help")
                rest = rest[2:]
            else:
                break
        if len(rest) < 2:
            raise InputError(f"a log file and a command are needed: {USAGE}")
        log, *words = rest
        if len(numbers) > 1 and variable not in log:
            raise InputError(f"the log name {log} lacks {variable}, so the jobs would share it; put {variable} in it")
        if len(numbers) > MOST_JOBS:
            raise InputError(f"{len(numbers)} jobs are more than the {MOST_JOBS} that can be launched; lower --nj")
        words = [*_torchrun(options, slurm), *words]
        command = " ".join(word if SHELL_WORDS.fullmatch(word) else shlex.quote(word) for word in words)

        jobs = [Job(command, Path(log))]
        if variable:
            jobs = [Job(command.replace(variable, str(n)), Path(log.replace(variable, str(n)))) for n in numbers]
        return cls(jobs, options, scheduling, slurm, variable, numbers, rest)

    def check_logs(self) -> None:
        """Refuse, before any job starts, if a log would replace a file that is not one."""
        for job in self.jobs:
            require_own_log(job.log)

    def run(self) -> list[Job]:
        """Run every job, sharing the cores out among those that run at once. Returns those that failed."""
        self.check_logs()
        cores = usable_cores()
        devices = _gpus(self.options["gpu"]) if self.options.get("gpu") else []
        most = self.options.get("max-jobs-run") or len(devices) or cores
        width = min(len(self.jobs), most, len(devices) or most)
        threads = self.options.get("num-threads") or max(1, cores // width)
        processes = self.options.get("processes") or 1
        each = max(1, threads // processes)
        # The user's limit holds for each process. OpenMP allows a list, whose first number is the outermost level's.
        if limit := re.match(r"\s*([1-9][0-9]*)", os.environ.get("OMP_NUM_THREADS", "")):
            each = min(each, int(limit[1]))
        waiting, failed = list(reversed(self.jobs)), []
        running: Running = {}
        with _stopping(running), watch(len(self.jobs)) as show:
            while waiting or running:
                for slot in range(width):
                    if slot not in running and waiting:
                        job, settings = waiting.pop(), {"OMP_NUM_THREADS": str(each)}
                        settings |= {"CUDA_VISIBLE_DEVICES": devices[slot % len(devices)]} if devices else {}
                        running[slot] = job, _start(job, settings), time.time()
                    if slot in running and running[slot][1].poll() is not None:
                        job, process, started = running.pop(slot)
                        _finish(job, process.returncode, round(time.time() - started), each * processes)
                        failed += [job] if process.returncode else []
                if running:
                    first = running[min(running)][0]
                    show(len(self.jobs) - len(waiting) - len(running), first.log.stem, partial(last_words, first))
                time.sleep(0.05)
        return failed


def _torchrun(options: dict[str, int], slurm: bool) -> list[str]:
    """What goes before a command that runs as several processes."""
    processes, nodes = options.get("processes") or 1, options.get("nodes") or 1
    if processes * nodes == 1:
        return []
    start = [sys.executable, "-m", "torch.distributed.run", "--no-python", f"--nproc-per-node={processes}"]
    if nodes == 1:
        return [*start, "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    if not (slurm or "SLURM_JOB_ID" in os.environ):
        raise InputError("--nodes needs a cluster; pass --slurm, or leave it out")
    job = int(os.environ.get("SLURM_JOB_ID", 0))
    srun = ["srun", "--ntasks-per-node=1", f"--cpus-per-task={options.get('num-threads') or 1}"]
    endpoint = f"--rdzv-endpoint={socket.gethostname()}:{20_000 + job % 10_000}"
    return [*srun, *start, f"--nnodes={nodes}", "--rdzv-backend=c10d", endpoint, f"--rdzv-id={job}"]


def stop_on_hangup() -> None:
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # under nohup it is ignored, and stays so
        signal.signal(signal.SIGHUP, signal.default_int_handler)


@contextmanager
def _stopping(running: Running) -> Iterator[None]:
    """However the launcher is stopped, stop the jobs that are still running."""
    stop_on_hangup()
    try:
        yield
    finally:
        for _, process, _ in running.values():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
        deadline = time.monotonic() + PATIENCE
        for _, process, _ in running.values():
            try:
                process.wait(max(0.0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def visible_gpus() -> list[str]:
    """The NVIDIA GPUs that this process may use, by their names in CUDA_VISIBLE_DEVICES."""
    names = os.environ.get("CUDA_VISIBLE_DEVICES")
    found = names.split(",") if names is not None else [str(n) for n, _ in enumerate(Path("/dev").glob("nvidia[0-9]*"))]
    return [name for name in found if name not in ("", "-1", "NoDevFiles")]  # the ways to say that there is none


def _gpus(each: int) -> list[str]:
    """The visible GPUs, in groups of `each`; none on a machine without them."""
    found = visible_gpus()
    if 0 < len(found) < each:
        raise InputError(f"each job asks for {each} GPUs, but this machine offers {len(found)}; lower --gpu")
    return [",".join(found[start : start + each]) for start in range(0, len(found) - each + 1, each)]


def _start(job: Job, settings: dict[str, str]) -> "subprocess.Popen[bytes]":
    job.log.parent.mkdir(parents=True, exist_ok=True)
    if not {"SLURM_RESTART_COUNT", AGAIN} & os.environ.keys():  # a requeued job keeps the log of its first try
        job.log.write_bytes(b"")
    with job.log.open("ab", buffering=0) as log:
        log.write(os.fsencode(f"# {job.command}\n# Started at {time.ctime()}\n#\n"))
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
    if not job.log.is_file():
        return ""
    with job.log.open("rb") as log:
        log.seek(max(0, job.log.stat().st_size - 4096))
        lines = log.read().decode(errors="replace").splitlines()
    return next((line for line in reversed(lines) if not line.startswith("#")), "")
