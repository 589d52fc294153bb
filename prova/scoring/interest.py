"""PIER, the error rate at points of interest, by the rules of Ugan, Pham, Bärmann and Waibel's scorer (ICASSP 2025).

Also the tokens of the mixed error rate, which PIER needs where a script has no spaces.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from rapidfuzz.distance import Levenshtein

from prova.errors import InputError
from prova.scoring.errors import ErrorCounts

OPENING = re.compile(r"<tag\s")
TAG = re.compile(r"<tag\s+([^<>]*?)\s*>")
# Han, kana, Thai, Lao, Myanmar and Khmer.
UNSPACED = re.compile(
    "([\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af\u3040-\u30ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff])"
)

Marked = list[tuple[str, bool]]  # words, each with whether it is a point of interest


def mixed_tokens(words: Sequence[str]) -> list[str]:
    """The words, with each character of an unspaced script on its own."""
    return [token for word in words for token in UNSPACED.split(word) if token]


def untagged(text: str, where: str, normalise: Callable[[str], str]) -> Marked:
    """A word is of interest if any of it lies in a `<tag …>`. In an unspaced script, a tag's ends divide words."""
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
        words += [("".join(letter for letter, _ in run), any(flag for _, flag in run)) for run in runs]
    runs_of_words = ((flag, " ".join(word for word, _ in run)) for flag, run in groupby(words, lambda pair: pair[1]))
    return [(word, flag) for flag, run in runs_of_words for word in normalise(run).split()]


@dataclass(frozen=True)
class Interest:
    """One utterance's errors at its points of interest, and at its other words."""

    inside: ErrorCounts
    rest: ErrorCounts


def interest_errors(reference: Marked, hypothesis: Sequence[str]) -> Interest | None:
    """None for an utterance that PIER leaves out: one with no point of interest, or nothing else.

    An insertion belongs to the next reference word, or after the end to the last.
    """
    marked = [(token, flag) for word, flag in reference for token in mixed_tokens([word])]
    sizes = Counter(flag for _, flag in marked)
    if len(sizes) < 2:
        return None
    edits = Levenshtein.editops([token for token, _ in marked], mixed_tokens(hypothesis)).as_list()
    counts = Counter((marked[min(place, len(marked) - 1)][1], kind) for kind, place, *_ in edits)
    inside, rest = (
        ErrorCounts(sizes[flag], *(counts[flag, kind] for kind in ("insert", "delete", "replace")))
        for flag in (True, False)
    )
    return Interest(inside, rest)
