from typing import Annotated

import typer

from prova.cli.options import Data, Out

Share = Annotated[float, typer.Option(min=0, max=0.9, help="Its share of the transcribed speech.")]


def split(data: Data, out: Out, dev: Share = 0.15, test: Share = 0.15) -> None:
    """Divide speech into train, dev and test with no speaker in two, and a pool of what has no transcript."""
    from prova.corpus.checks import describe
    from prova.corpus.data import Dataset
    from prova.corpus.splits import split_by_speaker

    for part in split_by_speaker(Dataset.load(data), out, {"dev": dev, "test": test}):
        typer.echo(next(describe(part)), err=True)
