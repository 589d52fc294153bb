from typing import Annotated

import typer

from prova.cli.options import Data, Out

Share = Annotated[float, typer.Option(min=0, max=0.9, help="Its share of the transcribed speech; 0 for none.")]


def split(
    data: Data,
    out: Out,
    dev: Share = 0.15,
    test: Share = 0.15,
    shared_sentences: Annotated[
        bool, typer.Option("--shared-sentences", help="Let sets share sentences, and leave nothing out for that.")
    ] = False,
    redraw: Annotated[bool, typer.Option("--redraw", help="Forget where earlier runs put the speech.")] = False,
) -> None:
    """Divide speech into train, dev and test with no speaker in two, and a pool of what has no transcript.

    Speech stays where an earlier run into OUT put it.
    """
    from prova.corpus.checks import describe
    from prova.corpus.data import Dataset
    from prova.prep.split import split_by_speaker

    for part in split_by_speaker(Dataset.load(data), out, {"dev": dev, "test": test}, shared_sentences, redraw):
        typer.echo(next(describe(part)), err=True)
