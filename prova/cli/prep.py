from pathlib import Path
from typing import Annotated, Literal

import typer

from prova.cli.options import Language, Licence, Out, Source, TextTiers

Kind = Literal[
    "field", "elan", "textgrid", "folder", "table", "kaldi", "lhotse", "hf", "commonvoice", "fleurs", "waxal",
    "swivuriso", "nchlt", "malagasy", "kinyarwanda", "yoruba", "killkan", "csfleurs", "vimedcss",
]  # fmt: skip


def prep(
    kind: Annotated[Kind, typer.Argument(help="The layout of SRC.")],
    src: Annotated[Path, typer.Argument(help="The corpus's directory, manifest or table.")],
    out: Out,
    language: Language = None,
    splits: Annotated[Path | None, typer.Option(help="A table of ids and splits. Other ids are left out.")] = None,
    segment: Annotated[bool, typer.Option("--segment", help="Cut long untranscribed audio into its speech.")] = False,
    text_tier: TextTiers = None,
    source: Source = None,
    licence: Licence = None,
    tier: Annotated[
        Literal["A", "B", "C", "D"] | None,
        typer.Option(case_sensitive=False, help="A: transcribed; B: a checked machine transcript; D: restricted."),
    ] = None,
    allow_pipes: Annotated[bool, typer.Option("--allow-pipes", help="Run the shell commands in wav.scp.")] = False,
) -> None:
    """Import a corpus as Lhotse cuts, one data directory for each split."""
    from prova.prep.prepare import PrepOptions, prepare

    prepare(kind, src, out, language, PrepOptions(splits, allow_pipes, segment, text_tier or (), source, licence, tier))
