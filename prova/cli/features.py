from typing import Annotated

import typer

from prova.cli.options import Changes, ConfigFile, Data, ShardOption, TeacherName


def features(
    data: Data,
    speeds: Annotated[bool, typer.Option("--speeds", help="At each of train.speeds, as training needs.")] = False,
    shard: ShardOption = None,
    config: ConfigFile = None,
    changes: Changes = None,
    teacher: TeacherName = None,
) -> None:
    """Fill the feature cache ahead of training, which otherwise does that itself in one job."""
    from prova.config import load_config
    from prova.jobs.shards import Shard

    settings, part = load_config(config, changes or (), teacher), Shard.parse(shard)

    from prova.corpus.data import Manifest
    from prova.models.network import frozen_layers

    takes = ((u.clip, speed) for u in Manifest.open(data) for speed in (settings.train.speeds if speeds else [1.0]))
    frozen_layers(settings.model).fill(takes, part)
