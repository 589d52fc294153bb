"""Commands that make recipe folders and run their jobs, and those that stage scripts call."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from prova.cli import options
from prova.errors import InputError

app = typer.Typer(
    name="recipe", help="Copy a recipe to work in, or do one small step of a stage.", no_args_is_help=True
)
PARSING = {"ignore_unknown_options": True, "allow_interspersed_args": False}  # the options are for `Launch.parse`


def launch(arguments: Annotated[list[str], typer.Argument(metavar="[JOB=1:N] LOG COMMAND...")]) -> None:
    """Run jobs, each with its log, as Kaldi's run.pl does, or with --slurm as its slurm.pl does.

    Every JOB in LOG and COMMAND becomes the job's number. Before LOG may come --max-jobs-run N,
    --num-threads N, --gpu N and --processes N, which starts the command under torchrun. For Slurm
    there are also --mem (for each thread), --time, --nodes N, --requeues N and --sbatch "OPTIONS".
    """
    from prova.jobs.launch import Launch, last_words
    from prova.jobs.slurm import run_on_slurm

    launched = Launch.parse(arguments)
    if failed := run_on_slurm(launched) if launched.slurm else launched.run():
        logs = ", ".join(str(job.log) for job in failed[:5])
        reason = last_words(failed[0]).removeprefix("prova: error: ")
        raise InputError(
            f"{len(failed)} / {len(launched.jobs)} failed, log is in {logs}" + (f": {reason}" if reason else "")
        )


def new(
    out: Annotated[Path, typer.Argument(help="The recipe directory to make.")],
    language: Annotated[str, typer.Option(help="The language's code, such as its ISO 639-3 one.", show_default=False)],
    corpus: Annotated[Path, typer.Option(help="Recordings, with ELAN files, TextGrids or tables.", show_default=False)],
    text: Annotated[Path | None, typer.Option(help="A folder of text, word lists or lexicons, for the LMs.")] = None,
    text_tier: options.TextTiers = None,
    speaker_from: options.SpeakerFrom = None,
    source: options.Source = None,
    licence: options.Licence = None,
) -> None:
    """Make a recipe for a new language, with a profile drafted from your transcripts and text."""
    from prova.recipe.new import new_recipe

    new_recipe(
        out,
        language,
        corpus,
        text,
        text_tier or (),
        {"speaker-from": speaker_from, "source": source, "licence": licence},
    )
    typer.echo(f"look over {out / 'conf' / 'language.yaml'}, then run {out / 'run.sh'}")


@app.command()
def copy(
    name: Annotated[str, typer.Argument(help="A recipe, such as demo or malagasy.")],
    out: Annotated[Path, typer.Argument(help="The directory to make.")],
) -> None:
    """Copy a recipe anywhere, ready to run with this installation."""
    from prova.recipe.copy import copy_recipe

    copy_recipe(name, out)
    typer.echo(f"run it with {out / 'run.sh'}")


@app.command()
def check(config: Path) -> None:
    """Check a config against the checkpoints that it names, and that the libraries load.

    If teachers read different layers of one backbone, it prints the value of PROVA_CACHE_ALSO that lets them share it.
    """
    from prova.recipe.check import check_config, shared_sums

    check_config(config)
    if sums := shared_sums(config):
        typer.echo(" ".join(sums))


@app.command()
def plan(
    config: Path,
    recipe: options.Recipe,
    afresh: Annotated[bool, typer.Option("--afresh", help="Plan to build anew, even after a review.")] = False,
) -> None:
    """Print the device, the downloads, the disk space and the time that a run will take."""
    from prova.recipe.plan import plan_lines

    for line in plan_lines(recipe, config, afresh):
        typer.echo(line)


@app.command()
def way(config: Path, recipe: options.Recipe) -> None:
    """Print how exp/final is to be made: by em, as the seed if there is no pool, or as an update after a review."""
    from prova.recipe.final import choose_way

    typer.echo(choose_way(recipe, options.read_config(config)))


@app.command()
def final(config: Path, recipe: options.Recipe) -> None:
    """Keep a model of earlier transcripts as exp/previous, and make exp/final unless prova em is to."""
    from prova.recipe.final import make_final

    make_final(recipe, options.read_config(config))


@app.command("list")
def list_(
    what: Annotated[str, typer.Argument(help="Such as lms, teachers or systems.")],
    config: Path,
    teacher: options.TeacherName = None,
) -> None:
    """Check a config, and print one of its lists, an item on each line."""
    from prova.recipe.jobs import shell_words, stage_variables

    (value,) = stage_variables(options.read_config(config, teacher=teacher), [what.replace("-", "_")], teacher).values()
    for word in shell_words(value):
        typer.echo(word)


@app.command()
def settings(
    config: Path,
    names: Annotated[list[str], typer.Argument(help="Such as lms or teachers; with --job, one array of jobs.")],
    job: Annotated[int | None, typer.Option(min=1, help="Print this job's own settings.")] = None,
    system: Annotated[str, typer.Option(help="The system that a job of the suite builds.")] = "seed",
) -> None:
    """Print the settings that a stage script or a job asks for, as shell assignments."""
    from prova.recipe.jobs import assignment, job_variables, stage_variables
    from prova.recipe.suite import suite_jobs

    loaded = options.read_config(config)
    found = job_variables(loaded, names[0], job, suite_jobs(system, config)) if job else stage_variables(loaded, names)
    for name, value in found.items():
        typer.echo(assignment(name, value))


@app.command()
def jobs(
    data: options.Data, most: int, each: Annotated[int, typer.Option(min=1, help="The fewest parts for a job.")] = 1
) -> None:
    """Print how many jobs, up to MOST, are worth starting on DATA."""
    from prova.corpus.data import Manifest

    typer.echo(max(1, min(most, Manifest.open(data).extent.parts // each)))


@app.command()
def best(config: Path, recipe: options.Recipe, choice: Literal["final", "one_model"]) -> None:
    """Print the code-switching system that is chosen by its PIER on dev."""
    from prova.recipe.switch_results import best_system
    from prova.recipe.switching import SwitchRecipe

    typer.echo(best_system(recipe, options.read_config(config).switching or SwitchRecipe(), choice).winner)


@app.command()
def sample(
    config: Path,
    pool: Path,
    out: Path,
    minutes: Annotated[float | None, typer.Option(min=0, help="By default, those of the ablations.")] = None,
) -> None:
    """Write a fixed sample of the pool."""
    from prova.corpus.data import Dataset
    from prova.prep.split_lists import subset
    from prova.recipe.ablations import AblationSettings

    subset(Dataset.load(pool), out, minutes or (options.read_config(config).ablate or AblationSettings()).minutes)


@app.command()
def combine(config: Path, recipe: options.Recipe) -> None:
    """Combine the teachers on dev and test in each way, ROVER's included, and test each calibrator."""
    from prova.recipe.combinations import combine

    combine(recipe, options.read_config(config))


@app.command()
def results(recipe: options.Recipe, out: Path, config: options.ConfigFile = None) -> None:
    """Write a finished recipe's results as Markdown."""
    from prova.recipe.results import write_results
    from prova.recipe.suite_results import is_suite, write_suite_results
    from prova.recipe.switch_results import write_switch_results
    from prova.recipe.tone_results import write_tone_results

    settings = options.read_config(config)
    if is_suite(recipe):
        write_suite_results(recipe, out, list(settings.teachers))
    elif settings.tone:
        write_tone_results(recipe, out, settings.tone)
    elif settings.switching:
        write_switch_results(recipe, out, settings.switching)
    else:
        write_results(recipe, out, settings)


@app.command()
def section(
    recipe: options.Recipe, out: Path, which: Literal["prior", "latents"], config: options.ConfigFile = None
) -> None:
    """Add one experiment's section to the results, or renew it."""
    from prova.recipe.latent_results import latent_section
    from prova.recipe.prior_results import prior_section
    from prova.recipe.tables import put_section

    if which == "latents":
        put_section(out, latent_section(recipe))
    elif prior := options.read_config(config).prior:
        put_section(out, prior_section(recipe, prior))
    else:
        raise InputError("the config has no `prior` section; name the recipe's with --config")
