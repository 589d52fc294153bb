"""Counting the symbols that normalisation removes, so that none that is spelling vanishes unseen."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from prova.text.letters import visible
from prova.text.profile import Profile
from prova.text.tags import TAG

PUNCTUATION = frozenset('.,;:!?"()-\u2013\u2014\u2026\u00ab\u00bb\u201c\u201d\u201e\u00bf\u00a1')
MOST_NAMED = 60
BATCH = 1000  # texts searched at a time


def removed_symbols(texts: Iterable[str], profile: Profile) -> Counter[str]:
    """How often each symbol is lost from these texts, which are as written. `<tag …>` marks are not counted."""
    counts, lines = Counter[str](), iter(texts)
    while batch := list(islice(lines, BATCH)):
        counts.update(profile.normaliser.removed(TAG.sub(r"\1", " \n ".join(batch))))
    return counts


def removed_notice(counts: Counter[str], source: object) -> str | None:
    """One line that names the symbols and says how to keep them. None if there are none."""
    if not counts:
        return None
    total = f"{counts.total():,} symbol{'s' * (counts.total() > 1)}"
    return (
        f"{source}: normalisation removed {total}: {named_symbols(counts)}; if any is spelling, "
        "list it under 'letters' in a profile, and pass that file as --language"
    )


def named_symbols(counts: Counter[str]) -> str:
    """Each symbol with its count, the unusual ones first."""
    symbols = sorted(counts, key=lambda symbol: (symbol in PUNCTUATION, -counts[symbol], symbol))
    named = [f"{_shown(symbol)} ({counts[symbol]:,})" for symbol in symbols[:MOST_NAMED]]
    return " ".join(named + [f"and {len(symbols) - MOST_NAMED} other kinds"] * (len(symbols) > MOST_NAMED))


def _shown(symbol: str) -> str:
    if symbol.isprintable() and (symbol.isascii() or symbol in PUNCTUATION):
        return symbol
    return f"{visible(symbol) if unicodedata.category(symbol)[0] != 'C' else ''} U+{ord(symbol):04X}".lstrip()
