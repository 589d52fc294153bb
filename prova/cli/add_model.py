from pathlib import Path
from typing import Annotated

import typer

from prova.cli.options import Changes, ConfigFile, Dev, Out


def add_model(
    model: Annotated[Path, typer.Argument(help="The model of the main language.")],
    out: Out,
    dev: Dev,
    language: Annotated[str, typer.Option(help="The embedded language's code.", show_default=False)],
    second: Annotated[str, typer.Option(help="A Hugging Face checkpoint that knows it.")] = "openai/whisper-small",
    train: Annotated[Path | None, typer.Option(help="Tagged speech, if MODEL has no switch labeller.")] = None,
    config: ConfigFile = None,
    changes: Changes = None,
) -> None:
    """Add a second acoustic model, whose words compete with MODEL's at switches, and weigh it on dev."""
    from prova.config import load_config
    from prova.corpus.data import Dataset
    from prova.recognition.model import Model
    from prova.second_model.add_model import add_model, second_for

    settings, data = load_config(config, changes or ()), Dataset.load(dev)
    first = Model.open(model, profile=data.profile)
    add_model(
        first,
        second_for(first, second, language, Dataset.load(train) if train else None),
        data,
        out,
        settings.calibrate,
    )
