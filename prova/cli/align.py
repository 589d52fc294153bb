"""The command that aligns untimed transcripts with their recordings."""

from pathlib import Path
from typing import Annotated

import typer

from prova.cli import options


def align(
    model: options.ModelName,
    data: Annotated[
        Path, typer.Argument(metavar="AUDIO", help="A recording, a folder of recordings, or a data directory.")
    ],
    text: Annotated[
        Path, typer.Argument(help="Its transcript, a folder with one for each recording, or a Kaldi text file.")
    ],
    out: options.Out,
    language: options.Language = None,
    speaker: Annotated[str | None, typer.Option(help="Who speaks, where the recordings' folder does not say.")] = None,
    speaker_from: options.SpeakerFrom = None,
    source: options.Source = None,
    licence: options.Licence = None,
    tier: options.Tier = None,
) -> None:
    """Time a transcript's words and letters, and keep the stretches that are fit to train on.

    OUT gets ctm files, subtitles, ELAN files, TextGrids and a data directory. OUT/doubtful.tsv names what is probably
    wrong in the transcript.
    """
    from prova.align.command import align
    from prova.align.inputs import read_inputs
    from prova.prep.prepare import PrepOptions
    from prova.recognition.model import Model
    from prova.text.profile import load_profile

    own = load_profile(str(data)) if (data / "data.json").is_file() else None
    opened = Model.open(model, language, own)
    terms = PrepOptions(source=source, licence=licence, tier=tier, speaker_from=speaker_from)
    align(opened, *read_inputs(data, text, opened.config.language, speaker, terms), out)
