"""The command that finds words in untranscribed speech."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from prova.cli import options
from prova.errors import InputError


def search(
    model: options.ModelName,
    input: options.Speech,  # noqa: A002 (Typer shows this name)
    out: options.Out,
    words: Annotated[Path | None, typer.Option(help="A file with a word or a phrase on each line.")] = None,
    word: Annotated[
        list[str] | None, typer.Option(help="A word or a phrase; * matches the rest of a word. Repeatable.")
    ] = None,
    marks: Annotated[
        Literal["typed", "exact", "ignore"],
        typer.Option(help="Whether accents and tone marks must match; by default, only in a query that has some."),
    ] = "typed",
    min_score: Annotated[float, typer.Option(min=0, max=1, help="The lowest probability of a hit.")] = 0.1,
    clips: Annotated[int, typer.Option(min=0, max=5000, help="The most hits that the page plays.")] = 100,
    language: options.Language = None,
    restricted: Annotated[bool, typer.Option("--restricted", help="Put speech of tier D on the page too.")] = False,
) -> None:
    """Find words and phrases in speech, into OUT/hits.tsv and a page of clips, OUT/hits.html."""
    from prova.kws.queries import read_queries

    if not (words or word):
        raise InputError("there is nothing to search for; give --words FILE or --word WORD")
    lines = [*(read_queries(words) if words else ()), *(word or ())]

    from prova.corpus.data import Manifest
    from prova.kws.search import search
    from prova.prep.prepare import is_data_directory
    from prova.recognition.model import Model

    profile = Manifest.open(input).profile if is_data_directory(input) else None
    search(Model.open(model, language, profile), input, out, lines, marks, min_score, clips, restricted)
