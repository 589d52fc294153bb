from pathlib import Path
from typing import Annotated

import typer

from prova.cli.options import Licence, Source, TextTiers


def new(
    out: Annotated[Path, typer.Argument(help="The recipe directory to make.")],
    language: Annotated[str, typer.Option(help="The language's code, such as its ISO 639-3 one.", show_default=False)],
    corpus: Annotated[Path, typer.Option(help="Recordings, with ELAN files, TextGrids or tables.", show_default=False)],
    text: Annotated[Path | None, typer.Option(help="A folder of .txt files in the language, for the LMs.")] = None,
    text_tier: TextTiers = None,
    source: Source = None,
    licence: Licence = None,
) -> None:
    """Make a recipe for a new language, with a profile drafted from your transcripts and text."""
    from prova.recipe.new import new_recipe

    new_recipe(out, language, corpus, text, text_tier or (), {"source": source, "licence": licence})
    typer.echo(f"look over {out / 'conf' / 'language.yaml'}, then run {out / 'run.sh'}")
