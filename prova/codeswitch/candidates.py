"""Replacements for a reference's points of interest, and those that an n-best list offers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from prova.search.consensus import differences
from prova.text.tags import UNSPACED, Marked, Token, mixed_tokens, points_of_interest, tokens_of


@dataclass(frozen=True)
class Candidate:
    span: range  # of the reference's tokens
    replacement: str
    source: str


@dataclass(frozen=True)
class Reference:
    marked: Marked

    @cached_property
    def text(self) -> str:
        return " ".join(word for word, _ in self.marked)

    @cached_property
    def tokens(self) -> list[Token]:
        return tokens_of(self.marked)

    @property
    def embedded(self) -> list[range]:
        return [range(n, n + 1) for n, token in enumerate(self.tokens) if token.kind]

    def around(self, span: range) -> tuple[str, str, str]:
        """The text before some tokens, their own, and that after them."""
        start, end = self.tokens[span[0]].start, self.tokens[span[-1]].end
        return self.text[:start], self.text[start:end], self.text[end:]

    def original(self, span: range) -> str:
        return self.around(span)[1]

    def spliced(self, candidate: Candidate) -> str:
        before, original, after = self.around(candidate.span)
        gap = "" if UNSPACED.match(original) and not candidate.replacement[:1].isascii() else " "
        return " ".join(f"{before}{gap}{candidate.replacement}{gap}{after}".split())

    def describe(self, candidate: Candidate) -> dict[str, str]:
        growth = len(mixed_tokens([candidate.replacement])) - len(candidate.span)
        return {
            "text": self.spliced(candidate),
            "original": self.original(candidate.span),
            "replacement": candidate.replacement,
            "point": "embedded" if any(self.tokens[n].kind for n in candidate.span) else "boundary",
            "edit": "insertion" if growth > 0 else "deletion" if growth < 0 else "substitution",
            "source": candidate.source,
        }


def rivals(reference: Reference, texts: Sequence[str]) -> Iterator[Candidate]:
    """Yield what the texts have in place of the reference's words. An insertion joins the next word, as in PIER."""
    said = mixed_tokens([reference.text])
    for text in texts if said else ():
        other = Reference([(word, reference.tokens[0].kind) for word in text.split()])
        for a, b, c, d in differences(said, mixed_tokens([text])):
            if a == b:
                a, b, c, d = (a, b + 1, c, d + 1) if a < len(said) else (a - 1, b, c - 1, d)
            stretches = (
                [(a + n, a + n + 1, c + n, c + n + 1) for n in range(b - a)] if b - a == d - c else [(a, b, c, d)]
            )
            for start, stop, first, last in stretches:
                yield Candidate(range(start, stop), other.original(range(first, last)) if last > first else "", "nbest")


def from_nbest(reference: Reference, texts: Sequence[str], radius: int) -> list[Candidate]:
    points = set(points_of_interest(reference.tokens, radius))
    return [candidate for candidate in rivals(reference, texts) if points.issuperset(candidate.span)]
