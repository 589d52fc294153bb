import bz2
import json
import lzma
import math
import random
import subprocess

import kenlm
import pytest
from support import DEMO, reference, write

from prova.io.files import read_lines
from prova.lm.fusion import Fusion, Weights
from prova.lm.query import LanguageModel
from prova.text.profile import load_profile


def entries(arpa):
    rows = [line.split("\t") for line in arpa.splitlines() if "\t" in line]
    return {row[1]: (float(row[0]), float(row[2]) if len(row) > 2 else 0.0) for row in rows}


def zipf_lines(seed, count, words):
    draw, weights = random.Random(seed), [1 / rank for rank in range(1, words + 1)]
    return [" ".join(f"w{n}" for n in draw.choices(range(words), weights, k=draw.randint(1, 9))) for _ in range(count)]


def assert_matches_lmplz(prova, tmp_path, lines, order):
    text = write(tmp_path / "text", *lines)
    prova("lm", text, tmp_path / "lm", "--order", order, "--raw")
    command = [
        reference("lmplz"),
        "-o",
        str(order),
        "-S",
        "200M",
        "-T",
        tmp_path,
        "--discount_fallback",
        "--text",
        text,
    ]
    theirs = entries(subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout)
    ours = entries((tmp_path / "lm" / "lm.arpa").read_text(encoding="utf-8"))
    assert ours.keys() == theirs.keys()
    assert max(abs(a - b) for key in ours for a, b in zip(ours[key], theirs[key], strict=True)) < 1e-4


@pytest.mark.parametrize("seed", range(12))
def test_random_texts_match_lmplz(prova, tmp_path, seed):
    lines = zipf_lines(seed, [6, 40, 300, 2000][seed % 4], [8, 60, 900][seed % 3])
    assert_matches_lmplz(prova, tmp_path, lines, 2 + seed % 5)


@pytest.mark.parametrize("unit", ["word", "char"])
def test_malagasy_news_matches_lmplz(prova, tmp_path, real_data, unit):
    lines = [load_profile("mg").normalise(line) for line in read_lines(real_data / "text" / "mlg" / "ntrex.txt.xz")]
    assert_matches_lmplz(
        prova, tmp_path, lines if unit == "word" else [" ".join(line.replace(" ", "_")) for line in lines], 4
    )


def test_two_lines_give_the_worked_model_and_a_notice(prova, tmp_path):
    assert "fallback" in prova("lm", write(tmp_path / "text", "a b", "a"), tmp_path / "lm", "--order", 2).err
    assert kenlm.Model(str(tmp_path / "lm" / "lm.arpa")).score("a b") == pytest.approx(-0.792816, abs=1e-5)


@pytest.mark.parametrize("unit", ["word", "subword", "char"])
def test_a_mixture_sums_to_one_in_any_context(prova, tmp_path, unit):
    (tmp_path / "a.xz").write_bytes(lzma.compress("\n".join(zipf_lines(0, 80, 30)).encode()))
    (tmp_path / "b.bz2").write_bytes(bz2.compress(b"one two\nw1 one"))
    prova("lm", tmp_path / "a.xz", tmp_path / "b.bz2", tmp_path / "lm", "--unit", unit, "--weights", "3,1")
    lm = LanguageModel(tmp_path / "lm")
    tokens = [key for key in entries(lm.file.read_text(encoding="utf-8")) if " " not in key and key != "<s>"]
    for context in ("", "w0", "w1 one", "w0 w0 w1", "zzz"):
        state, _ = lm.advance(lm.start(), tuple(lm.tokeniser.sentence(context)))
        assert sum(math.exp(lm.advance(state, (token,))[1]) for token in tokens) == pytest.approx(1, abs=1e-4)


def test_dev_sets_the_weights_and_excluded_sentences_stay_out(prova, tmp_path):
    near, far = (
        write(tmp_path / "near", *zipf_lines(0, 50, 20)),
        write(tmp_path / "far", *["x y z"] * 500, "a secret line"),
    )
    dev, test = write(tmp_path / "dev", *zipf_lines(1, 20, 20)), write(tmp_path / "test", "A secret line.")
    prova("lm", near, far, tmp_path / "lm", "--dev", dev, "--exclude", test)
    record = json.loads((tmp_path / "lm" / "lm.json").read_text())
    model = kenlm.Model(str(tmp_path / "lm" / "lm.arpa"))
    assert record["texts"][0]["weight"] > 0.95 and "secret" not in model
    scores = [score for line in read_lines(dev) for score, _, unknown in model.full_scores(line) if not unknown]
    assert record["dev_perplexity"] == pytest.approx(10 ** (-sum(scores) / len(scores)), rel=0.01)


def test_a_changed_text_is_estimated_again(prova, tmp_path):
    text = write(tmp_path / "text", "a b")
    prova("lm", text, tmp_path / "lm")
    assert "up to date" in prova("lm", text, tmp_path / "lm").err
    prova("lm", write(text, "c d"), tmp_path / "lm")
    assert "c" in LanguageModel(tmp_path / "lm").model


def test_an_outside_binary_model_fuses_as_kenlm_scores(prova, tmp_path):
    prova("lm", DEMO / "text" / "sentences.txt", tmp_path / "lm")
    subprocess.run(
        [reference("build_binary"), tmp_path / "lm" / "lm.arpa", tmp_path / "lm.bin"], capture_output=True, check=True
    )
    text, fusion = "misy vary tsara", Fusion([LanguageModel(tmp_path / "lm.bin")])
    expected = 0.7 * math.log(10) * kenlm.Model(str(tmp_path / "lm.bin")).score(text) + 1.5 * 3
    assert fusion.score(text, Weights(lms=(0.7,), word_bonus=1.5)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("line", "options", "named"),
    [
        ("...", [], "holds no words"),
        ("a <s> b", ["--raw"], "line 1"),
        ("a", ["--weights", "1,2"], "--weights"),
        ("a", ["--order", 1], "order"),
    ],
)
def test_bad_input_is_named(prova, tmp_path, line, options, named):
    assert named in prova.refuses("lm", write(tmp_path / "text", line), tmp_path / "lm", *options)
    assert not (tmp_path / "lm").exists()
