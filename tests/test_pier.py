"""PIER. The expected values were given by its authors' scorer."""

import json

import pytest
from support import write

import prova as library

OFFICE = "handeha any amin'ny <tag bureau> aho rahampitso"
CASES = [
    (OFFICE, "handeha any amin'ny birao aho rahampitso", 100),
    (OFFICE, "handeha any amin'ny le bureau aho rahampitso", 100),
    (OFFICE, "handeha any amin'ny bureau e aho rahampitso", 0),
    ("tonga ny <tag facture>", "tonga ny facture ve e", 200),
    ("manao <tag déclaration de perte> aho", "manao déclaration perte izaho", 100 / 3),
    ("mila <tag ordinateur> aho", "mila ordi natera aho", 200),
    ("efa <tag prêt> ny sakafo", "efa prêny sakafo", 100),
    ("<tag merci beaucoup>", "mersi boko", None),
]
TIES = [("a <tag b> b c", "a b c", 0), ("a b <tag b> c", "a b c", 100)]
MANDARIN = [
    ("我 明 天 有 <tag meeting> 要 开", "我 明 天 有 米 听 要 开", 200),
    ("我明天有<tag meeting>要开", "我明天有米听要开", 200),
]


@pytest.mark.parametrize(("reference", "hypothesis", "rate"), CASES + TIES + MANDARIN)
def test_each_worked_example(reference, hypothesis, rate):
    assert library.score(reference, hypothesis).pier.rate == pytest.approx(rate)


def test_the_examples_together_with_intervals_and_the_excluded_count(prova, tmp_path):
    cases = [*CASES, ("tonga aho", "tonga izy")]
    ref, hyp = (
        write(tmp_path / name, *(f"u{n} {case[side]}" for n, case in enumerate(cases)))
        for side, name in enumerate("rh")
    )
    out = prova("score", ref, hyp).out
    assert all(
        part in out
        for part in ("%WER 37.84 [ 14 / 37,", "%PIER 88.89 [ 8 / 9,", "%REST 12.50 [ 3 / 24,", "leaves out 2 ")
    )
    first, same = json.loads(prova("score", ref, hyp, hyp, "--json").out)["systems"]
    low, high = first["pier_interval"]
    assert low < 88.89 < high and same["pier_difference_interval"] == [0, 0]


def test_tags_survive_normalisation_and_a_broken_one_is_named(prova, tmp_path):
    score = library.score("Ao am-<tag Bureau>, izy.", "ao am-birao izy", language="mg")
    assert (score.pier.rate, score.wer.length) == (100, 3)
    assert library.score("我明天有meeting", "我今天有 meeting").mer.rate == 20 and library.score("a", "a").pier is None
    ref = write(tmp_path / "r", "u1 a <tag b c")
    assert "id 'u1': a '<tag' is not closed" in prova.refuses("score", ref, ref)
