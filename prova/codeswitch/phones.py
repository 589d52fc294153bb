"""Reading words of either language, or of both, as phones."""

from dataclasses import dataclass

from prova.lm.identifier import Identifier
from prova.text.sounds import Graphone, Sounds
from prova.text.tags import UNSPACED, Kind, Marked


@dataclass(frozen=True)
class Reader:
    matrix: Sounds
    embedded: Sounds
    identifier: Identifier

    def parts(self, word: str, kind: Kind) -> tuple[str, str]:
        """The word's embedded start and its matrix end."""
        root = self.identifier.root_lengths([word])[0] if kind == Kind.MIXED else len(word) if kind else 0
        return word[:root], word[root:]

    def graphones(self, word: str, kind: Kind) -> list[Graphone]:
        root, ending = self.parts(word, kind)
        return [*self.embedded.graphones(root), *self.matrix.graphones(ending)]

    def phones(self, marked: Marked) -> list[str]:
        return [phone for word, kind in marked for _, phones in self.graphones(word, kind) for phone in phones]

    def guessed(self, text: str) -> Marked:
        """Guess the languages of a candidate, which has no tags. In Mandarin, its script tells."""
        if self.matrix.pinyin:
            pieces = (piece for word in text.split() for piece in UNSPACED.split(word) if piece)
            return [(piece, Kind.MATRIX if UNSPACED.match(piece) else Kind.EMBEDDED) for piece in pieces]
        return self.identifier.mark(text.split())
