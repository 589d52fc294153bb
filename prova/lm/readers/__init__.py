"""Readers of the files that hold text for an LM. Each gives the vernacular as it is written, and nothing else."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import regex

# The share of some words or sentences that look like the language. None if there is no text to compare them with.
Likeness = Callable[[Sequence[str]], float | None]
SHORTEST_SENTENCE = 4  # in words; an entry of a list that is shorter is a word or a phrase
_ASIDE = regex.compile(r"\([^()]*\)|\[[^\[\]]*\]|/.*")  # a note, a pronunciation, or a spelling checker's flags
_BOUND = regex.compile(r"^[-=*\u2010\u2011\u2013]|[-=\u2010\u2011\u2013]$")  # an affix, a clitic or a bare root


@dataclass
class Contents:
    """What one file holds."""

    lines: Iterable[str] = ()  # a sentence each
    paragraphs: Iterable[str] = ()  # running text, still to be divided into sentences
    entries: Counter[str] = field(default_factory=Counter)  # the words of a list, each with its count or else 1
    mixed: bool = False  # whether the paragraphs may be in other languages too


def headwords(entry: str) -> list[str]:
    """The forms that a dictionary's entry lists, less those that cannot stand alone as a word."""
    forms = map(str.strip, regex.split(r"[,;~]", _ASIDE.sub(" ", entry)))
    return [form for form in forms if form and not _BOUND.search(form)]
