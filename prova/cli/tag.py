from pathlib import Path
from typing import Annotated

import typer

from prova.cli.options import Data, EmbeddedText, Out


def tag(
    data: Data,
    out: Out,
    terms: Annotated[Path | None, typer.Option(help="A file with an embedded word or phrase on each line.")] = None,
    script: Annotated[str | None, typer.Option(help="The embedded language's script, as in Latin.")] = None,
    embedded: EmbeddedText = None,
    matrix: Annotated[
        list[Path] | None, typer.Option(help="Text in the main language; by default DATA's own. Repeatable.")
    ] = None,
) -> None:
    """Mark the embedded-language words of a data directory, by a term list, a script, or a word identifier."""
    from prova.codeswitch.tagging import TagSources, tag
    from prova.corpus.data import Dataset

    count, detection = tag(Dataset.load(data), TagSources(terms, script, embedded or (), matrix or ()), out)
    typer.echo(f"{count} words tagged" + (f"; against the tags of {data}: {detection.line()}" if detection else ""))
