"""The `prova` command. Each subcommand imports its library inside its body, so that `--help` is quick."""

import gc
import signal
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from prova import __version__
from prova.cli import align, code_switching, data, decoding, recipe, review, search, self_training, tone, training
from prova.cli.guard import guard
from prova.errors import MEMORY_REMEDY, InputError, out_of_memory
from prova.libraries import explaining_small_install

TASKS: dict[str, list[Callable[..., Any]]] = {
    "Build a recogniser": [recipe.new, data.prep, data.split, training.lm, training.train, training.add_text],
    "Transcribe, score and correct": [
        decoding.decode,
        align.align,
        search.search,
        decoding.score,
        decoding.report,
        review.app,
    ],
    "Manage data and models": [
        training.bundle,
        data.export,
        data.relink,
        training.tune,
        training.curve,
        training.select,
        training.features,
    ],
    "Self-training": [self_training.teach, self_training.calibrate, self_training.route, self_training.em],
    "Tone": [tone.tone_score, tone.cross_corpus],
    "Code-switching": [code_switching.tag, code_switching.near_miss, code_switching.add_model],
    "Recipes and clusters": [recipe.app, recipe.launch],
}


class ByTask(TyperGroup):
    """Lists the commands in `--help` under their tasks, each with its first sentence."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for task in TASKS:
            commands = {name: one for name, one in self.commands.items() if getattr(one, "rich_help_panel", "") == task}
            with formatter.section(task):
                formatter.write_dl([(name.ljust(12), one.get_short_help_str(200)) for name, one in commands.items()])


app = typer.Typer(
    cls=ByTask, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
for task, commands in TASKS.items():
    for command in commands:
        if isinstance(command, typer.Typer):
            app.add_typer(command, rich_help_panel=task)
        else:
            parsing = recipe.PARSING if command is recipe.launch else None
            app.command(rich_help_panel=task, context_settings=parsing)(command)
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
        with explaining_small_install():
            app(prog_name="prova")
    except InputError as error:
        sys.exit(f"prova: error: {error}")
    except OSError as error:
        sys.exit(f"prova: error: {error}; check the path, its permissions and the free space")
    except (MemoryError, RuntimeError) as error:
        if not (what := out_of_memory(error)):
            raise
        sys.exit(f"prova: error: {what}; {MEMORY_REMEDY}")
