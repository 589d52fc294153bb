"""Commands for speech that mixes languages."""

from pathlib import Path
from typing import Annotated

import typer

from prova.cli import options
from prova.errors import InputError


def tag(
    data: options.Data,
    out: options.Out,
    terms: Annotated[Path | None, typer.Option(help="A file with an embedded word or phrase on each line.")] = None,
    script: Annotated[str | None, typer.Option(help="The embedded language's script, as in Latin.")] = None,
    embedded: options.EmbeddedText = None,
    matrix: Annotated[
        list[Path] | None, typer.Option(help="Text in the main language; by default DATA's own. Repeatable.")
    ] = None,
) -> None:
    """Mark the embedded-language words of a data directory, by a term list, a script, or a word identifier."""
    from prova.codeswitch.tagging import tag
    from prova.corpus.data import Dataset

    count, detection = tag(Dataset.load(data), out, terms, script, embedded or (), matrix or ())
    typer.echo(f"{count} words tagged" + (f"; against the tags of {data}: {detection.line()}" if detection else ""))


def near_miss(
    model: options.ModelName,
    data: options.Data,
    out: options.Out,
    lattices: Annotated[
        Path | None, typer.Option(help="The model's lists for DATA, from prova teach --no-lm; by default made here.")
    ] = None,
    embedded: options.EmbeddedText = None,
    spellings: Annotated[
        Path | None, typer.Option(help="A file with, on each line, spellings that are all right, commas between.")
    ] = None,
    restricted: options.Restricted = False,
    shard: options.ShardOption = None,
    config: options.ConfigFile = None,
    changes: options.Changes = None,
    teacher: options.TeacherName = None,
) -> None:
    """Add near-misses to tagged, transcribed speech, for contrastive training."""
    settings = options.read_config(config, changes, teacher)
    if shard and not lattices:
        raise InputError("every shard needs all the lists; make them with prova teach --no-lm, and pass --lattices")

    from prova.codeswitch.mining import Mining, report_line
    from prova.corpus.data import Dataset
    from prova.recognition.model import Model

    speech = Dataset.load(data)
    frozen, lists = Model.open(model, profile=speech.profile), lattices or out / "lattices"
    mining = Mining(frozen, speech, settings.near_miss, lists, embedded or (), spellings, restricted)
    if report := mining.run(out, shard, decode=not lattices):
        typer.echo(report_line(report))


def add_model(
    model: Annotated[Path, typer.Argument(help="The model of the main language.")],
    out: options.Out,
    dev: options.Dev,
    language: Annotated[str, typer.Option(help="The embedded language's code.", show_default=False)],
    second: Annotated[str, typer.Option(help="A Hugging Face checkpoint that knows it.")] = "openai/whisper-small",
    train: Annotated[Path | None, typer.Option(help="Tagged speech, if MODEL has no switch labeller.")] = None,
    config: options.ConfigFile = None,
    changes: options.Changes = None,
) -> None:
    """Add a second acoustic model, whose words compete with MODEL's at switches, and weigh it on dev."""
    from prova.corpus.data import Dataset
    from prova.recognition.model import Model
    from prova.second_model.add_model import add_model, second_for

    settings, data = options.read_config(config, changes), Dataset.load(dev)
    first = Model.open(model, profile=data.profile)
    tagged = Dataset.load(train) if train else None
    add_model(first, second_for(first, second, language, tagged), data, out, settings.calibrate)
