"""Markdown tables, in which users' names stay text."""

import re
from collections.abc import Iterable, Sequence


def cell(value: object, digits: int = 2) -> str:
    if value is None:
        return "n/a"
    return f"{value:.{digits}f}" if isinstance(value, float) else re.sub(r"([|<>`*\\]|\](?=\())", r"\\\1", str(value))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    body = ["| " + " | ".join(map(cell, row)) + " |" for row in (header, *rows)]
    return [body[0], "|" + "---|" * len(header), *body[1:], ""]


def ranged(value: float | None, low: float, high: float, *, digits: int = 2) -> str:
    """Format a value with its interval. Error rates' bounds lose a digit."""
    shown = 1 if digits == 2 else digits
    return f"{cell(value, digits)} [{low:.{shown}f}, {high:.{shown}f}]"
