from pathlib import Path
from typing import Annotated

import typer

from prova.cli.options import Devs, DropMarks, Out


def select(
    models: Annotated[list[Path], typer.Argument(metavar="MODEL...", help="The candidates.")],
    out: Out,
    dev: Devs,
    drop_marks: DropMarks = False,
) -> None:
    """Make one model directory that decodes each language with the candidate that is best on its dev set."""
    from prova.corpus.data import Dataset
    from prova.recognition.select import select

    for code, found in select(models, list(map(Dataset.load, dev)), out, drop_marks)["languages"].items():
        typer.echo(f"{code}: {found['winner']}, dev WER {found['dev_wer'][found['winner']]:.2f}")
