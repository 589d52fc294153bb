from pathlib import Path
from typing import Annotated

import typer

from prova.cli.options import Changes, ConfigFile, Out


def calibrate(
    data: Annotated[Path, typer.Argument(help="Transcribed speech that no teacher trained on.")],
    lattices: Annotated[list[Path], typer.Argument(help="Each teacher's lattices for DATA.")],
    out: Out,
    pool: Annotated[
        list[Path] | None, typer.Option(help="Each teacher's lattices for the pool, to check for shift.")
    ] = None,
    config: ConfigFile = None,
    changes: Changes = None,
) -> None:
    """Fit the consensus, the calibrators and the router, and report how well they do."""
    from prova.config import load_config
    from prova.corpus.data import Dataset
    from prova.selftrain.calibrate import calibrate, report_lines

    settings = load_config(config, changes or ())
    report = calibrate(Dataset.load(data), lattices, out, settings.calibrate, settings.route, pool or ())
    typer.echo("\n".join(report_lines(report)))
