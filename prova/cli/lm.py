from pathlib import Path
from typing import Annotated, Literal

import typer

from prova.cli.options import Out, Restricted
from prova.errors import InputError


def lm(
    texts: Annotated[
        list[Path], typer.Argument(help="Text files (plain, gz, xz or bz2), folders or data directories.")
    ],
    out: Out,
    unit: Annotated[
        Literal["word", "subword", "char"] | None,
        typer.Option(help="By default word, or subword in a prior."),
    ] = None,
    order: Annotated[int | None, typer.Option(help="By default 4 for words, 5 for subwords, 6 for characters.")] = None,
    language: Annotated[
        str | None, typer.Option(help="Normalise as this code, profile or data directory does; by default, as --dev.")
    ] = None,
    raw: Annotated[bool, typer.Option("--raw", help="Take the words as written, without normalising.")] = False,
    weights: Annotated[str | None, typer.Option(help="One for each text, as in 3,1.")] = None,
    dev: Annotated[Path | None, typer.Option(help="Held-out text, to fit the weights and report perplexity.")] = None,
    exclude: Annotated[list[Path] | None, typer.Option(help="Leave out this set's sentences. Repeatable.")] = None,
    subwords: Annotated[
        int | None,
        typer.Option(min=1, max=1_000_000, help="How many: by default 4000, or 8000 in a prior."),
    ] = None,
    relative: Annotated[
        list[str] | None, typer.Option(metavar="CODE=PATH", help="A related language's text, for a prior. Repeatable.")
    ] = None,
    family: Annotated[
        str | None, typer.Option(help="Rules that map the relatives: austronesian, or a YAML file.")
    ] = None,
    restricted: Restricted = False,
) -> None:
    """Estimate a modified Kneser-Ney model, as OUT/lm.arpa."""
    from prova.lm.build import LmOptions, build_lm, profile_for
    from prova.prior.family import load_family

    try:
        numbers = [float(weight) for weight in weights.split(",")] if weights else None
    except ValueError:
        raise InputError(f"--weights is '{weights}'; write numbers with commas between, as in 3,1") from None
    profile = None if raw else profile_for(language, [*filter(None, [dev]), *texts])
    pairs = [one.partition("=") for one in relative or ()]
    if not all(code and path for code, _, path in pairs) or (family and not pairs):
        raise InputError("a prior needs each relative as --relative CODE=PATH, as in ind=text/ind")
    related = [(code, Path(path)) for code, _, path in pairs], load_family(family) if family else None
    unit = unit or ("subword" if pairs else "word")
    build_lm(texts, out, profile, LmOptions(unit, order, subwords, numbers, dev, exclude or (), restricted, *related))
