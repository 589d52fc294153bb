"""Transcripts with `<tag …>` round their embedded-language words, and the tokens of scripts without spaces."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby

from prova.errors import InputError

TAGGED = "text.tagged"  # the file of a data directory that has its transcripts with their tags
OPENING = re.compile(r"<tag\s")
TAG = re.compile(r"<tag\s+([^<>]*?)\s*>")
# Han, kana, Thai, Lao, Myanmar and Khmer.
_SCRIPTS = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af\u3040-\u30ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
UNSPACED = re.compile(f"([{_SCRIPTS}])")
TOKEN = re.compile(rf"[{_SCRIPTS}]|[^\s{_SCRIPTS}]+")


class Kind(IntEnum):
    """A word's language. All but the first are points of interest."""

    MATRIX = 0
    EMBEDDED = 1
    MIXED = 2  # an embedded root with a matrix affix


Marked = list[tuple[str, Kind]]


def mixed_tokens(words: Sequence[str]) -> list[str]:
    """The words, with each character of an unspaced script on its own."""
    return TOKEN.findall(" ".join(words))


def untagged(text: str, where: str, normalise: Callable[[str], str]) -> Marked:
    """A word with letters both in and out of a tag is mixed. In an unspaced script, a tag's ends divide words."""
    pieces = TAG.split(text)
    if any(OPENING.search(piece) for piece in pieces[::2]):
        raise InputError(f"{where}: a '<tag' is not closed, or lies in another; write <tag one or more words>")
    flags = [number % 2 == 1 for number, piece in enumerate(pieces) for _ in piece]
    plain, words = "".join(pieces), []
    for match in re.finditer(r"\S+", plain):
        letters = list(zip(match[0], flags[match.start() : match.end()], strict=True))
        runs = (
            [list(run) for _, run in groupby(letters, lambda pair: pair[1])] if UNSPACED.search(match[0]) else [letters]
        )
        words += [("".join(letter for letter, _ in run), _kind(run)) for run in runs]
    runs_of_words = ((kind, " ".join(word for word, _ in run)) for kind, run in groupby(words, lambda pair: pair[1]))
    return [(word, kind) for kind, run in runs_of_words for word in normalise(run).split()]


def _kind(letters: Sequence[tuple[str, bool]]) -> Kind:
    if not any(inside for _, inside in letters):
        return Kind.MATRIX
    return Kind.MIXED if any(letter.isalpha() and not inside for letter, inside in letters) else Kind.EMBEDDED


def tagged(marked: Marked) -> str:
    """Write the tags as the reference scorer reads them, round whole words."""
    return " ".join(f"<tag {word}>" if kind else word for word, kind in marked)


def as_record(marked: Marked) -> dict[str, list[int]]:
    """The numbers of the words of each kind, as a manifest keeps them."""
    kinds = sorted({kind for _, kind in marked if kind})
    return {kind.name.lower(): [n for n, (_, own) in enumerate(marked) if own == kind] for kind in kinds}


def from_record(text: str, record: dict[str, list[int]]) -> Marked:
    embedded, mixed = record.get("embedded", ()), record.get("mixed", ())
    return [(word, Kind(2 if n in mixed else n in embedded)) for n, word in enumerate(text.split())]


def tag_terms(text: str, terms: Iterable[str]) -> str:
    """Put tags round whole terms, in any letter case, the longest first."""
    listed = "|".join(map(re.escape, sorted(filter(None, terms), key=len, reverse=True)))
    letter = rf"[^\W{_SCRIPTS}]"
    return re.sub(rf"(?<!{letter})(?:{listed})(?!{letter})", r"<tag \g<0>>", text, flags=re.I) if listed else text


def tag_script(text: str, script: str) -> str:
    """Put tags round the letters of one Unicode script."""
    import regex

    letter = rf"\p{{Script={regex.escape(script)}}}"
    try:
        return str(regex.sub(rf"{letter}(?:['-]?[{letter}\p{{M}}])*", r"<tag \g<0>>", text))
    except regex.error:
        raise InputError(f"'{script}' is no Unicode script; name one such as Latin or Cyrillic") from None


@dataclass(frozen=True)
class Token:
    start: int  # in characters
    end: int
    kind: Kind


def tokens_of(marked: Marked) -> list[Token]:
    """The words, or in an unspaced script the characters, of the text that `marked` spells."""
    tokens, offset = [], 0
    for word, kind in marked:
        tokens += [Token(offset + match.start(), offset + match.end(), kind) for match in TOKEN.finditer(word)]
        offset += len(word) + 1
    return tokens


def points_of_interest(tokens: Sequence[Token], radius: int) -> list[int]:
    """The embedded tokens, and those within `radius` of one."""
    return [n for n in range(len(tokens)) if any(near.kind for near in tokens[max(0, n - radius) : n + radius + 1])]
