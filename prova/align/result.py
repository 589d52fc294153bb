"""An alignment as the Python interface gives it."""

from dataclasses import dataclass

from prova.align.words import Alignment
from prova.io.elan import Annotation


@dataclass(frozen=True)
class AlignedWord:
    text: str  # as it was typed
    line: int
    start: float | None = None  # None if it was not found
    end: float | None = None
    fit: float = 0.0
    letters: tuple[Annotation, ...] = ()


@dataclass(frozen=True)
class AlignedTranscript:
    words: tuple[AlignedWord, ...]  # all of the transcript's

    @classmethod
    def of(cls, alignment: Alignment) -> "AlignedTranscript":
        words = [AlignedWord(token.word, token.line) for token in alignment.tokens]
        for word in alignment.words:
            token, letters = alignment.tokens[word.number], tuple(alignment.letters(word))
            words[word.number] = AlignedWord(token.word, token.line, *alignment.span([word]), word.fit, letters)
        return cls(tuple(words))

    @property
    def found(self) -> tuple[AlignedWord, ...]:
        return tuple(word for word in self.words if word.start is not None)
