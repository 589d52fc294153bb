"""Intervals for a WER, and tests of the difference between two systems on the same utterances."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prova.errors import InputError
from prova.scoring.edits import Pair
from prova.scoring.score import Score

Resample = Literal["utterance", "speaker"]
DRAWS = 10_000


@dataclass(frozen=True)
class Comparison:
    """`difference` is the second system's WER minus the first's. The p-values are two-sided."""

    difference: float
    interval: tuple[float, float]
    bootstrap_p: float
    mapsswe_p: float
    wilcoxon_p: float


def _counts(score: Score, by: Resample) -> np.ndarray:
    """[groups, 2]: errors and reference words."""
    if by == "speaker" and len(score.by_speaker) < 2:
        raise InputError("resampling speakers needs two or more of them; pass --utt2spk, or resample utterances")
    if not score.wer.length:
        raise InputError("the references hold no words, so the WER and its interval are undefined")
    groups = score.by_speaker if by == "speaker" else score.words
    return np.array([(counts.errors, counts.length) for counts in groups.values()])


def _resampled_rates(counts: np.ndarray, seed: int = 0) -> np.ndarray:
    """The pooled rate of each seeded draw. Drawing how often each distinct row occurs keeps large sets quick."""
    rows, times = np.unique(counts, axis=0, return_counts=True)
    random = np.random.default_rng(seed)
    sums = np.concatenate(
        [random.multinomial(len(counts), times / len(counts), 1000) @ rows for _ in range(DRAWS // 1000)]
    )
    errors, words = sums[sums[:, 1] > 0].T
    return 100 * errors / words


def central(rates: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(rates, [2.5, 97.5])
    return float(low), float(high)


def rate_draws(score: Score, seed: int) -> np.ndarray:
    """The WER under a bootstrap over utterances."""
    return _resampled_rates(_counts(score, "utterance"), seed)


def interval(score: Score, by: Resample = "utterance") -> tuple[float, float]:
    """The 95% percentile bootstrap interval of the WER."""
    return central(_resampled_rates(_counts(score, by)))


def pier_interval(score: Score, by: Resample = "utterance", baseline: Score | None = None) -> tuple[float, float]:
    """The same for PIER, or for its paired difference from a `baseline`'s on the same references."""
    groups: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2, int))
    for key, errors in (score.interest or {}).items():
        before = baseline.interest[key].inside.errors if baseline and baseline.interest else 0
        groups[score.speakers[key] if by == "speaker" else key] += (errors.inside.errors - before, errors.inside.length)
    return central(_resampled_rates(np.array(list(groups.values()))))


def compare(first: Score, second: Score, by: Resample = "utterance", comparisons: int = 1) -> Comparison:
    """Test the difference between two systems, with Bonferroni's correction for that many `comparisons`."""
    from scipy.stats import wilcoxon

    if first.references != second.references:
        raise InputError("systems can only be compared on the same utterances; pass --mode all")
    a, b = _counts(first, by), _counts(second, by)
    gaps, words = b[:, 0] - a[:, 0], a[:, 1]
    drawn = _resampled_rates(np.column_stack([gaps, words]))
    bootstrap = 2 * (1 + min((drawn <= 0).sum(), (drawn >= 0).sum())) / (1 + len(drawn))
    # Speakers are ranked by their rates, as in sc_stats; utterances, many of them short, by their counts.
    signed = gaps / np.maximum(words, 1) if by == "speaker" else gaps
    ranked = wilcoxon(signed).pvalue if signed.any() else 1.0
    corrected = [min(1.0, float(p) * comparisons) for p in (bootstrap, mapsswe(first, second)[1], ranked)]
    return Comparison(float(100 * gaps.sum() / words.sum()), central(drawn), *corrected)


def mapsswe(first: Score, second: Score) -> tuple[float, float]:
    """NIST's matched-pairs sentence-segment word error test: z and p."""
    gaps = [gap for key, pairs in first.alignments.items() for gap in _segment_gaps(pairs, second.alignments[key])]
    spread = float(np.std(gaps, ddof=1)) if len(gaps) > 1 else 0.0
    z = float(np.mean(gaps)) * math.sqrt(len(gaps)) / spread if spread else 0.0
    return z, math.erfc(abs(z) / math.sqrt(2))


def _errors_by_slot(pairs: Sequence[Pair]) -> list[int]:
    """Even slots count the insertions between reference words; odd slots are the words."""
    slots = [0]
    for ref, hyp in pairs:
        if ref is None:
            slots[-1] += 1
        else:
            slots += [ref != hyp, 0]
    return slots


def _segment_gaps(first: Sequence[Pair], second: Sequence[Pair]) -> Iterator[int]:
    """The difference in errors in each segment. Two adjacent words that both systems got right end one."""
    gap: int | None = None
    right = 0
    for slot, (a, b) in enumerate(zip(_errors_by_slot(first), _errors_by_slot(second), strict=True)):
        if a or b:
            gap, right = (gap or 0) + a - b, 0
        elif slot % 2:
            right += 1
            if right == 2 and gap is not None:
                yield gap
                gap = None
    if gap is not None:
        yield gap
