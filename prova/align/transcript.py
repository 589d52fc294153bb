"""An untimed transcript as words, each as it was typed and as the model would spell it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache

import regex
from anyascii import anyascii

from prova.io.subtitles import CLUSTER
from prova.text.letters import without_marks
from prova.text.profile import Profile
from prova.text.tags import TAG, UNSPACED
from prova.text.units import BLANK, BOUNDARY, Units
from prova.text.wildcards import UNINTELLIGIBLE, wildcards_in

# A tag, or a short note in square brackets, is not divided at its spaces.
WRITTEN = regex.compile(r"(?:<tag\s[^<>]*>|\[[^\[\]]{,40}\]|\S)+")
UNSPACED_RUN = regex.compile(rf"(?={UNSPACED.pattern[1:-1]}){CLUSTER.pattern}|(?:(?!{UNSPACED.pattern[1:-1]}).)+")
SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}[^\p{L}\p{N}]*", regex.REVERSE)
CLAUSE_END = regex.compile(r"[\p{Terminal_Punctuation}\p{Sentence_Terminal}\p{Pe}][^\p{L}\p{N}]*", regex.REVERSE)
OPENING = regex.compile(r"[\p{Ps}\p{Pi}¿¡]+")
LONGEST_WORD = 1000  # letters; the search takes in whole words, so its memory depends on this


class Break(IntEnum):
    """What parts a word from the one before it."""

    WORD = 0
    CLAUSE = 1
    SENTENCE = 2
    LINE = 3


@dataclass(frozen=True, slots=True)
class Token:
    word: str  # with its capitals and the punctuation that touches it
    written: str  # with its tags too, and any punctuation and notes that stand beside it
    spoken: str  # normalised, which may make several words of it
    line: int
    before: Break
    space: str  # before it: none within a run of a script that is written without spaces


def joined(tokens: Iterable[Token]) -> str:
    """The tokens' text as it was typed."""
    return "".join(token.space + token.written for token in tokens).strip()


def shown(tokens: Iterable[Token]) -> str:
    """The tokens' text as it was typed, without tags."""
    return TAG.sub(r"\1", joined(tokens))


def tokenise(text: str, profile: Profile) -> list[Token]:
    """Divide a transcript into words. Punctuation and notes that stand alone join a neighbour on their line."""
    tokens: list[Token] = []
    normalise = cache(lambda written: profile.normalise(TAG.sub(r"\1", written)))
    text = TAG.sub(lambda tag: " ".join(f"<tag {word}>" for word in tag[1].split()), text)
    for number, line in enumerate(text.split("\n"), 1):
        first, waiting = len(tokens), ""
        for space, written in _parts(line, normalise):
            if spoken := normalise(written):
                before = Break.LINE if len(tokens) == first else _break_after(tokens[-1].written)
                word, whole = TAG.sub(r"\1", written) if "<" in written else written, waiting + space + written
                tokens.append(Token(word, whole.lstrip(), spoken, number, before, " " if whole[0] == " " else ""))
                waiting = ""
            elif waiting or len(tokens) == first or OPENING.fullmatch(written):
                waiting += space + written
            else:
                tokens[-1] = replace(tokens[-1], written=tokens[-1].written + space + written)
        if waiting and len(tokens) > first:
            tokens[-1] = replace(tokens[-1], written=tokens[-1].written + waiting)
    return tokens


def _parts(line: str, normalise: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    """Yield each word, or each letter of a script without spaces, with the space before it."""
    for word in WRITTEN.findall(line):
        if "<" in word and TAG.search(word):
            yield " ", word
        elif len(words := word.split()) > 1 and normalise(word) not in ("", UNINTELLIGIBLE):
            yield from (part for one in words for part in _parts(one, normalise))
        elif UNSPACED.search(word) and normalise(word):
            yield from (("" if n else " ", part) for n, part in enumerate(UNSPACED_RUN.findall(word)))
        else:
            yield " ", word


def _break_after(written: str) -> Break:
    if not CLAUSE_END.match(written):
        return Break.WORD
    return Break.SENTENCE if SENTENCE_END.match(written) else Break.CLAUSE


class Alphabet:
    """The labels that alignment tells apart: a model's letters without case or marks, which people write unevenly.

    As among units, the first two are the blank and the word boundary. The last is the wildcard.
    """

    def __init__(self, units: Units, profile: Profile):
        self.profile = profile
        self.units = Units(sorted({self._bare(letter) for letter in units.letters} - {""}))
        self.of_unit = [BLANK, BOUNDARY, *(self.units.index[self._bare(letter)] for letter in units.letters)]
        self.wildcard = len(self.units)
        self._spelled: dict[str, tuple[list[str], list[list[int]]]] = {}

    def _bare(self, letter: str) -> str:
        return "" if letter in "'-" and letter not in self.profile.letters else without_marks(letter.lower())

    def spell(self, spoken: str) -> tuple[list[str], list[list[int]]]:
        """A word's letters, and the labels of each. Letters that the model lacks are romanised, and may have none.

        A word that has a number, is far too long or cannot be spelled at all is one letter, the wildcard.
        """
        if spoken not in self._spelled:
            letters = CLUSTER.findall(spoken.replace(" ", ""))
            labels = [self._labels(letter) for letter in letters]
            unspelled = wildcards_in(spoken, self.profile.letters) or not any(labels) or len(labels) > LONGEST_WORD
            self._spelled[spoken] = (["".join(letters)], [[self.wildcard]]) if unspelled else (letters, labels)
        return self._spelled[spoken]

    def _labels(self, letter: str) -> list[int]:
        bare = self._bare(letter)
        return self.units.encode(bare if self.units.covers(bare) else anyascii(letter).lower().replace(" ", ""))
