"""The `prova` command. Each subcommand imports its library inside its body, so that `--help` is quick."""

import gc
import signal
import sys
from typing import Annotated

import typer

from prova import __version__
from prova.cli import (
    add_model,
    calibrate,
    cross_corpus,
    decode,
    em,
    export,
    features,
    launch,
    lm,
    near_miss,
    new,
    prep,
    recipe,
    relink,
    report,
    review,
    route,
    score,
    select,
    split,
    tag,
    teach,
    tone_score,
    train,
    tune,
)
from prova.cli.guard import guard
from prova.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    new.new,
    prep.prep,
    split.split,
    export.export,
    relink.relink,
    lm.lm,
    features.features,
    tone_score.tone_score,
    tag.tag,
    near_miss.near_miss,
    train.train,
    tune.tune,
    add_model.add_model,
    select.select,
    teach.teach,
    calibrate.calibrate,
    route.route,
    em.em,
    decode.decode,
    score.score,
    cross_corpus.cross_corpus,
    report.report,
):
    app.command()(command)
app.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})(launch.launch)
app.add_typer(review.app, name="review")
app.add_typer(recipe.app, name="recipe")
guard(app)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"prova {__version__}")
        raise typer.Exit


@app.callback()
def about(version: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False) -> None:
    """Build speech recognisers for languages with little transcribed speech."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a cancelled job clears away its staged files
    gc.set_threshold(100_000, 20, 20)  # searches make millions of small objects, and next to no cycles
    try:
        app(prog_name="prova")
    except InputError as error:
        sys.exit(f"prova: error: {error}")
    except OSError as error:
        sys.exit(f"prova: error: {error}; check the path, its permissions and the free space")
