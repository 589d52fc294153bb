from pathlib import Path
from typing import Annotated

import typer


def relink(
    folder: Annotated[Path, typer.Argument(help="A data directory or review queue, or a folder that holds some.")],
    audio: Annotated[list[Path], typer.Argument(help="The folders that the recordings are in now.")],
) -> None:
    """Find moved or renamed recordings by their contents, and correct the paths to them."""
    from prova.review.relink import relink

    relink(folder, audio)
