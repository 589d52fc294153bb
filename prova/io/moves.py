"""Following a stored path after the folder that held both it and its record has moved."""

from collections.abc import Iterator
from pathlib import Path


def candidates(path: Path, beside: Path, fewest: int = 1) -> Iterator[tuple[Path, Path]]:
    """Each folder above `path` with one at or above `beside` that it may have become, keeping `fewest` names or more.

    Those that keep more of the path come first.
    """
    homes = [beside.absolute(), *beside.absolute().parents]
    for old in reversed(path.parents):
        if len(path.parts) - len(old.parts) >= fewest:
            yield from ((old, new) for new in homes if (new / path.relative_to(old)).exists())


def located(stored: str, beside: Path) -> Path:
    """Where a path is now that a record in the folder `beside` names. If it is nowhere, it is as stored."""
    path = Path(stored)
    if path.exists():
        return path
    found = (new / path.relative_to(old) for old, new in candidates(path, beside))
    # exp/decode/test is not what became of data/test.
    return next((one for one in found if not beside.absolute().is_relative_to(one)), path)
