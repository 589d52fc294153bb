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
        """The error rate in percent; undefined when the reference is empty."""
        return 100 * self.errors / self.length if self.length else None

    @classmethod
    def total(cls, parts: Iterable["ErrorCounts"]) -> "ErrorCounts":
        rows = [(part.length, part.insertions, part.deletions, part.substitutions) for part in parts]
        return cls(*map(sum, zip(*rows, strict=True)))

    def line(self, name: str = "WER") -> str:
        """Format the counts as Kaldi's compute-wer does."""
        rate = "undefined" if self.rate is None else f"{self.rate:.2f}"
        edits = f"{self.insertions} ins, {self.deletions} del, {self.substitutions} sub"
        return f"%{name} {rate} [ {self.errors} / {self.length}, {edits} ]"


def total_edits(references: Iterable[Sequence[str]], hypotheses: Iterable[Sequence[str]]) -> ErrorCounts:
    """Add up the edits of many pairs. Only deletions are counted one by one; the rest follow from the lengths."""
    length = growth = edits = deletions = 0
    for reference, hypothesis in zip(references, hypotheses, strict=True):
        length += len(reference)
        if reference != hypothesis:
            found, longer = Levenshtein.editops(reference, hypothesis), len(hypothesis) - len(reference)
            growth, edits = growth + longer, edits + len(found)
            if len(found) - abs(longer) < 2:  # no room for a deletion and an insertion that cancel
                deletions += max(0, -longer)
            else:
                deletions += [edit[0] for edit in found.as_list()].count("delete")
    return ErrorCounts(length, deletions + growth, deletions, edits - 2 * deletions - growth)


def count_edits(reference: Sequence[str], hypothesis: Sequence[str]) -> ErrorCounts:
    return total_edits([reference], [hypothesis])


def word_errors(references: Iterable[str], hypotheses: Iterable[str]) -> ErrorCounts:
    return total_edits(map(str.split, references), map(str.split, hypotheses))


def align(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Pair]:
    pairs: list[Pair] = []
    for kind, r0, r1, h0, h1 in Levenshtein.opcodes(reference, hypothesis).as_list():
        ref: Sequence[str | None] = [None] * (h1 - h0) if kind == "insert" else reference[r0:r1]
        hyp: Sequence[str | None] = [None] * (r1 - r0) if kind == "delete" else hypothesis[h0:h1]
        pairs += zip(ref, hyp, strict=True)
    return pairs


def matches(words: Sequence[str], other: Sequence[str]) -> list[int]:
    """For each of `words`, the position of the equal word that `other` aligns to it, or -1."""
    found = [-1] * len(words)
    for kind, start, end, other_start, other_end in Levenshtein.opcodes(words, other).as_list():
        if kind == "equal":
            found[start:end] = range(other_start, other_end)
    return found
