from pathlib import Path
from typing import Annotated, Literal

import typer

from prova.cli.options import TeacherName

app = typer.Typer(help="Copy a recipe to work in, and the helpers that recipes call.", no_args_is_help=True)


@app.command()
def copy(
    name: Annotated[str, typer.Argument(help="A recipe, such as demo or malagasy.")],
    out: Annotated[Path, typer.Argument(help="The directory to make.")],
) -> None:
    """Copy a recipe anywhere, ready to run with this installation."""
    from prova.recipe.copy import copy_recipe

    copy_recipe(name, out)
    typer.echo(f"run it with {out / 'run.sh'}")


@app.command("list")
def list_(what: Literal["lms", "teachers", "checkpoint"], config: Path, teacher: TeacherName = None) -> None:
    """Check a config, and print its LMs, its teachers, or a stock teacher's checkpoint."""
    from prova.config import load_config

    settings = load_config(config, teacher=teacher)
    checkpoint = settings.teacher(teacher).checkpoint or ""
    typer.echo(
        "\n".join({"lms": settings.lms, "teachers": ["seed", *settings.teachers], "checkpoint": [checkpoint]}[what])
    )


@app.command()
def results(recipe: Annotated[Path, typer.Argument(help="The directory with data/ and exp/.")], out: Path) -> None:
    """Write a finished recipe's results as Markdown."""
    from prova.recipe.results import write_results

    write_results(recipe, out)
