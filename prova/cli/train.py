from pathlib import Path
from typing import Annotated

import typer

from prova.cli.options import Changes, ConfigFile, Dev, Lms, Out, TeacherName


def train(
    data: Annotated[Path, typer.Argument(help="A data directory with transcripts.")],
    out: Out,
    dev: Dev,
    lm: Lms = None,
    config: ConfigFile = None,
    changes: Changes = None,
    teacher: TeacherName = None,
) -> None:
    """Train a model, tune its decoding on dev, and save it in OUT. A stopped run resumes."""
    from prova.config import load_config

    settings = load_config(config, changes or (), teacher)

    from prova.corpus.data import Dataset
    from prova.lm.query import LanguageModel
    from prova.training.train import train

    sets, lms = (Dataset.load(data), Dataset.load(dev)), list(map(LanguageModel, lm or ()))
    train(*sets, out, lms, settings.model, settings.train, settings.search, settings.calibrate)
