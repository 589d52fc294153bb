"""Commands for tonal languages."""

from pathlib import Path
from typing import Annotated

import typer

from prova.cli import options
from prova.errors import InputError


def tone_score(
    data: options.Data,
    out: options.Out,
    model: Annotated[
        list[str] | None, typer.Option(help="A frozen model that has not trained on DATA. Repeatable.")
    ] = None,
    dev: Annotated[
        Path | None, typer.Option(help="Instead of --model: held-out speech, to train a model on each half of DATA.")
    ] = None,
    shard: options.ShardOption = None,
    config: options.ConfigFile = None,
    changes: options.Changes = None,
    teacher: options.TeacherName = None,
) -> None:
    """Add each utterance's tonal features and difficulty to a data directory, for a curriculum."""
    settings = options.read_config(config, changes, teacher)
    if bool(model) == bool(dev):
        raise InputError("the difficulty needs a WER; pass either --model, or --dev to have models trained for it")
    if shard and dev:
        raise InputError("each shard would train the same models; run it once with --dev, or pass --model")

    from prova.corpus.data import Dataset
    from prova.recognition.model import Model
    from prova.tone.scores import cross_fitted, tone_score

    speech = Dataset.load(data)
    if dev:
        epochs = {"epochs": settings.tone.difficulty_epochs, "steps": None} if settings.tone else {}
        models = cross_fitted(speech, Dataset.load(dev), out, settings.model, settings.train.model_copy(update=epochs))
    else:
        models = [Model.open(name, profile=speech.profile) for name in model or ()]
    if not (record := tone_score(speech, models, out, shard)):
        return
    means = ", ".join(f"{name} {value:.3f}" for name, value in record["means"].items())
    typer.echo(f"{record['utterances']} utterances, {record['without_pitch']} without pitch; mean {means}")


def cross_corpus(
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help="prova models, or stock checkpoints.")],
    out: options.Out,
    matched: Annotated[list[Path], typer.Option(help="A test set from the training corpus, for each language.")],
    transfer: Annotated[list[Path], typer.Option(help="A test set from another corpus, for each language.")],
    drop_marks: options.DropMarks = False,
) -> None:
    """Tabulate each model's WER on its own corpus and on another, and the gap, with intervals."""
    from prova.corpus.data import Dataset
    from prova.tone.transfer import cross_corpus

    sets = list(map(Dataset.load, matched)), list(map(Dataset.load, transfer))
    typer.echo("\n".join(cross_corpus(models, *sets, out, drop_marks)).rstrip())
