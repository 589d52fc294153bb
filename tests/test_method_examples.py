"""The worked examples of PROVA-MG's routing, constraints and calibration."""

import math

import pytest
from support import nbest

from prova.confidence.evidence import entropy, jensen_shannon, overlap
from prova.scoring.confidence import ece
from prova.selftrain.constraints import TeacherSupport, admit
from prova.selftrain.drift import Drift, moved
from prova.selftrain.router import RouteSettings


def test_scores_give_posteriors_and_entropy():
    posteriors = nbest({"a": -1, "b": -2, "c": -3}).posteriors()
    assert posteriors == pytest.approx([0.6652, 0.2447, 0.0900], abs=1e-4)
    assert entropy(posteriors) == pytest.approx(0.8324, abs=1e-4)


def test_overlap_and_divergence_of_two_lists():
    p, q = {"a": 0.7, "b": 0.3}, {"a": 0.6, "c": 0.4}
    assert overlap(p, q) == pytest.approx(1 / 3)
    assert jensen_shannon(p, q) == pytest.approx(0.2445, abs=1e-4)
    assert jensen_shannon(p, q) / math.log(2) == pytest.approx(0.3528, abs=1e-4)
    assert jensen_shannon(p, {"x": 1.0}) == pytest.approx(math.log(2))


@pytest.mark.parametrize(
    ("consensus", "best", "outcome"),
    [
        (0.10, 0.9, "train_high_confidence"),
        (0.11, 0.30, "route_to_human"),
        (0.5, 0.60, "hold_in_reserve"),
        (0.5, 0.61, "discard"),
    ],
)
def test_routing_targets(consensus, best, outcome):
    assert RouteSettings().target(consensus, best) == outcome


@pytest.mark.parametrize(("teachers", "expected"), [(1, {"A": 0.625, "B": 0.375}), (2, {"A": 1.0})])
def test_c3_keeps_what_enough_teachers_back(teachers, expected):
    backing = TeacherSupport(["A"], [nbest({"A": -1, "B": -2}), nbest({"A": -1}), nbest({"D": -1, "A": -2})])
    student = {"A": 0.5, "B": 0.3, "C": 0.2}
    assert admit(student, lambda phrase: backing.teachers(range(1), phrase) >= teachers) == pytest.approx(expected)


def test_c2_takes_the_largest_step_within_the_bound():
    pair = [({"A": 0.625, "B": 0.375}, {"A": 0.3, "B": 0.7})]
    curve = Drift()
    curve.add(pair)
    assert curve.limit() == pytest.approx((1, 0.2247), abs=1e-4)
    step, drift = curve.limit(0.05)
    mixed = moved(*pair[0], step)
    assert (step, drift) == pytest.approx((0.4624, 0.05), abs=1e-4)
    assert mixed == pytest.approx({"A": 0.4503, "B": 0.5497}, abs=1e-4)


def test_ece_of_five_confidences():
    assert ece([0.95, 0.95, 0.65, 0.65, 0.25], [1, 0, 1, 1, 0]) == pytest.approx(0.37)
