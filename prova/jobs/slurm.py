"""Running a launch as a Slurm array. Each task is the local launcher with one job, so the logs are the same."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from functools import partial

from prova.errors import InputError
from prova.io.progress import say, watch
from prova.jobs.launch import AGAIN, Job, Launch, last_words, stop_on_hangup

INTERRUPTED = {"PREEMPTED", "NODE_FAIL", "BOOT_FAIL", "TIMEOUT"}  # every stage resumes, so these are worth another try
ENDED = {"COMPLETED", "FAILED", "CANCELLED", "OUT_OF_MEMORY", "DEADLINE", *INTERRUPTED}
REQUEUES = 10
LONGEST_PAUSE = 30.0  # seconds between questions to the controller
SILENT_SECONDS = 1800.0  # for which it may fail to answer


def sbatch_options(launch: Launch) -> list[str]:
    """Map the options to sbatch's, as Kaldi does. The partition is the site's to name, through --sbatch."""
    counts, words = launch.options, ["--ntasks-per-node=1"]
    words += [f"--nodes={counts.get('nodes') or 1}", f"--cpus-per-task={_threads(launch)}"]
    words += [f"--gres=gpu:{counts['gpu']}"] if counts.get("gpu") else []
    for name, value in launch.scheduling:
        if name == "config":
            raise InputError("--config is for Kaldi's slurm.pl; name that in cmd.sh, or give the options with --sbatch")
        flag = "mem-per-cpu" if name == "mem" else name
        try:
            words += shlex.split(value) if name == "sbatch" else [f"--{flag}={value}"]
        except ValueError:
            raise InputError(f"--sbatch {value} has a quotation mark that is not closed; close it") from None
    return words


def _threads(launch: Launch) -> int:
    return launch.options.get("num-threads") or launch.options.get("processes") or 1


def _ask(command: Sequence[str], script: str = "") -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        command, input=script, capture_output=True, encoding="utf-8", errors="surrogateescape", check=False
    )


def _submit(launch: Launch, numbers: Collection[int], again: bool) -> str:
    """Returns the array's id."""
    log = launch.jobs[0].log
    queue = (log.parents[1] if log.parent.name == "log" else log.parent).absolute() / "q"
    queue.mkdir(parents=True, exist_ok=True)
    counts = launch.options | {"num-threads": _threads(launch)}
    local = [f"--{name} {counts[name]}" for name in ("num-threads", "processes", "nodes") if name in counts]
    task = [shlex.join([sys.executable, "-m", "prova", "launch"]), *local]
    task += [f'{launch.variable}="$SLURM_ARRAY_TASK_ID"'] * bool(launch.variable) + [shlex.join(launch.given)]
    script = "\n".join(["#!/bin/bash", *[f"export {AGAIN}=1"] * again, f"exec {' '.join(task)}", ""])
    listed = ",".join(map(str, numbers)) if again else f"{launch.numbers[0]}-{launch.numbers[-1]}"
    most = launch.options.get("max-jobs-run")
    array = [f"--array={listed}{f'%{most}' if most else ''}", f"--job-name={log.stem}", "--requeue", "--export=ALL"]
    output = [f"--output={str(queue).replace('%', '%%')}/%A_%a.out", "--open-mode=append"]
    done = _ask(["sbatch", "--parsable", *array, *output, *sbatch_options(launch)], script)
    if done.returncode or not (found := re.search(r"^\d+", done.stdout, re.MULTILINE)):
        reason = done.stderr.strip().rpartition("\n")[2]
        raise InputError(f"Slurm refused the jobs ({reason}); check the options in cmd.sh")
    return found[0]


def _states(array: str) -> dict[int, str] | None:
    """By task; those that Slurm has forgotten are missing. None if it did not answer."""
    done = _ask(["squeue", "--noheader", "--array", "--states=all", f"--jobs={array}", "--format=%K %T"])
    if done.returncode and "Invalid job id" not in done.stderr:
        return None
    return {int(number): state for number, state in re.findall(r"^(\d+) (\w+)$", done.stdout, re.MULTILINE)}


def _by_its_log(job: Job) -> str:
    last = job.log.read_bytes().rstrip().rpartition(b"\n")[2] if job.log.is_file() else b""
    return "COMPLETED" if last.startswith(b"# Ended (code 0)") else "FAILED"


def run_on_slurm(launch: Launch) -> list[Job]:
    """Wait for every job, submitting again those that were interrupted. Returns those that failed."""
    if not shutil.which("sbatch"):
        raise InputError("sbatch is not on the PATH; run this on a cluster's login node, or leave out --slurm")
    launch.check_logs()
    jobs, tries, failed = dict(zip(launch.numbers, launch.jobs, strict=True)), Counter[int](), []
    for job in jobs.values():
        job.log.unlink(missing_ok=True)
    stop_on_hangup()
    arrays, pause, answered = {_submit(launch, jobs, again=False): set(jobs)}, 0.2, time.monotonic()
    with ExitStack() as stack:
        stack.callback(lambda: arrays and _ask(["scancel", *arrays]))
        show = stack.enter_context(watch(len(jobs)))
        while arrays:
            left = sorted(set().union(*arrays.values()))
            show(len(jobs) - len(left), jobs[left[0]].log.stem, partial(last_words, jobs[left[0]]))
            time.sleep(pause := min(1.1 * pause, LONGEST_PAUSE))
            for array, waiting in list(arrays.items()):
                if (states := _states(array)) is None:
                    if time.monotonic() - answered > SILENT_SECONDS:
                        raise InputError("Slurm's controller has stopped answering; run this again when squeue works")
                    continue
                answered, again = time.monotonic(), []
                for number in sorted(waiting):
                    if (state := states.get(number) or _by_its_log(jobs[number])) in ENDED:
                        waiting.remove(number)
                        tries[number] += 1
                        if state in INTERRUPTED and tries[number] <= launch.options.get("requeues", REQUEUES):
                            say(f"{jobs[number].log}: Slurm reports {state}, so the job is submitted again")
                            again.append(number)
                        elif state != "COMPLETED":
                            failed.append(_noting(jobs[number], state))
                if again:
                    arrays[_submit(launch, again, again=True)] = set(again)
                if not waiting:
                    del arrays[array]
    return failed


def _noting(job: Job, state: str) -> Job:
    """A job that Slurm ended has not said why."""
    if state != "FAILED" or not job.log.is_file():
        job.log.parent.mkdir(parents=True, exist_ok=True)
        with job.log.open("ab") as log:
            log.write(os.fsencode(f"Slurm ended the job as {state}; its own output is in the folder q\n"))
    return job
