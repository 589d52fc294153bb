"""The command that runs a recipe's jobs."""

from typing import Annotated

import typer

from prova.errors import InputError

PARSING = {"ignore_unknown_options": True, "allow_interspersed_args": False}  # the options are for `Launch.parse`


def launch(arguments: Annotated[list[str], typer.Argument(metavar="[JOB=1:N] LOG COMMAND...")]) -> None:
    """Run jobs, each with its log, as Kaldi's run.pl does, or with --slurm as its slurm.pl does.

    Every JOB in LOG and COMMAND becomes the job's number. Before LOG may come --max-jobs-run N,
    --num-threads N, --gpu N and --processes N, which starts the command under torchrun. For Slurm
    there are also --mem (for each thread), --time, --nodes N, --requeues N and --sbatch "OPTIONS".
    """
    from prova.jobs.launch import Launch, last_words
    from prova.jobs.slurm import run_on_slurm

    launched = Launch.parse(arguments)
    if failed := run_on_slurm(launched) if launched.slurm else launched.run():
        logs = ", ".join(str(job.log) for job in failed[:5])
        reason = last_words(failed[0]).removeprefix("prova: error: ")
        raise InputError(
            f"{len(failed)} / {len(launched.jobs)} failed, log is in {logs}" + (f": {reason}" if reason else "")
        )
