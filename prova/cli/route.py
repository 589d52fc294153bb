from pathlib import Path
from typing import Annotated

import typer

from prova.cli.options import Out, Speech


def route(
    calibration: Annotated[Path, typer.Argument(help="The output of prova calibrate.")],
    data: Speech,
    lattices: Annotated[list[Path], typer.Argument(help="Each teacher's lattices for DATA.")],
    out: Out,
) -> None:
    """Write the teachers' consensus, and sort utterances into four outcomes."""
    from prova.corpus.prep import load_speech
    from prova.selftrain.route import route

    for outcome, share in route(calibration, load_speech(data), lattices, out)["outcomes"].items():
        typer.echo(f"{outcome}: {share['utterances']} utterances, {60 * share['hours']:.1f} minutes")
