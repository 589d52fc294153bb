"""The output symbols of a CTC model: blank, word boundary, then letters."""

import itertools
import re
from collections.abc import Container, Iterable, Sequence

BLANK, BOUNDARY = 0, 1


class Units:
    """A letter is a code point of NFC text, so a mark with no precomposed form is a unit of its own."""

    def __init__(self, letters: Sequence[str]):
        self.letters = list(letters)
        self.symbols = ["", " ", *letters]
        self.index = {symbol: number for number, symbol in enumerate(self.symbols)}
        self._pattern = re.compile("|".join(map(re.escape, sorted(self.symbols[1:], key=len, reverse=True))))

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> "Units":
        return cls(sorted({letter for text in texts for letter in text} - {" "}))

    def __len__(self) -> int:
        return len(self.symbols)

    def covers(self, text: str) -> bool:
        return not self._pattern.sub("", text)

    def encode(self, text: str) -> list[int]:
        """Turn text into labels, leaving out letters that are not units."""
        return [self.index[symbol] for symbol in self._pattern.findall(text)]

    def target(self, text: str, wildcards: Container[str]) -> list[int]:
        """Labels to train on, in which each word among `wildcards` is the one label `len(self)`."""
        words = ([len(self)] if word in wildcards else self.encode(word) for word in text.split())
        return [unit for word in words for unit in (BOUNDARY, *word)][1:]

    def stretches(self, target: Sequence[int]) -> list[list[int]]:
        """The runs of labels between a target's wildcards, without the boundary that opens each."""
        runs = [list(run) for wild, run in itertools.groupby(target, len(self).__eq__) if not wild]
        return [run[run[0] == BOUNDARY :] for run in runs]

    def decode(self, labels: Iterable[int]) -> str:
        """Turn labels into text. They are not frames, so repeats are real double letters."""
        return " ".join("".join([self.symbols[label] for label in labels]).split())


def frames_needed(labels: Sequence[int]) -> int:
    """Count the frames that CTC needs: one a label, and a blank between equal neighbours."""
    return len(labels) + sum(a == b for a, b in itertools.pairwise(labels))
