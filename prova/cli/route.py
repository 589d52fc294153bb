from pathlib import Path
from typing import Annotated

import typer

from prova.cli.options import Out, ShardOption, Speech


def route(
    calibration: Annotated[Path, typer.Argument(help="The output of prova calibrate.")],
    data: Speech,
    lattices: Annotated[list[Path], typer.Argument(help="Each teacher's lattices for DATA.")],
    out: Out,
    shard: ShardOption = None,
) -> None:
    """Write the teachers' consensus, and sort utterances into four outcomes."""
    from prova.jobs.shards import Shard
    from prova.prep.prepare import open_speech
    from prova.selftrain.route import route

    record = route(calibration, open_speech(data), lattices, out, Shard.parse(shard))
    for outcome, share in record["outcomes"].items() if record else ():
        typer.echo(f"{outcome}: {share['utterances']} utterances, {60 * share['hours']:.1f} minutes")
