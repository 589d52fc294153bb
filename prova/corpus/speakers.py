"""Telling that two names are one speaker's."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

import regex

from prova.grouping import grouped


@lru_cache(maxsize=10_000)
def speaker_key(name: str) -> str:
    """A name without its case, accents, punctuation, leading zeros and, if it has no digits, word order.

    It is empty for a mark such as `?`, which names nobody.
    """
    plain = regex.sub(r"[\u0300-\u036f\p{Cf}'\u2019\u02bc]", "", unicodedata.normalize("NFKD", name.casefold()))
    words = regex.findall(r"[\p{L}\p{M}]+|\p{N}+", plain.replace("\u0131", "i"))
    numbered = any(word.isdigit() for word in words)
    return " ".join([word.lstrip("0") or "0" for word in words] if numbered else sorted(words))


def spellings(names: Iterable[str]) -> list[list[str]]:
    """For each speaker, the ways that the name is written, the most frequent first."""
    counts = Counter(names)
    found = grouped(sorted(counts, key=lambda name: (-counts[name], name)), speaker_key)
    return [ways for key, ways in found.items() if key]
