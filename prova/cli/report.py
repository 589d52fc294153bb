from pathlib import Path
from typing import Annotated

import typer

from prova.cli.options import Recipe


def report(
    recipe: Recipe,
    out: Annotated[Path, typer.Argument(help="The HTML file to write.")],
    by: Annotated[list[str] | None, typer.Option(help="A manifest field to stratify by. Repeatable.")] = None,
) -> None:
    """Write one self-contained page on an experiment: its systems, confidences, routing, rounds and worst errors."""
    from prova.report.page import write_report

    write_report(recipe, out, by or ())
