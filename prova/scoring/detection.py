"""How well words were found to be embedded."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from prova.scoring.edits import align
from prova.text.tags import Marked


@dataclass(frozen=True)
class Detection:
    right: int
    found: int
    wanted: int

    @classmethod
    def of(cls, pairs: Iterable[tuple[bool, bool]]) -> "Detection":
        """Count pairs of whether a word is embedded, and whether it was found to be."""
        counts = Counter(pairs)
        right = counts[True, True]
        return cls(right, right + counts[False, True], right + counts[True, False])

    @property
    def precision(self) -> float:
        return self.right / max(1, self.found)

    @property
    def recall(self) -> float:
        return self.right / max(1, self.wanted)

    @property
    def f1(self) -> float:
        return 2 * self.right / max(1, self.found + self.wanted)

    def line(self) -> str:
        return f"precision {self.precision:.3f}, recall {self.recall:.3f}, F1 {self.f1:.3f}, of {self.wanted} words"


def aligned_labels(reference: Marked, hypothesis: Marked) -> list[tuple[bool, bool]]:
    """Pairs for `Detection`, by the word alignment. A word that has no partner meets one that is not embedded."""
    refs, hyps = (iter([bool(kind) for _, kind in side]) for side in (reference, hypothesis))
    pairs = align([word for word, _ in reference], [word for word, _ in hypothesis])
    return [(a is not None and next(refs), b is not None and next(hyps)) for a, b in pairs]
