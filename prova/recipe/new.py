"""`prova new`: the fieldwork recipe, set up for one language and one folder of recordings."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

from prova.errors import InputError
from prova.io.atomic import write_lines
from prova.io.workbooks import WORKBOOK_SUFFIXES
from prova.lm.readers.formats import TABLES, format_of, read_file
from prova.lm.texts import files_of
from prova.prep.importers.field import read_field
from prova.recipe.copy import copy_recipe
from prova.text.draft import draft_profile
from prova.text.profile import load_profile

SAMPLE_LINES = 20_000  # of each text file


def _sample(file: Path) -> Iterator[str]:
    """Some of a file's text as it is written. What may be in other languages must not shape the profile."""
    for contents in (
        () if format_of(file) in (*TABLES, *WORKBOOK_SUFFIXES, ".docx") else read_file(file, lambda _: None)
    ):
        if not contents.mixed:
            yield from islice(chain(contents.lines, contents.paragraphs, contents.entries), SAMPLE_LINES)


def new_recipe(
    out: Path, language: str, corpus: Path, text: Path | None, tiers: Sequence[str], options: Mapping[str, str | None]
) -> None:
    """Copy the fieldwork recipe, draft the language's profile, and record where the corpus is and how to read it."""
    base = load_profile(language)
    for folder in filter(None, (corpus, text)):
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder; check the path")
    if out.resolve().is_relative_to(corpus.resolve()):
        raise InputError(f"{out} is inside {corpus}, so its files would be read as recordings; choose another place")
    transcripts = [item.text for item in read_field(corpus, tiers, options.get("speaker-from")) if item.text]
    if not transcripts:
        raise InputError(f"{corpus} holds no transcripts; add ELAN files, TextGrids, or a table of paths and sentences")
    profile = list(draft_profile(base, [*transcripts, *chain(*map(_sample, files_of(text) if text else ()))]))
    words = [word for tier in tiers for word in ("--text-tier", tier)]
    words += [word for name, value in options.items() if value for word in (f"--{name}", value)]
    copy_recipe("fieldwork", out)
    write_lines(out / "conf" / "language.yaml", profile)
    write_lines(
        out / "conf" / "corpus.sh",
        [
            "# Where the recordings and the text are, and further options for prova prep.",
            f"corpus={shlex.quote(str(corpus.absolute()))}",
            f"text={shlex.quote(str(text.absolute()) if text else '')}",
            f"prep_options=({shlex.join(words)})",
        ],
    )
