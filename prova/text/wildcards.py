"""Words of a transcript that stand for speech without spelling it."""

from collections.abc import Container

import regex

UNINTELLIGIBLE = "xxx"
_NUMBER = regex.compile(r"(?<![\p{L}\p{M}\d])\d|\d{4}")


def is_wildcard(word: str, letters: str = "") -> bool:
    """Whether a normalised word is `xxx` or holds a number, which was read out in words that the text does not give.

    Digits straight after a letter are spelling, as tone numbers are, and so are those among a profile's `letters`.
    """
    return word == UNINTELLIGIBLE or any(found[0][0] not in letters for found in _NUMBER.finditer(word))


def wildcards_in(text: str, letters: str = "") -> tuple[str, ...]:
    """The distinct wildcards of a normalised text."""
    return tuple(word for word in dict.fromkeys(text.split()) if is_wildcard(word, letters))


def without(text: str, wildcards: Container[str]) -> str:
    """The words of a text that are spelled."""
    return " ".join(word for word in text.split() if word not in wildcards)
