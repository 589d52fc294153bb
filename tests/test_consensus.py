import itertools
import random

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from support import nbest

from prova.confidence.calibrators import METHODS, Calibrator, sigmoid
from prova.confidence.evidence import gather
from prova.scoring.confidence import ece, nce
from prova.search.consensus import Aligned, Pooling, confusion_network, consensus, normalised


def test_the_consensus_is_right_where_every_teacher_is_wrong_somewhere():
    lists = [nbest({"X b c d e": 0}), nbest({"a b Y d e": -50}), nbest({"a b c d": -9})]
    pooling = Pooling(weights=(1, 1, 1))
    words = consensus(pooled := pooling.pool(lists))
    assert words == ["a", "b", "c", "d", "e"]
    assert gather(words, lists, pooling, pooled, 2.0).word_features[:, 1] == pytest.approx([2 / 3, 1, 2 / 3, 1, 2 / 3])


def test_words_that_teachers_divide_differently_share_a_span():
    network = confusion_network(["dia", "ny", "hitatra", "izy"], {"dia ny hitatra izy": 0.6, "dia niitatra izy": 0.4})
    assert network == {range(1): {"dia": 1}, range(1, 3): {"ny hitatra": 0.6, "niitatra": 0.4}, range(3, 4): {"izy": 1}}


def test_random_lists_are_tiled_by_their_spans_and_never_beat_the_consensus():
    draw = random.Random(0)
    for _ in range(400):
        pooled = normalised({" ".join(draw.choices("abc", k=draw.randrange(7))): draw.random() for _ in range(5)})
        pivot = consensus(pooled)
        risks = [
            sum(p * Levenshtein.distance(words, text.split()) for text, p in pooled.items())
            for words in (pivot, *map(str.split, pooled))
        ]
        assert risks[0] <= min(risks) + 1e-6
        for text in pooled if pivot else ():
            aligned = Aligned.to(pivot, text)
            cuts = [n for n, at in enumerate(aligned.at) if at is not None]
            assert (cuts[0], cuts[-1]) == (0, len(pivot))
            assert " ".join(aligned.phrase(range(a, b)) for a, b in itertools.pairwise(cuts)).split() == text.split()


def overconfident(seed, count=3000):
    """Raw logits three times too large, and a second feature that matters too."""
    random = np.random.default_rng(seed)
    features = random.normal(0, [4.5, 1], (count, 2))
    return features, random.random(count) < sigmoid(features[:, 0] / 3 + features[:, 1])


@pytest.mark.parametrize("method", METHODS)
def test_calibrators_mend_overconfidence_and_survive_json(method):
    features, right = overconfident(1)
    stored = Calibrator.fit(method, *overconfident(0)).model_dump_json()
    confidences = Calibrator.model_validate_json(stored).predict(features)
    assert ece(confidences, right) < 0.03 < 0.15 < ece(sigmoid(features[:, 0]), right)
    assert nce(confidences, right) > (0.25 if method == "lightgbm" else 0.15)


@pytest.mark.parametrize("method", METHODS)
def test_the_smoothness_penalty_flattens_a_calibrator(method):
    features, right = overconfident(0, 300)
    rough, smooth = (Calibrator.fit(method, features, right, penalty).predict(features).std() for penalty in (0, 1e5))
    assert smooth < rough / 2


def test_isotonic_never_falls():
    curve = Calibrator.fit("isotonic", *overconfident(0, 60), 0).predict(np.linspace(-20, 20, 200)[:, None])
    assert (np.diff(curve) >= 0).all() and curve[-1] > curve[0]


@pytest.mark.parametrize("method", ["isotonic", "lightgbm"])
def test_outcomes_that_are_all_alike_give_a_confidence_short_of_certainty(method):
    features = np.ones((8, 3))
    assert Calibrator.fit(method, features, np.ones(8, bool)).predict(features) == pytest.approx(0.9, abs=0.01)
