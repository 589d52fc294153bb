from pathlib import Path
from typing import Annotated

import typer

from prova.cli.options import (
    Changes,
    ConfigFile,
    Data,
    EmbeddedText,
    ModelName,
    Out,
    Restricted,
    ShardOption,
    TeacherName,
)
from prova.errors import InputError


def near_miss(
    model: ModelName,
    data: Data,
    out: Out,
    lattices: Annotated[
        Path | None, typer.Option(help="The model's lists for DATA, from prova teach --no-lm; by default made here.")
    ] = None,
    embedded: EmbeddedText = None,
    spellings: Annotated[
        Path | None, typer.Option(help="A file with, on each line, spellings that are all right, commas between.")
    ] = None,
    restricted: Restricted = False,
    shard: ShardOption = None,
    config: ConfigFile = None,
    changes: Changes = None,
    teacher: TeacherName = None,
) -> None:
    """Add near-misses to tagged, transcribed speech, for contrastive training."""
    from prova.config import load_config
    from prova.jobs.shards import Shard

    settings, part = load_config(config, changes or (), teacher), Shard.parse(shard)
    if shard and not lattices:
        raise InputError("every shard needs all the lists; make them with prova teach --no-lm, and pass --lattices")

    from prova.codeswitch.mining import Mining, report_line
    from prova.corpus.data import Dataset
    from prova.recognition.model import Model

    speech = Dataset.load(data)
    frozen, lists = Model.open(model, profile=speech.profile), lattices or out / "lattices"
    mining = Mining(frozen, speech, settings.near_miss, lists, embedded or (), spellings, restricted)
    mining.check(out)
    if not lattices:
        mining.list_hypotheses()
    if report := mining.run(out, part):
        typer.echo(report_line(report))
