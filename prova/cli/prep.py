from pathlib import Path
from typing import Annotated, Literal

import typer

from prova.cli.options import Language, Out


def prep(
    kind: Annotated[
        Literal["kaldi", "lhotse", "folder", "table", "malagasy"], typer.Argument(help="The layout of SRC.")
    ],
    src: Annotated[Path, typer.Argument(help="The corpus's directory, manifest or table.")],
    out: Out,
    language: Language = None,
    splits: Annotated[Path | None, typer.Option(help="For malagasy: the list of batches, speakers and splits.")] = None,
    allow_pipes: Annotated[bool, typer.Option("--allow-pipes", help="Run the shell commands in wav.scp.")] = False,
) -> None:
    """Import a corpus as Lhotse cuts, one data directory for each split."""
    from prova.corpus.prep import prepare

    prepare(kind, src, out, language, splits, allow_pipes)
