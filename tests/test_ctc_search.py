import itertools
from collections import defaultdict

import numpy as np
import pytest
import torch
from support import write

from prova.lm.build import LmOptions, build_lm
from prova.lm.fusion import Fusion, Weights
from prova.lm.query import LanguageModel
from prova.search.alignment import align_words
from prova.search.ctc import CtcSearch
from prova.search.hypotheses import Hypothesis, merge
from prova.text.units import Units


def lms(folder, lines, *units):
    for unit in units:
        build_lm([write(folder / "text", *lines)], folder / unit, None, LmOptions(unit, 3, subwords=12))
    return [LanguageModel(folder / unit) for unit in units]


def spoken(units, frames, sure=0.98):
    """Posteriors from a string with one symbol a frame, `_` being the blank."""
    table = np.full((len(frames), len(units)), (1 - sure) / (len(units) - 1))
    table[np.arange(len(frames)), [units.index[symbol.strip("_")] for symbol in frames]] = sure
    return np.log(table).astype(np.float32)


def every_text(units, frames):
    """Each text's probability, by walking every path."""
    totals = defaultdict(float)
    for path in itertools.product(range(len(units)), repeat=len(frames)):
        totals[units.decode(unit for unit, _ in itertools.groupby(path))] += np.exp(
            frames[range(len(frames)), path].sum()
        )
    return totals


@pytest.mark.parametrize("kinds", [(), ("char",), ("word",), ("char", "word", "subword")])
def test_search_and_scores_agree_with_enumeration(tmp_path, kinds):
    units, random = Units("ab"), np.random.default_rng(0)
    search = CtcSearch(units, Fusion(lms(tmp_path, ["ab a", "b ab", "aa b ab"], *kinds)))
    weights = Weights(lms=(0.4,) * len(kinds), letter_bonus=0.5, word_bonus=-0.3, unknown=0.2)
    found = 0
    for _ in range(10):
        frames = np.log(random.dirichlet([0.6] * 4, 6) + 1e-3).astype(np.float32)
        exact = every_text(units, frames)
        scored = search.score(frames, exact, weights)
        assert [h.acoustic for h in scored] == pytest.approx(np.log(list(exact.values())), abs=1e-4)
        best = [h.text for h in sorted(scored, key=lambda h: -h.score)[:5]]
        texts = search.search(frames, weights, 64, 16)
        assert best[0] in texts and len(set(texts)) == len(texts)
        found += len(set(best) & set(texts))
    assert found >= 48


def test_long_scores_match_torch():
    units, random = Units("abcdef"), np.random.default_rng(1)
    frames = torch.tensor(random.normal(0, 4, (400, len(units))), dtype=torch.float32)
    frames[:, 1] = -50  # no boundaries, which prova alone lets repeat
    frames, text = frames.log_softmax(-1), "".join(random.choice(list("abcdef"), 120))
    loss = torch.nn.functional.ctc_loss(frames, torch.tensor(units.encode(text)), [400], [120], reduction="sum")
    assert CtcSearch(units, Fusion()).score(frames.numpy(), [text], None)[0].acoustic == pytest.approx(
        -loss.item(), rel=1e-5
    )


def test_double_letters_survive_and_words_get_their_frames():
    units = Units("acry")
    search, frames = CtcSearch(units, Fusion()), spoken(units, "_ccar_rry _a_a__")
    assert search.greedy(frames) == search.search(frames, Weights(), 8, 1)[0] == "carry aa"
    assert [(w.start, w.end) for w in align_words(units, frames, "carry aa", 1.0)] == [(1, 9), (11, 14)]


def test_the_lm_settles_what_the_acoustics_leave_open(tmp_path):
    units = Units("abrvy")
    frames = np.logaddexp(spoken(units, "bary") + np.log(0.6), spoken(units, "vary") + np.log(0.4)).astype(np.float32)
    search = CtcSearch(units, Fusion(lms(tmp_path, ["vary"] * 3, "char", "word")))
    assert search.greedy(frames) == "bary"
    assert search.search(frames, Weights(lms=(0.3, 0.3), letter_bonus=0.5), 8, 1) == ["vary"]


@pytest.mark.parametrize("kinds", [("word",), ("char", "word")])
def test_unknown_words_in_a_row_keep_their_boundaries(tmp_path, kinds):
    units = Units("abcdkoz")
    search = CtcSearch(units, Fusion(lms(tmp_path, ["ab cd", "ab ab", "ok za"], *kinds)))
    weights = Weights(lms=(0.8 / len(kinds),) * len(kinds), letter_bonus=2.0, unknown=0.5)
    assert search.search(spoken(units, "ab dzo koz odo cd", 0.999), weights, 32, 1) == ["ab dzo koz odo cd"]
    apart, glued = (search.fusion.terms(text)[-1] for text in ("zok koz", "zokakoz"))
    assert apart == glued


def test_forgetting_the_lm_cache_changes_nothing(tmp_path, monkeypatch):
    units = Units("ab")
    search, weights = CtcSearch(units, Fusion(lms(tmp_path, ["ab a", "b ab"], "char", "word"))), Weights(lms=(0.5, 0.5))
    clips = np.log(np.random.default_rng(2).dirichlet([0.5] * 4, (4, 40))).astype(np.float32)
    warm = [search.search(frames, weights, 16, 8) for frames in clips]
    monkeypatch.setattr("prova.search.ctc.SLOTS", 1)
    monkeypatch.setattr("prova.lm.fusion.STATES", 1)
    assert [search.search(frames, weights, 16, 8) for frames in clips] == warm
    assert search.fusion.era > len(clips)


def test_asking_once_for_all_unknown_words_changes_nothing(tmp_path, monkeypatch):
    units, weights = Units("abc"), Weights(lms=(0.3, 0.5), letter_bonus=0.7, unknown=0.2)
    models = lms(tmp_path, ["ab a cab", "b ab ca", "abc ab"], "char", "word")
    clips = np.log(np.random.default_rng(3).dirichlet([0.5] * 5, (6, 40))).astype(np.float32)
    quick, plain = (CtcSearch(units, Fusion(models)) for _ in range(2))
    monkeypatch.setattr(plain.fusion, "vocabulary", lambda: None)
    for frames in clips:
        assert quick.search(frames, weights, 32, 8) == plain.search(frames, weights, 32, 8)
    assert quick._filled < plain._filled


def test_a_word_lm_alone_keeps_the_start_of_a_long_word_in_a_narrow_beam(tmp_path):
    units, (lm,) = Units("abdnorty"), lms(tmp_path, ["tonontany a"] * 3, "word")
    said, misheard = (spoken(units, word) for word in ("tonontany", "dorordary"))
    frames = np.logaddexp(said + np.log(0.4), misheard + np.log(0.6)).astype(np.float32)
    assert CtcSearch(units, Fusion([lm])).search(frames, Weights(lms=(1.0,)), 2, 1) == ["tonontany"]
    lexicon = Fusion([lm]).speller
    share = lm.unigrams["tonontany"] / sum(lm.unigrams.values())
    assert lexicon.advance("", "tonontany\u2581") == ("", pytest.approx(np.log(share)))


def test_duplicates_merge_by_adding_probabilities():
    merged = merge(
        [Hypothesis("b", np.log(0.4)), Hypothesis("A", np.log(0.3)), Hypothesis("a", np.log(0.2))], str.lower
    )
    assert [(h.text, np.exp(h.score)) for h in merged] == [("a", pytest.approx(0.5)), ("b", pytest.approx(0.4))]
