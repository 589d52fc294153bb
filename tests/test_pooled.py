"""The mean relative change in WER over several test sets, as the suite reports it."""

import math

import pytest

from prova.scoring.pooled import mean_relative_change
from prova.scoring.score import score_texts


def score(errors):
    """Of utterances of four words, with so many errors in each."""
    references = {str(n): "a a a a" for n in range(len(errors))}
    hypotheses = {str(n): "b " * wrong + "a " * (4 - wrong) for n, wrong in enumerate(errors)}
    return score_texts(references, hypotheses, {}, None, False)


def test_each_set_counts_alike_whatever_its_size():
    # 40 errors become 20, and 4 become 5. The pooled counts would give -43%.
    change, _, _ = mean_relative_change([score([4] * 10), score([1, 3])], [score([2] * 10), score([1, 4])])
    assert change == pytest.approx((-50 + 25) / 2)


def test_both_systems_are_resampled_alike():
    # Every utterance's errors are halved, and so are those of every draw.
    assert mean_relative_change([score([2, 4] * 20)], [score([1, 2] * 20)]) == (-50, -50, -50)


def test_the_interval_adds_the_variances_of_sets_that_are_resampled_apart():
    # Each set's change is the share of its 400 utterances that are mended, which is binomial.
    baseline, system = score([1] * 400), score([0, 1] * 200)
    margin = 196 * math.sqrt(0.25 / 400 / 2)
    found = mean_relative_change([baseline] * 2, [system] * 2)
    assert found == pytest.approx((-50, -50 - margin, -50 + margin), abs=0.2)
