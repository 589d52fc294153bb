"""CTC-CRF: its denominator, its wildcards, and decoding with a model that has one."""

import math
from itertools import groupby, product

import numpy as np
import pytest
import torch

from prova.lm.denominator import LETTER_BONUS, Denominator
from prova.text.units import BLANK, BOUNDARY, Units
from prova.text.wildcards import is_wildcard
from prova.training.sequence import ctc_scores, normalised


def random_case(seed):
    draw = np.random.default_rng(seed)
    units, order, frames = int(draw.integers(3, 6)), int(draw.integers(2, 5)), int(draw.integers(1, 6))
    labels = [draw.integers(1, units, draw.integers(1, 9)).tolist() for _ in range(draw.integers(1, 6))]
    scores = torch.tensor(draw.normal(0, 1.5, (frames, units)), dtype=torch.float32).log_softmax(dim=1)
    return labels, order, scores.requires_grad_()


def witten_bell(labels, units, order, history, unit):
    """The textbook recursion, straight from the labels."""
    history = history[-(order - 1) :]
    lower = witten_bell(labels, units, order, history[1:], unit) if history else 1 / (units - 1)
    rows = [(BOUNDARY, *row) for row in labels]
    after = [
        row[n] for row in rows for n in range(max(1, len(history)), len(row)) if row[n - len(history) : n] == history
    ]
    return (after.count(unit) + len(set(after)) * lower) / (len(after) + len(set(after))) if after else lower


def collapsed(path):
    return tuple(unit for unit, _ in groupby(path) if unit != BLANK)


@pytest.mark.parametrize("seed", range(30))
def test_the_denominator_is_the_enumerated_sum_in_value_and_gradient(seed):
    labels, order, scores = random_case(seed)
    frames, units = scores.shape
    paths = list(product(range(units), repeat=frames))
    weights = {
        text: sum(
            math.log(witten_bell(labels, units, order, (BOUNDARY, *text[:n]), unit)) + LETTER_BONUS
            for n, unit in enumerate(text)
        )
        for text in set(map(collapsed, paths))
    }
    acoustic = scores[torch.arange(frames), torch.tensor(paths)].sum(dim=1)
    expected = (acoustic + torch.tensor([weights[collapsed(path)] for path in paths])).logsumexp(dim=0)

    denominator = Denominator.estimate(labels, units, order)
    padded = torch.cat([scores, torch.zeros(2, units)])[None]
    (found,), _ = normalised(padded, torch.tensor([frames]), denominator)
    assert found.item() == pytest.approx(expected.item(), abs=1e-4)
    assert torch.allclose(*(torch.autograd.grad(value, scores)[0] for value in (found, expected)), atol=1e-4)
    assert all(denominator.advance(0, text)[1] == pytest.approx(weight, abs=1e-4) for text, weight in weights.items())


def test_with_weights_of_one_the_denominator_changes_nothing_on_long_input():
    draw = np.random.default_rng(0)
    estimated = Denominator.estimate(draw.integers(1, 30, (50, 80)).tolist(), 30, 3)
    scores = torch.tensor(draw.normal(0, 4, (3000, 30)), dtype=torch.float32).log_softmax(dim=1).numpy()
    total, posteriors = Denominator(estimated.successors, 0 * estimated.scores).posteriors(scores)
    assert abs(total) < 0.1 and np.abs(posteriors - np.exp(scores)).max() < 1e-3


def test_a_large_alphabet_gets_a_lower_order_and_then_none():
    labels = np.random.default_rng(0).integers(1, 300, (100, 100)).tolist()
    assert len(Denominator.estimate(labels, 300, 3).successors) == 299
    assert Denominator.estimate(labels, 3000, 3) is None


@pytest.mark.parametrize("order", [0, 3])
def test_the_frames_of_a_wildcard_are_not_trained_and_its_neighbours_are(order):
    units = Units("abc")
    denominator = Denominator.estimate([units.encode("ab ba cab")], len(units), order) if order else None
    spoken = [units.index[symbol] for symbol in ["a", "", " ", "c", "", "b", "c", " ", "b", ""]]
    logits = (9 * torch.nn.functional.one_hot(torch.tensor(spoken), len(units)).float()).requires_grad_()

    def gradient(text):
        scores, frames = logits.log_softmax(dim=1)[None], torch.tensor([len(spoken)])
        normaliser, posteriors = normalised(scores, frames, denominator)
        loss = normaliser - ctc_scores(scores, posteriors, frames, [units.target(text, ["12"])])
        return torch.autograd.grad(loss.sum(), logits)[0].abs().amax(dim=1)

    assert gradient("a 12 b").max() < 0.02 < 0.5 < gradient("a b")[3:7].max()
    wrong_neighbour = gradient("c 12 b")
    assert wrong_neighbour[0] > 0.3 > 0.05 > wrong_neighbour[4:7].max()


def test_a_target_without_wildcards_scores_alike_beside_one_that_has_them():
    logits = torch.randn(2, 12, 4, generator=torch.Generator().manual_seed(0), requires_grad=True)
    frames, found = torch.tensor([9, 12]), []
    for other in ([2, 3], [2, 4]):
        scores = logits.log_softmax(dim=2)
        value = ctc_scores(scores, scores.detach().exp(), frames, [[3, 1, 2], other])[0]
        found.append((value, torch.autograd.grad(value, logits)[0]))
    assert all(torch.allclose(a, b, atol=1e-5) for a, b in zip(*found, strict=True))


def test_numbers_and_xxx_are_wildcards_but_digits_that_spell_are_not():
    assert all(map(is_wildcard, ["xxx", "7", "1960", "faha-25", "10km", "mwaka2009"]))
    assert not any(map(is_wildcard, ["ma1", "ba214", "sḵwx̱wú7mesh", "xx"]))
    assert is_wildcard("7an") and not is_wildcard("7an", letters="7")
