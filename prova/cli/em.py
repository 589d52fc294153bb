from pathlib import Path
from typing import Annotated

import typer

from prova.cli.options import Changes, ConfigFile, Out
from prova.errors import InputError


def em(
    seed: Annotated[Path, typer.Argument(help="The model to start from, made by prova train.")],
    pool: Annotated[Path, typer.Argument(help="The output of prova route.")],
    out: Out,
    train: Annotated[list[Path], typer.Option(help="The transcribed speech. Repeatable.", show_default=False)],
    dev: Annotated[
        Path | None, typer.Option(help="Held-out transcribed speech. By default, the first of the seed's folds.")
    ] = None,
    truth: Annotated[Path | None, typer.Option(help="The pool's transcripts, only to report the labels' WER.")] = None,
    exempt: Annotated[
        list[Path] | None, typer.Option(help="Text whose words C4 lets through, such as French. Repeatable.")
    ] = None,
    shard: Annotated[
        str | None, typer.Option(metavar="JOB/JOBS", help="Do only this job's share of the next round's E-step.")
    ] = None,
    one_round: Annotated[bool, typer.Option("--one-round", help="Stop after training one more round.")] = False,
    config: ConfigFile = None,
    changes: Changes = None,
) -> None:
    """Self-train under the constraints C1 to C4, and save the best round in OUT."""
    from prova.config import load_config
    from prova.corpus.data import Dataset, by_language
    from prova.corpus.licences import permitted
    from prova.jobs.shards import Shard
    from prova.libraries import require_libraries
    from prova.models import processes
    from prova.recognition.model import Model
    from prova.selftrain.em import SelfTraining

    require_libraries()
    settings, known = load_config(config, changes or ()), Dataset.load(truth) if truth else None
    gold, *others = by_language([permitted(Dataset.load(path), settings.train.restricted) for path in train])
    if others:
        raise InputError(f"{others[0].path} is in another language than {gold.path}; run prova em on one at a time")
    held_out, start = Dataset.load(dev) if dev else gold, Model.open(seed, profile=gold.profile)
    training = SelfTraining(gold, held_out, settings.em, settings.train, settings.calibrate, known, exempt or ())
    if not dev:
        training, start = training.on_a_fold(start)
    training.run(start, pool, out, Shard.parse(shard), one_round)
    processes.finish()
