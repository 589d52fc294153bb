"""A baseline is replaced only on evidence."""

import numpy as np
import pytest
from scipy.stats import permutation_test

from prova.scoring.selection import choose


def test_one_comparison_agrees_with_scipys_exact_test():
    base, other = np.random.default_rng(3).poisson([[3], [2]], (2, 12))
    exact = permutation_test((base - other,), np.sum, permutation_type="samples", alternative="greater").pvalue
    assert choose({"base": base, "other": other}, "base").p_values["other"] == pytest.approx(exact, abs=0.02)


def test_the_best_of_many_equal_systems_seldom_replaces_the_baseline():
    random = np.random.default_rng(0)
    trials = [dict(zip("abcdefgh", random.poisson(2, (8, 40)), strict=True)) for _ in range(150)]
    assert sum(min(errors, key=lambda name: errors[name].sum()) != "a" for errors in trials) > 110
    assert sum(choose(errors, "a").winner != "a" for errors in trials) <= 12


def test_the_fewest_errors_win_among_real_gains():
    base = np.random.default_rng(0).poisson(4, 60) + 2
    choice = choose({"base": base, "same": base, "good": base - 1, "best": base - 2, "worse": base + 3}, "base")
    assert choice.winner == "best" and choice.p_values["same"] > 0.4 and choice.p_values["worse"] > 0.99


def test_a_gain_in_one_utterance_is_no_evidence_and_the_notice_says_what_to_try():
    choice = choose({"base": [9, 1, 1, 1], "lucky": [0, 1, 1, 1]}, "base")
    assert choice.winner == "base" and "the closest is lucky" in choice.notice() and "larger dev" in choice.notice()
