"""Commands that make and change data directories."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from prova.cli import options
from prova.errors import InputError

Kind = Literal[
    "field", "elan", "textgrid", "folder", "table", "kaldi", "lhotse", "hf", "commonvoice", "fleurs", "waxal",
    "swivuriso", "nchlt", "malagasy", "kinyarwanda", "yoruba", "killkan", "csfleurs", "vimedcss",
]  # fmt: skip
Share = Annotated[float, typer.Option(min=0, max=0.9, help="Its share of the transcribed speech; 0 for none.")]


def prep(
    kind: Annotated[Kind, typer.Argument(help="The layout of SRC.")],
    src: Annotated[Path, typer.Argument(help="The corpus's directory, manifest or table.")],
    out: options.Out,
    language: options.Language = None,
    splits: Annotated[Path | None, typer.Option(help="A table of ids and splits. Other ids are left out.")] = None,
    segment: Annotated[bool, typer.Option("--segment", help="Cut long untranscribed audio into its speech.")] = False,
    text_tier: options.TextTiers = None,
    speaker_from: options.SpeakerFrom = None,
    source: options.Source = None,
    licence: options.Licence = None,
    tier: options.Tier = None,
    allow_pipes: Annotated[bool, typer.Option("--allow-pipes", help="Run the shell commands in wav.scp.")] = False,
    align: Annotated[bool, typer.Option(help="In a field folder, align transcripts too long to train on.")] = True,
    config: options.ConfigFile = None,
    changes: options.Changes = None,
) -> None:
    """Import a corpus as Lhotse cuts, one data directory for each split."""
    from prova.align.field import FieldAligner
    from prova.prep.prepare import PrepOptions, prepare

    if kind != "field" and (config or changes):
        raise InputError(f"--config and --set are for aligning a field folder, not for {kind}; leave them out")
    settings = options.read_config(config, changes) if align and kind == "field" else None
    aligner = FieldAligner(settings.align, settings.model, settings.train) if settings else None
    chosen = PrepOptions(splits, allow_pipes, segment, text_tier or (), source, licence, tier, speaker_from)
    prepare(kind, src, out, language, chosen, aligner)


def split(
    data: options.Data,
    out: options.Out,
    dev: Share = 0.15,
    test: Share = 0.15,
    shared_sentences: Annotated[
        bool, typer.Option("--shared-sentences", help="Let sets share sentences, and leave nothing out for that.")
    ] = False,
    redraw: Annotated[bool, typer.Option("--redraw", help="Forget where earlier runs put the speech.")] = False,
) -> None:
    """Divide speech into train, dev and test with no speaker in two, and a pool of what has no transcript.

    Speech stays where an earlier run into OUT put it.
    """
    from prova.corpus.checks import describe
    from prova.corpus.data import Dataset
    from prova.prep.split import split_by_speaker

    for part in split_by_speaker(Dataset.load(data), out, {"dev": dev, "test": test}, shared_sentences, redraw):
        typer.echo(next(describe(part)), err=True)


def export(data: options.Data, out: options.Out, restricted: options.Restricted = False) -> None:
    """Write a data directory in Kaldi's layout, with its audio as WAV files."""
    from prova.corpus.data import Dataset
    from prova.corpus.export import export_kaldi
    from prova.corpus.licences import permitted

    export_kaldi(permitted(Dataset.load(data), restricted, "pass --restricted"), out)


def relink(
    folder: Annotated[Path, typer.Argument(help="A data directory or review queue, or a folder that holds some.")],
    audio: Annotated[list[Path], typer.Argument(help="The folders that the recordings are in now.")],
) -> None:
    """Find moved or renamed recordings by their contents, and correct the paths to them."""
    from prova.review.relink import relink

    relink(folder, audio)
