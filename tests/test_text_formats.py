"""The files that `prova lm` reads besides plain sentences, and adding them to an LM or a model."""

import gzip
import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import DEMO, ROOT, WHISPER, write

from prova.io.files import OPENERS
from prova.io.sheets import write_sheet
from prova.lm.arpa import Arpa
from prova.lm.extend import Extension
from prova.lm.query import LanguageModel
from prova.lm.readers.formats import SUFFIXES
from prova.lm.texts import TextReader
from prova.text.profile import Profile

MALAGASY = (DEMO / "text" / "sentences.txt").read_text(encoding="utf-8").splitlines()
WORDS = ["vato", "rano", "trano", "lanitra", "masoandro", "volana", "kintana", "ranomasina", "tendrombohitra", "hazo"]
WORDS += ["vorona", "trondro"]
GLOSSES = ["stone", "water", "house", "sky", "sun", "moon", "star", "sea", "mountain", "tree", "bird", "fish"]
PAIRS = list(zip(WORDS, GLOSSES, strict=True))
ENGLISH = [
    f"{who} {did} the {what}"
    for who in ("she", "the people")
    for did in ("saw", "knew of", "went to")
    for what in GLOSSES
]


def read(path):
    text = TextReader(Profile()).read(path)
    return text.sentences, text.entries


def vocabulary(folder):
    return set(LanguageModel(folder).unigrams)


@pytest.fixture
def said(tmp_path):
    return write(tmp_path / "data" / "text", *(f"u{n:04} {line}" for n, line in enumerate(MALAGASY[:100]))).parent


@pytest.mark.parametrize("line", ["{}", "{}\t{}", "{} = {}", "{} - a {}", "{}: {}", "{} (n.) {}", "{} '{}'", "{}   {}"])
def test_a_typed_word_list_gives_its_words_and_no_gloss_or_affix(tmp_path, line):
    file = write(tmp_path / "list.txt", *(line.format(*pair) for pair in [*PAIRS, ("-ana", "suffix")]))
    assert read(file) == ([], dict.fromkeys(WORDS, 1))


@pytest.mark.parametrize("line", ["{word} {count}", "   {count} {word}", "{word}\t{count}", "{rank}\t{word}\t{count}"])
def test_counts_are_kept_and_ranks_are_not_taken_for_them(tmp_path, line):
    counts = dict(zip(WORDS, [90, 40, 9, 5, 5, 3, 2, 2, 1, 1, 1, 1], strict=True))
    rows = (line.format(word=word, count=counts[word], rank=n) for n, word in enumerate(WORDS, 1))
    assert read(write(tmp_path / "list.txt", *rows)) == ([], counts)


@pytest.mark.parametrize("line", ["Rabe: {} ny {} dia tsara", "ny {}, hoy izy, dia {} be", "我们今天去看{}的房子和{}"])
def test_sentences_are_not_taken_for_a_list(tmp_path, line):
    sentences, entries = read(write(tmp_path / "prose.txt", *(line.format(word, word) for word in WORDS)))
    assert len(sentences) == len(WORDS) and not entries


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
def test_a_tables_vernacular_column_is_found_by_its_spelling(prova, tmp_path, said, suffix):
    rows = [(n, gloss, word, "noun") for n, (word, gloss) in enumerate(PAIRS)]
    write_sheet(file := tmp_path / f"list{suffix}", ["id", "word", "teny", "pos"], rows)
    prova("lm", said, tmp_path / "before")
    assert "taken from 3" in prova("lm", said, file, tmp_path / "after").err
    assert vocabulary(tmp_path / "after") == vocabulary(tmp_path / "before") | set(WORDS)


def test_a_comparative_list_may_repeat_each_word_for_many_villages(tmp_path):
    words = [first + second + third for first in WORDS for second in WORDS for third in ("ko", "ny")]
    rows = (f"{village},{word}" for village in GLOSSES for word in words)
    assert read(write(tmp_path / "survey.csv", *rows)) == ([], dict.fromkeys(words, 1))


