"""The restrictions that a field folder's tables put on recordings which are used without being imported."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from prova.corpus.licences import RESTRICTED
from prova.errors import InputError
from prova.io.progress import say
from prova.io.tables import NoHeaderError, read_rows
from prova.prep.importers import Item
from prova.prep.importers.field import may_be_table, read_field
from prova.prep.importers.recordings import users_files

FOLDERS_ABOVE = 2  # in which a table may describe a recording or a subfolder that is named alone


def restricting_tables(source: Path) -> list[Path]:
    """Find the tables that give something tier D, in a folder of recordings or just above `source`."""
    source = source.resolve()
    above = [file for folder in source.parents[:FOLDERS_ABOVE] for file in sorted(folder.glob("*.*"))]
    return list(filter(_restricts, [*above, *(users_files(source) if source.is_dir() else ())]))


def _restricts(file: Path) -> bool:
    """Whether the file is a table with a row of tier D, or a damaged one that may have such a row."""
    try:
        rows = read_rows(file, {"tier": ("tier",)}, ["tier"]) if may_be_table(file) else ()
        return any(row.get("tier", "").strip().upper() == RESTRICTED for _, row in rows)
    except (NoHeaderError, OSError):  # most files are no such table
        return False
    except InputError:
        with suppress(OSError), file.open("rb") as opened:
            return bool(re.search(rb"(?i)\btier\b", opened.read(4096)))
        return False


def with_restrictions(items: Sequence[Item], source: Path) -> Sequence[Item]:
    """Give tier D to each item of a recording that `prova prep field` would give it to, wholly or in part."""
    if not (tables := restricting_tables(source)):
        return items
    root = min([source.resolve(), *(table.parent for table in tables)], key=lambda path: len(path.parts))
    root = root if root.is_dir() else root.parent
    files = {Path(str(item.audio)).resolve() for item in items}
    try:
        known = [(Path(str(item.audio)), item) for item in read_field(root, ())]
    except InputError as error:
        say(f"{tables[0]} restricts some speech, and all counts as restricted until this is mended: {error}")
    else:
        # A file that the import does not use is another medium or a copy of one that it does.
        files -= {file for file, _ in known} - {f for f, item in known if item.custom.get("tier") == RESTRICTED}
    restriction = {"provenance": {"tier": RESTRICTED}}
    return [replace(i, custom=i.custom | restriction) if Path(str(i.audio)).resolve() in files else i for i in items]
