"""Commands that pass transcripts to a person and back."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from prova.cli import options

app = typer.Typer(
    name="review",
    help="Give a person the utterances most worth correcting, and take their work back.",
    no_args_is_help=True,
)


@app.command()
def export(
    source: Annotated[Path, typer.Argument(help="The output of prova decode, or of prova route.")],
    out: Annotated[Path, typer.Argument(help="A new directory for the queue.")],
    minutes: Annotated[float, typer.Option(help="The budget, in minutes of speech.")] = 15,
    kind: Annotated[
        Literal["xlsx", "csv", "elan"], typer.Option("--format", help="A spreadsheet with clips, or an ELAN file.")
    ] = "xlsx",
    done: Annotated[list[Path] | None, typer.Option(help="Earlier corrections, to leave out. Repeatable.")] = None,
    restricted: options.Restricted = False,
) -> None:
    """Write a queue, the most useful first, with prova's transcripts filled in."""
    from prova.corpus.data import Dataset
    from prova.review.queue import export_queue

    export_queue(source, out, minutes, kind, list(map(Dataset.load, done or ())), restricted)


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="The corrected file, beside its queue.json.")],
    out: Annotated[Path, typer.Argument(help="The data directory of corrections, which is made or added to.")],
    all_checked: Annotated[bool, typer.Option("--all-checked", help="Count unchanged transcripts as right.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Let these corrections supersede different ones.")] = False,
) -> None:
    """Add the transcripts that were changed or checked to a data directory, as tier B."""
    from prova.review.corrections import import_corrections

    import_corrections(file, out, all_checked, replace)
