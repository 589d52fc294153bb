"""Edit counts and alignments, with every edit costing one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

Pair = tuple[str | None, str | None]  # a reference token and a hypothesis token


@dataclass(frozen=True, slots=True)
class ErrorCounts:
    length: int = 0  # of the reference
    insertions: int = 0
    deletions: int = 0
    substitutions: int = 0

    @property
    def errors(self) -> int:
        return self.insertions + self.deletions + self.substitutions

    @property
    def rate(self) -> float | None:
        """In percent; undefined when the reference is empty."""
        return 100 * self.errors / self.length if self.length else None

    @classmethod
    def total(cls, parts: Iterable["ErrorCounts"]) -> "ErrorCounts":
        rows = [(part.length, part.insertions, part.deletions, part.substitutions) for part in parts]
        return cls(*map(sum, zip(*rows, strict=True)))

    def line(self, name: str = "WER") -> str:
        """As Kaldi's compute-wer prints it."""
        rate = "undefined" if self.rate is None else f"{self.rate:.2f}"
        edits = f"{self.insertions} ins, {self.deletions} del, {self.substitutions} sub"
        return f"%{name} {rate} [ {self.errors} / {self.length}, {edits} ]"


def count_edits(reference: Sequence[str], hypothesis: Sequence[str]) -> ErrorCounts:
    if reference == hypothesis:
        return ErrorCounts(len(reference))
    kinds = [edit[0] for edit in Levenshtein.editops(reference, hypothesis).as_list()]
    return ErrorCounts(len(reference), kinds.count("insert"), kinds.count("delete"), kinds.count("replace"))


def word_errors(references: Iterable[str], hypotheses: Iterable[str]) -> ErrorCounts:
    return ErrorCounts.total(count_edits(r.split(), h.split()) for r, h in zip(references, hypotheses, strict=True))


def align(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Pair]:
    pairs: list[Pair] = []
    for kind, r0, r1, h0, h1 in Levenshtein.opcodes(reference, hypothesis).as_list():
        said: Sequence[str | None] = [None] * (h1 - h0) if kind == "insert" else reference[r0:r1]
        heard: Sequence[str | None] = [None] * (r1 - r0) if kind == "delete" else hypothesis[h0:h1]
        pairs += zip(said, heard, strict=True)
    return pairs


def matches(words: Sequence[str], other: Sequence[str]) -> list[int]:
    """For each of `words`, the position of the equal word that `other` aligns to it, or -1."""
    found = [-1] * len(words)
    for kind, start, end, other_start, other_end in Levenshtein.opcodes(words, other).as_list():
        if kind == "equal":
            found[start:end] = range(other_start, other_end)
    return found
