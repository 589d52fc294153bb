from typing import Annotated

import typer

from prova.errors import InputError


def launch(arguments: Annotated[list[str], typer.Argument(metavar="[JOB=1:N] LOG COMMAND...")]) -> None:
    """Run jobs on this machine, each with its log, as Kaldi's run.pl does.

    Every JOB in LOG and COMMAND becomes the job's number. Before LOG may come --max-jobs-run N,
    --num-threads N and --gpu N, and also --mem, --time and --config, which only a scheduler heeds.
    """
    from prova.jobs.launch import Launch, last_words

    launched = Launch.parse(arguments)
    if failed := launched.run():
        logs = ", ".join(str(job.log) for job in failed[:5])
        reason = last_words(failed[0]).removeprefix("prova: error: ")
        raise InputError(
            f"{len(failed)} / {len(launched.jobs)} failed, log is in {logs}" + (f": {reason}" if reason else "")
        )
