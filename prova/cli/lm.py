from pathlib import Path
from typing import Annotated, Literal

import typer

from prova.cli.options import Out, Restricted
from prova.errors import InputError


def lm(
    texts: Annotated[list[Path], typer.Argument(help="Text files (plain, gz, xz or bz2) or data directories.")],
    out: Out,
    unit: Annotated[Literal["word", "subword", "char"], typer.Option(help="What the model predicts.")] = "word",
    order: Annotated[int | None, typer.Option(help="By default 4 for words, 5 for subwords, 6 for characters.")] = None,
    language: Annotated[
        str | None, typer.Option(help="Normalise as this code, profile or data directory does; by default, as --dev.")
    ] = None,
    raw: Annotated[bool, typer.Option("--raw", help="Take the words as written, without normalising.")] = False,
    weights: Annotated[str | None, typer.Option(help="One for each text, as in 3,1.")] = None,
    dev: Annotated[Path | None, typer.Option(help="Held-out text, to fit the weights and report perplexity.")] = None,
    exclude: Annotated[list[Path] | None, typer.Option(help="Leave out this set's sentences. Repeatable.")] = None,
    subwords: Annotated[int, typer.Option(min=1, max=1_000_000, help="The size of the subword vocabulary.")] = 4000,
    restricted: Restricted = False,
) -> None:
    """Estimate a modified Kneser-Ney model, as OUT/lm.arpa."""
    from prova.lm.build import LmOptions, build_lm, profile_for

    try:
        numbers = [float(weight) for weight in weights.split(",")] if weights else None
    except ValueError:
        raise InputError(f"--weights is '{weights}'; write numbers with commas between, as in 3,1") from None
    profile = None if raw else profile_for(language, [*filter(None, [dev]), *texts])
    build_lm(texts, out, profile, LmOptions(unit, order, subwords, numbers, dev, exclude or (), restricted))