def test_a_table_with_nothing_in_the_language_is_left_out(prova, tmp_path, said):
    file = write(
        tmp_path / "budget.csv",
        *(f"{gloss},{line.replace(',', '')}" for gloss, line in zip(GLOSSES, ENGLISH, strict=False)),
    )
    assert "left out" in prova("lm", said, file, tmp_path / "lm", "--weights", "1,1").err
    assert "water" not in vocabulary(tmp_path / "lm")


def test_a_word_list_adds_no_ngrams_and_its_counts_rank_its_words(prova, tmp_path, said):
    counted = write(tmp_path / "list.txt", *(f"{word}be {1000 >> n or 1}" for n, word in enumerate([*WORDS, "x", "y"])))
    prova("lm", said, tmp_path / "before")
    prova("lm", said, counted, tmp_path / "after", "--weights", "9,1")
    before, after = (Arpa.read(tmp_path / name / "lm.arpa") for name in ("before", "after"))
    assert list(map(len, after.ngrams[1:])) == list(map(len, before.ngrams[1:]))
    unigrams = LanguageModel(tmp_path / "after").unigrams
    assert unigrams["vatobe"] > unigrams["tranobe"] > unigrams["hazobe"]
    prova("lm", counted, tmp_path / "alone")
    assert vocabulary(tmp_path / "alone") > {"vatobe"}


def test_lift_gives_headwords_and_examples_in_the_usual_spelling(tmp_path):
    def form(text, system="mg"):
        return f'<form lang="{system}"><text>{text}</text></form>'

    entries = [
        f"<entry><lexical-unit>{form('vato')}{form('vatu', 'mg-fonipa')}</lexical-unit>"
        f"<variant>{form('bato')}</variant>"
        f'<sense><gloss lang="en"><text>stone</text></gloss><definition>{form("zavatra mafy")}</definition>'
        f"<example>{form('Mafy ny <span>vato</span>.')}<translation>{form('Hard.', 'en')}</translation></example>"
        "</sense></entry>",
        f"<entry><lexical-unit>{form('hinana')}</lexical-unit><citation>{form('mihinana')}</citation></entry>",
        f'<entry><lexical-unit>{form("ko")}</lexical-unit><trait name="morph-type" value="suffix"/></entry>',
        f'<entry dateDeleted="2020-01-01"><lexical-unit>{form("diso")}</lexical-unit></entry>',
    ]
    file = write(tmp_path / "lexicon.lift", '<lift version="0.13">', *entries, "</lift>")
    assert read(file) == (["mafy ny vato"], {"vato": 1, "bato": 1, "mihinana": 1})


def test_flextext_gives_the_baseline(tmp_path):
    morphs = '<morphemes><morph><item type="txt" lang="mg">mi-</item></morph></morphemes>'
    words = "".join(f'<word><item type="txt" lang="mg">{w}</item>{morphs}</word>' for w in ("Matory", "izy"))
    phrase = f'<phrase><words>{words}</words><item type="gls" lang="en">He sleeps</item></phrase>'
    text = f"<paragraphs><paragraph><phrases>{phrase}</phrases></paragraph></paragraphs>"
    file = write(tmp_path / "a.flextext", f"<document><interlinear-text>{text}</interlinear-text></document>")
    assert read(file) == (["matory izy"], {})


def test_toolbox_gives_lexemes_examples_and_whole_baselines(prova, tmp_path):
    lexicon = r"\_sh v3.0 400 MDF|\lx vato|\ge stone|\xv Mafy ny|vato.|\xe Hard.|\lx hinana|\lc mihinana|\lx -ko|\ge my"
    assert read(write(tmp_path / "Dictionary.txt", *lexicon.split("|"))) == (
        ["mafy ny vato"],
        {"vato": 1, "mihinana": 1},
    )
    texts = r"\id TXT|\ref 1|\tx Matory   ny|\mb ma- tory ny|\ge PRS sleep the||\tx zaza|\ft Sleeps|\ref 2|\tx Eny"
    assert read(write(tmp_path / "texts.sfm", *texts.split("|"))) == (["matory ny zaza", "eny"], {})
    assert r"only \g \w" in prova.refuses("lm", write(tmp_path / "own.db", r"\w vato", r"\g stone"), tmp_path / "lm")


