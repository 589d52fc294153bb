from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from prova.cli.options import ConfigFile, Recipe, TeacherName
from prova.errors import InputError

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
def list_(
    what: Literal[
        "lms", "teachers", "checkpoint", "ablations", "ablation-teachers", "systems", "candidates", "zero-shot"
    ],
    config: Path,
    teacher: TeacherName = None,
) -> None:
    """Check a config, and print one of its lists for a stage script."""
    from prova.config import load_config
    from prova.recipe.ablations import ablation_runs

    settings = load_config(config, teacher=teacher)
    runs = ablation_runs(settings)
    lists: dict[str, Iterable[str]] = {
        "lms": settings.lms,
        "teachers": ["seed", *settings.teachers],
        "checkpoint": [settings.teacher(teacher).checkpoint or ""],
        "ablations": [run.line() for run in runs],
        "ablation-teachers": dict.fromkeys(name for run in runs for name in run.teachers),
    }
    if tone := settings.tone:
        lists |= {"systems": tone.systems, "candidates": tone.candidates, "zero-shot": tone.zero_shot}
    if what not in lists:
        raise InputError(f"{config} has no `tone` section; add one that names `backbones`")
    for line in lists[what]:
        typer.echo(line)


@app.command()
def sample(config: Path, pool: Path, out: Path) -> None:
    """Write the fixed sample of the pool that the ablations use."""
    from prova.config import AblationSettings, load_config
    from prova.corpus.data import Dataset
    from prova.corpus.splits import subset

    subset(Dataset.load(pool), out, (load_config(config).ablate or AblationSettings()).minutes)


@app.command()
def combine(config: Path, recipe: Recipe) -> None:
    """Combine the teachers on dev and test in each way, ROVER's included, and test each calibrator."""
    from prova.config import load_config
    from prova.recipe.combinations import combine

    combine(recipe, load_config(config))


@app.command()
def results(recipe: Recipe, out: Path, config: ConfigFile = None) -> None:
    """Write a finished recipe's results as Markdown."""
    from prova.config import load_config
    from prova.recipe.results import write_results
    from prova.recipe.tone_results import write_tone_results

    settings = load_config(config)
    if settings.tone:
        write_tone_results(recipe, out, settings.tone)
    else:
        write_results(recipe, out, settings)
