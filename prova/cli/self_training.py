"""The four steps of self-training."""

from pathlib import Path
from typing import Annotated

import typer

from prova.cli import options
from prova.errors import InputError
from prova.jobs.shards import Shard


def teach(
    model: options.ModelName,
    data: options.Speech,
    out: options.Out,
    language: options.Language = None,
    beam: options.Beam = None,
    nbest: options.NBestSize = None,
    lm: Annotated[bool, typer.Option(help="Whether to fuse the model's LMs.")] = True,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Decode the model's training speech with the folds that left it out.")
    ] = False,
    shard: options.ShardOption = None,
) -> None:
    """Write a model's scored n-best lists as compressed k2 lattices."""
    from prova.recognition.teach import open_for, teach

    teacher, speech = open_for(model, data, language)
    teacher = teacher.out_of_fold() if held_out else teacher
    search = teacher.config.search.changed(beam, nbest)
    teach(teacher, speech, out, search if lm else search.without_lms(), shard, skipping=True)


def calibrate(
    data: Annotated[Path, typer.Argument(help="Transcribed speech that no teacher trained on.")],
    lattices: Annotated[list[Path], typer.Argument(help="Each teacher's lattices for DATA.")],
    out: options.Out,
    pool: Annotated[
        list[Path] | None, typer.Option(help="Each teacher's lattices for the pool, to check for shift.")
    ] = None,
    config: options.ConfigFile = None,
    changes: options.Changes = None,
) -> None:
    """Fit the consensus, the calibrators and the router, and report how well they do."""
    from prova.corpus.data import Dataset
    from prova.selftrain.calibrate import calibrate, report_lines

    settings = options.read_config(config, changes)
    report = calibrate(Dataset.load(data), lattices, out, settings.calibrate, settings.route, pool or ())
    typer.echo("\n".join(report_lines(report)))


def route(
    calibration: Annotated[Path, typer.Argument(help="The output of prova calibrate.")],
    data: options.Speech,
    lattices: Annotated[list[Path], typer.Argument(help="Each teacher's lattices for DATA.")],
    out: options.Out,
    shard: options.ShardOption = None,
) -> None:
    """Write the teachers' consensus, and sort utterances into four outcomes."""
    from prova.prep.prepare import open_speech
    from prova.selftrain.route import route

    record = route(calibration, open_speech(data), lattices, out, shard)
    for outcome, share in record["outcomes"].items() if record else ():
        typer.echo(f"{outcome}: {share['utterances']} utterances, {60 * share['hours']:.1f} minutes")


def em(
    seed: Annotated[Path, typer.Argument(help="The model to start from, made by prova train.")],
    pool: Annotated[Path, typer.Argument(help="The output of prova route, or a baseline's data directory.")],
    out: options.Out,
    train: Annotated[list[Path], typer.Option(help="The transcribed speech. Repeatable.", show_default=False)],
    dev: Annotated[
        Path | None, typer.Option(help="Held-out transcribed speech. By default, the first of the seed's folds.")
    ] = None,
    truth: Annotated[Path | None, typer.Option(help="The pool's transcripts, only to report the labels' WER.")] = None,
    exempt: Annotated[
        list[Path] | None, typer.Option(help="Text whose words C4 lets through, such as French. Repeatable.")
    ] = None,
    shard: Annotated[
        Shard | None, typer.Option(**options.SHARD, help="Do only this job's share of the next round's E-step.")
    ] = None,
    one_round: Annotated[bool, typer.Option("--one-round", help="Stop after training one more round.")] = False,
    config: options.ConfigFile = None,
    changes: options.Changes = None,
) -> None:
    """Self-train under the constraints C1 to C4, and save the best round in OUT."""
    from prova.corpus.data import Dataset, by_language
    from prova.corpus.licences import permitted
    from prova.libraries import require_libraries
    from prova.models import processes
    from prova.recognition.model import Model
    from prova.selftrain.em import SelfTraining

    require_libraries()
    settings, known = options.read_config(config, changes), Dataset.load(truth) if truth else None
    gold, *others = by_language([permitted(Dataset.load(path), settings.train.restricted) for path in train])
    if others:
        raise InputError(f"{others[0].path} is in another language than {gold.path}; run prova em on one at a time")
    held_out, start = Dataset.load(dev) if dev else gold, Model.open(seed, profile=gold.profile)
    training = SelfTraining(gold, held_out, settings.em, settings.train, settings.calibrate, known, exempt or ())
    if not dev:
        training, start = training.on_a_fold(start)
    training.run(start, pool, out, shard, one_round)
    processes.finish()