def test_usfm_gives_only_what_is_read_out(tmp_path):
    book = [
        r"\id MAT Draft of 1998",
        r"\h Matthew",
        r"\rem check this",
        r"\ip An introduction",
        r"\c 1",
        r"\s1 Ny razana",
        r"\r (Luke 3.23-38)",
        r"\p",
        r'\v 1 Ny \w filazana|strong="G976"\w* ny\f + \fr 1.1 \ft a footnote\f* razan’i \nd Jesosy\nd*.',
        r"\v 2-3 Abrahama \x - \xo 1.2 \xt Gen 21.3\x*niteraka \fig A map|src=" + '"a.jpg" size="col" ref="1"\\fig*',
        r"\q1 an’Isaka \rq Isa 7.14\rq*",
    ]
    sentences = ["ny razana", "ny filazana ny razan'i jesosy", "abrahama niteraka an'isaka"]
    assert read(write(tmp_path / "41MAT.SFM", *book)) == (sentences, {})


def test_a_word_document_gives_its_vernacular_paragraphs_and_table(prova, tmp_path, said):
    from docx import Document

    document = Document()
    for line in (
        " ".join(f"{line}." for line in MALAGASY[100:103]),
        "The children went down to the river with their mother.",
    ):
        document.add_paragraph(line)
    table = document.add_table(len(PAIRS), 2)
    for row, (word, gloss) in zip(table.rows, PAIRS, strict=True):
        row.cells[0].text, row.cells[1].text = gloss, word
    document.save(tmp_path / "story.docx")
    assert "kept 3 sentences, and dropped 1 " in prova("lm", said, tmp_path / "story.docx", tmp_path / "lm").err
    assert set(WORDS) < (known := vocabulary(tmp_path / "lm")) and known.isdisjoint(["children", *GLOSSES])
    assert "as a Word document" in prova.refuses("lm", write(tmp_path / "old.docx", "no zip"), tmp_path / "other")


@pytest.mark.parametrize("name", ["web.parquet", "web.jsonl", "web.json.gz", "web.jsonl.zst"])
def test_a_web_corpus_gives_its_new_sentences_in_the_language(prova, tmp_path, said, name):
    import pyarrow.parquet

    own = list(dict.fromkeys(MALAGASY))[100:150]
    lines = random.Random(0).sample(mixed := [*own, own[0], *ENGLISH], len(mixed))
    rows = [{"url": "http://a.mg/vaovao", "text": "\n".join(lines[n : n + 5])} for n in range(0, len(lines), 5)]
    if name.endswith(".parquet"):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / name)
    else:
        with pyarrow.output_stream(tmp_path / name) as file:
            file.write("".join(f"{json.dumps(row)}\n" for row in rows).encode())
    assert "in other languages and " in prova("lm", said, tmp_path / name, tmp_path / "lm").err
    stored = gzip.decompress((tmp_path / "lm" / "texts.jsonl.gz").read_bytes()).splitlines()
    kept = json.loads(stored[1])["sentences"]
    assert len(kept) == len(set(kept)) >= 48 and set(kept) <= set(map(Profile().normalise, own))


def test_a_test_utterance_of_two_sentences_does_not_get_in_by_halves(prova, tmp_path):
    leak = "Tonga ny orana be omaly. Dia nifaly ny tantsaha rehetra."
    web = write(tmp_path / "web.jsonl", json.dumps({"text": f"{leak}\nMafana ny andro."}))
    prova("lm", web, tmp_path / "lm", "--exclude", write(tmp_path / "test.txt", leak))
    assert vocabulary(tmp_path / "lm") == {"mafana", "ny", "andro"}


def test_the_recipes_link_every_format_and_a_bibles_books_as_one_text(tmp_path):
    names = [f"a{suffix}" for suffix in SUFFIXES if suffix != ".json"] + [f"b.json{packed}" for packed in OPENERS]
    for name in [*names, "nt/41MAT.SFM", "nt/42MRK.sfm", "info.json"]:
        write(tmp_path / "text" / name)
    subprocess.run(["bash", ROOT / "recipes" / "utils" / "link_texts.sh", "text"], cwd=tmp_path, check=True)
    links = tmp_path / "data" / "text"
    assert {file.name for file in links.rglob("*") if file.is_file()} == {*names, "nt__41MAT.SFM", "nt__42MRK.sfm"}
    assert len(list((links / "nt__sfm-files").iterdir())) == 2


