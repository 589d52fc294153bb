from pathlib import Path
from typing import Annotated

import typer

from prova.cli.options import DropMarks, Out


def cross_corpus(
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help="prova models, or stock checkpoints.")],
    out: Out,
    matched: Annotated[list[Path], typer.Option(help="A test set from the training corpus, for each language.")],
    transfer: Annotated[list[Path], typer.Option(help="A test set from another corpus, for each language.")],
    drop_marks: DropMarks = False,
) -> None:
    """Tabulate each model's WER on its own corpus and on another, and the gap, with intervals."""
    from prova.corpus.data import Dataset
    from prova.tone.transfer import cross_corpus

    sets = list(map(Dataset.load, matched)), list(map(Dataset.load, transfer))
    typer.echo("\n".join(cross_corpus(models, *sets, out, drop_marks)).rstrip())
