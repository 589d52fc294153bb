import gzip
import json
import random
import shutil
import wave

import pytest
from support import write

from prova.corpus.audio import SAMPLE_RATE
from prova.lm.leave_out import without_sentences
from prova.lm.query import LanguageModel


def lines(seed, count, letters):
    draw = random.Random(seed)
    words = [first + second for first in letters for second in letters]
    shares = [1 / rank for rank in range(1, len(words) + 1)]
    return [" ".join(draw.choices(words, shares, k=draw.randint(4, 9))) for _ in range(count)]


def transcripts(folder, sentences):
    return write(folder / "text", *(f"u{n:04} {sentence}" for n, sentence in enumerate(sentences))).parent


def weights(folder):
    return [text["weight"] for text in json.loads((folder / "lm.json").read_text())["texts"]]


def vocabulary(folder):
    return set(LanguageModel(folder).unigrams)


@pytest.mark.parametrize("held_out", ["u1 ny mpiasa akondro", "first\tNy <tag mpiasa>, akondro.", "Ny mpiasa akondro"])
@pytest.mark.parametrize("options", [[], ["--raw"]])
def test_excluded_sentences_stay_out_with_or_without_ids(prova, tmp_path, held_out, options):
    news = write(tmp_path / "news", "Ny mpiasa akondro!", "mividy vary izy")
    prova("lm", news, tmp_path / "lm", "--exclude", write(tmp_path / "test" / "text", held_out), *options)
    assert vocabulary(tmp_path / "lm") == {"mividy", "vary", "izy"}


def test_a_paragraph_that_quotes_a_long_excluded_sentence_stays_out(prova, tmp_path):
    news = write(tmp_path / "news", "First. A b c d e f g h. Last.", "a b c and more")
    prova("lm", news, tmp_path / "lm", "--exclude", write(tmp_path / "test", "a b c d e f g h", "a b c"))
    assert vocabulary(tmp_path / "lm") == {"a", "b", "c", "and", "more"}


def test_ids_and_wildcards_are_no_words_and_removed_symbols_are_named(prova, tmp_path):
    text = write(tmp_path / "ref", "rabe_a ma55 [?] eny", "rabe_b XXX tamin'ny 1990 ◊ sy")
    assert "◊ U+25CA (1)" in prova("lm", text, tmp_path / "lm").err
    assert vocabulary(tmp_path / "lm") == {"ma55", "eny", "tamin'ny", "sy"}
    assert "ma55 eny" not in (tmp_path / "lm" / "lm.arpa").read_text()


def test_a_folder_gives_all_its_texts_and_names_the_rest(prova, tmp_path):
    for name, word in {"a.txt": "one", "B.TXT": "two", "bible/c.txt": "three", "empty.txt": "", "d.doc": "no"}.items():
        write(tmp_path / "texts" / name, word)
    assert "d.doc" in prova("lm", tmp_path / "texts", tmp_path / "lm").err
    assert vocabulary(tmp_path / "lm") == {"one", "two", "three"}


def test_order_zero_is_refused(prova, tmp_path):
    assert "the order is 0" in prova.refuses("lm", write(tmp_path / "t", "a b"), tmp_path / "lm", "--order", 0)


@pytest.mark.parametrize("unit", ["word", "char"])
def test_without_dev_the_weights_come_near_those_that_a_dev_set_gives(prova, tmp_path, unit):
    data = transcripts(tmp_path / "data", lines(0, 100, "abcdefghij"))
    bible = write(tmp_path / "bible", *lines(1, 3000, "jihgfedcba"))
    dev = write(tmp_path / "dev", *lines(2, 200, "abcdefghij"))
    prova("lm", data, bible, tmp_path / "folds", "--unit", unit)
    prova("lm", data, bible, tmp_path / "held", "--unit", unit, "--dev", dev)
    assert weights(tmp_path / "folds")[0] > 0.5  # by size it is 0.03
    assert weights(tmp_path / "folds") == pytest.approx(weights(tmp_path / "held"), abs=0.1)


def test_prompts_read_twice_do_not_flatter_the_transcripts(prova, tmp_path):
    prompts, other = lines(0, 40, "abcdefghij"), write(tmp_path / "other", *lines(1, 2000, "abcdefghij"))
    prova("lm", transcripts(tmp_path / "data", prompts * 2), other, tmp_path / "lm")
    assert weights(tmp_path / "lm")[0] < 0.3


@pytest.mark.parametrize("sentences", [["a"], ["a", "b"], ["a b c", "a b c"], ["a", "xxx", "12"]])
def test_very_few_transcripts_still_give_weights(prova, tmp_path, sentences):
    prova("lm", transcripts(tmp_path / "data", sentences), write(tmp_path / "t", "a d e"), tmp_path / "lm")
    assert min(weights(tmp_path / "lm")) > 0 and sum(weights(tmp_path / "lm")) == pytest.approx(1)


@pytest.mark.parametrize("unit", ["word", "char"])
def test_an_lm_without_some_sentences_is_the_one_that_never_had_them(prova, tmp_path, unit):
    said, news = [*lines(0, 30, "abcde"), "eny", "eny"], lines(1, 50, "cdefg")
    sources, options = tmp_path / "sources", ["--unit", unit, "--order", 3, "--weights", "3,1"]
    prova("lm", transcripts(sources / "a", said), write(sources / "b", said[0], *news), tmp_path / "all", *options)
    prova("lm", transcripts(sources / "c", said[10:-1]), write(sources / "d", *news), tmp_path / "less", *options)
    shutil.rmtree(sources)
    again = without_sentences(LanguageModel(tmp_path / "all"), [*said[:10], "Eny!"], tmp_path / "again")
    assert again.file.read_bytes() == (tmp_path / "less" / "lm.arpa").read_bytes()


def test_subwords_are_kept_and_a_models_copy_holds_no_texts(prova, tmp_path):
    said = lines(0, 30, "abcde")
    prova("lm", write(tmp_path / "t", *said), tmp_path / "lm", "--unit", "subword", "--subwords", 20)
    lm, outside = LanguageModel(tmp_path / "lm"), LanguageModel(tmp_path / "lm" / "lm.arpa")
    again = without_sentences(lm, said[:9], tmp_path / "again")
    assert again.tokeniser.subwords == lm.tokeniser.subwords
    assert again.word_perplexity(said[:9]) > lm.word_perplexity(said[:9])
    assert without_sentences(outside, said, tmp_path / "x") is outside
    assert without_sentences(lm, ["never said here"], tmp_path / "x") is lm
    lm.save(tmp_path / "copy")
    assert without_sentences(LanguageModel(tmp_path / "copy"), said[:9], tmp_path / "x") is None


def test_restricted_transcripts_are_not_kept_beside_the_lm(prova, tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(random.Random(0).randbytes(4 * SAMPLE_RATE))
    table = write(tmp_path / "t.csv", "file,start,end,text", "a.wav,0,1,a sacred song", "a.wav,1,2,an old tale")
    prova("prep", "table", table, tmp_path / "data", "--tier", "D")
    assert "tier D" in prova.refuses("lm", tmp_path / "data" / "text", tmp_path / "lm")
    prova("lm", tmp_path / "data", tmp_path / "lm", "--restricted")
    assert b"sacred" not in gzip.decompress((tmp_path / "lm" / "texts.jsonl.gz").read_bytes())
    lm = LanguageModel(tmp_path / "lm")
    assert set(without_sentences(lm, ["an old tale"], tmp_path / "again").unigrams) == {"a", "sacred", "song"}
    shutil.rmtree(tmp_path / "data")
    assert without_sentences(lm, ["an old tale"], tmp_path / "gone") is None