@pytest.mark.parametrize("unit", ["word", "char"])
@pytest.mark.parametrize("old", [[*MALAGASY[:60], "eny"], ["eny"]], ids=["many", "one"])
def test_adding_to_an_lm_gives_the_lm_of_all_the_texts(prova, tmp_path, unit, old):
    first = write(tmp_path / "first.txt", *old)
    more = [write(tmp_path / "more.txt", *MALAGASY[60:90], "quoi xylophone"), write(tmp_path / "list.txt", *WORDS)]
    prova("lm", first, tmp_path / "old", "--unit", unit)
    prova("lm", *more, first, tmp_path / "all", "--unit", unit, "--weights", "3,1,6")
    extension = Extension(LanguageModel(tmp_path / "old"), list(map(TextReader(Profile()).read, more)), Profile())
    added, whole = extension.write(tmp_path / "new", np.array([0.3, 0.1, 0.6]), []), LanguageModel(tmp_path / "all")
    for sentence in map(Profile().normalise, [*MALAGASY[50:130], "eny", " ".join(WORDS), "quoi zzz"]):
        assert added.word_perplexity([sentence]) == pytest.approx(whole.word_perplexity([sentence]), rel=1e-3)


@pytest.mark.parametrize("cross_validated", [False, True])
def test_add_text_finds_its_speech_keeps_it_out_and_leaves_the_old_model(
    prova, few, tmp_path, monkeypatch, cross_validated
):
    monkeypatch.chdir(shutil.copytree(few, tmp_path / "recipe" / "data").parent)
    shutil.move("data/dev", held := "data/test" if cross_validated else "data/dev")
    settings = [f"model={{backbone: {WHISPER}, layers: [1], head: {{blocks: 1, width: 16}}, lora: null}}"]
    settings += [
        "train={epochs: 1, speeds: [1.0], folds: 2}",
        "search={beam: 2, nbest: 2}",
        "calibrate.method=isotonic",
    ]
    options = [word for setting in settings for word in ("--set", setting)]
    prova("lm", "data/train", "exp/lm")
    prova("train", "data/train", "exp/old", "--lm", "exp/lm", *options, *["--dev", held] * (not cross_validated))
    unseen = [line.partition(" ")[2] for line in Path(held, "text").read_text(encoding="utf-8").splitlines()]
    shutil.rmtree("exp/lm")
    monkeypatch.chdir(tmp_path)
    old, text = (
        tmp_path / "recipe" / "exp" / "old",
        write(tmp_path / "new.txt", *unseen, "mitsambikina ny sahona maitso"),
    )
    before = {file: file.read_bytes() for file in old.rglob("*") if file.is_file()}
    said = prova("add-text", old, text, "new", *options).err
    tuned = json.loads(before[old / "model.json"])
    assert re.search(rf"WER on .*: {tuned['origin']['dev_wer']:.2f} before, [\d.]+ now", said)
    assert f"lms={tuple(tuned['search']['weights']['lms'])}" in said.partition("tuning with")[0]
    assert before == {file: file.read_bytes() for file in before}
    assert (tmp_path / "new" / "weights.safetensors").read_bytes() == before[old / "weights.safetensors"]
    homes = [".", *["folds/01", "folds/02"] * cross_validated]
    for home in homes:
        gained = vocabulary(tmp_path / "new" / home / "lm" / "0") - vocabulary(old / home / "lm" / "0")
        assert gained | {"ny"} == {"mitsambikina", "ny", "sahona", "maitso"}
    assert "would be overwritten" in prova.refuses("add-text", old, text, old)
    if cross_validated:  # as self-training leaves it: no folds, but the round that left one out
        shutil.move(old / "folds" / "01", write(old / "rounds" / "1" / "round.json").parent.with_name("2"))
        shutil.rmtree(old / "folds")
        assert "held out" in prova.refuses("add-text", old, text, "final", *options)
        record = json.loads((old / "model.json").read_text(encoding="utf-8"))
        write(old / "model.json", json.dumps(record | {"origin": record["origin"] | {"round": 2}}))
        prova("add-text", old, text, "final", *options)
        assert "sahona" in vocabulary(tmp_path / "final" / "lm" / "0")
