"""PIER, the error rate at points of interest, by the rules of Ugan, Pham, Bärmann and Waibel (ICASSP 2025)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from prova.scoring.edits import ErrorCounts
from prova.text.tags import Marked, mixed_tokens


@dataclass(frozen=True)
class Interest:
    """One utterance's errors at its points of interest, and at its other words."""

    inside: ErrorCounts
    rest: ErrorCounts


def interest_errors(reference: Marked, hypothesis: Sequence[str]) -> Interest | None:
    """Count PIER's errors. None for an utterance with no point of interest, or nothing else.

    An insertion belongs to the next reference word, or after the end to the last.
    """
    marked = [(token, bool(kind)) for word, kind in reference for token in mixed_tokens([word])]
    sizes = Counter(flag for _, flag in marked)
    if len(sizes) < 2:
        return None
    edits = Levenshtein.editops([token for token, _ in marked], mixed_tokens(hypothesis)).as_list()
    counts = Counter((marked[min(place, len(marked) - 1)][1], kind) for kind, place, *_ in edits)
    kinds = ("insert", "delete", "replace")
    return Interest(*(ErrorCounts(sizes[flag], *(counts[flag, kind] for kind in kinds)) for flag in (True, False)))
