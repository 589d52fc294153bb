from pathlib import Path
from typing import Annotated

import typer

from prova.cli.options import Changes, ConfigFile, Lms, Out, TeacherName


def train(
    data: Annotated[list[Path], typer.Argument(help="Data directories with transcripts, in one language or several.")],
    out: Out,
    dev: Annotated[
        list[Path] | None,
        typer.Option(help="Held-out transcribed speech, for each language. Without it, prova cross-validates."),
    ] = None,
    lm: Lms = None,
    init: Annotated[
        Path | None, typer.Option(help="Go on from this model, and without --lm decode as it does.")
    ] = None,
    config: ConfigFile = None,
    changes: Changes = None,
    teacher: TeacherName = None,
) -> None:
    """Train a model, tune its decoding on dev or by cross-validation, and save it in OUT. A stopped run resumes."""
    from prova.config import load_config
    from prova.libraries import require_libraries

    settings = load_config(config, changes or (), teacher)
    require_libraries()

    from prova.corpus.data import Dataset
    from prova.lm.query import LanguageModel
    from prova.models import processes
    from prova.recognition.model import Model
    from prova.training.train import train

    sets, devs, lms = (
        list(map(Dataset.load, data)),
        list(map(Dataset.load, dev or ())),
        list(map(LanguageModel, lm or ())),
    )
    start = Model.open(init, profile=sets[0].profile) if init else None
    train(sets, devs, out, lms, settings.model, settings.train, settings.search, settings.calibrate, start)
    processes.finish()
