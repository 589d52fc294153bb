"""Searching speech for words: the scan, the ways to match, the stored index and the page."""

import csv
import itertools
import re
from dataclasses import replace

import numpy as np
import pytest
from selenium.webdriver.common.by import By
from support import ROOT, write, write_audio

import prova as package
from prova.api import Transcriber
from prova.corpus.data import Dataset, write_data
from prova.errors import InputError
from prova.io.files import read_table
from prova.kws.queries import read_queries
from prova.kws.scan import after_boundary, scan
from prova.lm.fusion import Fusion
from prova.models.acoustic import Frames
from prova.models.network import Network
from prova.recognition.model import Model
from prova.recognition.recognisers import CtcRecogniser
from prova.search.hypotheses import SearchSettings
from prova.text.profile import load_profile
from prova.text.units import Units

MODEL = ROOT / "tests" / "stored" / "format-1" / "model"


@pytest.mark.parametrize("word", ["a", "ab", "aa"])
def test_the_scan_adds_up_to_the_expected_count_over_all_paths(word):
    units, posteriors = Units("ab"), np.random.default_rng(len(word)).dirichlet(np.ones(4), 6).astype(np.float32)
    expected = 0.0
    for path in itertools.product(range(4), repeat=6):
        text = units.decode(unit for unit, _ in itertools.groupby(path))
        expected += posteriors[range(6), path].prod() * text.split().count(word)
    starts, ends = after_boundary(posteriors), after_boundary(posteriors[::-1].copy())[::-1].copy()
    places = scan(posteriors, np.array(units.encode(word)), starts, ends, 0.0)
    assert sum(probability for *_, probability in places) == pytest.approx(expected, rel=1e-4)


class Scripted:
    """An acoustic model that hears a text, a letter every 0.1 s. `[xy]` is a letter in doubt, more likely x."""

    denominator = None

    def __init__(self, script):
        self.sounds = [found.strip("[]") for found in re.findall(r"\[.*?\]|.", script)]
        self.units = Units.from_texts([*self.sounds, "abcdefghijklmnopqrstuvw"])

    def frames(self, clips):
        rows = np.full((5 * len(self.sounds), len(self.units)), 1e-7, np.float32)
        rows[:, 0] = 1
        for number, sound in enumerate(self.sounds):
            rows[5 * number, [0, *self.units.encode(sound)]] = [1e-7, 0.6, 0.4][: 1 + len(sound)]
        return [Frames(np.log(rows / rows.sum(axis=1, keepdims=True))) for _ in clips]


@pytest.fixture
def index(tmp_path):
    def make(script, language="yo"):
        model = Model.open(MODEL).changed(language=load_profile(language), search=SearchSettings(), calibrator=None)
        model = replace(model, lms=())
        vars(model)["recogniser"] = CtcRecogniser(Scripted(script), model.config.language, Fusion())
        return Transcriber(model).index(write_audio(tmp_path / "talk.wav", np.zeros(160_000)))

    return make


def contexts(hits):
    return sorted(re.search(r"\[(.*)\]", hit.context)[1] for hit in hits)


def test_a_word_is_found_where_the_best_transcript_has_another(index):
    hits = index("mo ra [pb]ata ni bata ko sito").search(["bata", "sato", "ra bata", "BATA ko!"])
    found = [(hit.query, hit.context, round(hit.start, 1)) for hit in hits]
    assert found == [
        ("bata", "mo ra pata ni [bata] ko sito", 1.4),
        ("bata", "mo ra [pata] ni bata ko sito", 0.6),
        ("ra bata", "mo [ra pata] ni bata ko sito", 0.3),
        ("BATA ko!", "mo ra pata ni [bata ko] sito", 1.4),
    ]
    assert 1 > hits[0].score > hits[1].score and hits[0].end == pytest.approx(1.72)


def test_marks_count_only_where_they_are_typed_or_asked_for(index):
    marked = index("oko ni ọkọ̀ ni òkò ni ọ[gk]ọ́ ni")
    assert contexts(marked.search("oko")) == sorted(["oko", "ọkọ̀", "òkò", "ọgọ́"])
    assert contexts(marked.search("oko", marks="exact")) == ["oko"]
    assert contexts(marked.search("o\u0300ko\u0300")) == ["òkò"]
    assert contexts(marked.search("ọkọ̀", marks="ignore")) == contexts(marked.search("oko"))


def test_part_of_a_word_matches_with_a_wildcard_or_in_a_script_without_spaces(index, capfd):
    words = index("wasi kay wasipi ni [nm]uwasi", "qu")
    assert contexts(words.search("wasi")) == ["wasi"] and contexts(words.search("wasi*")) == ["wasi", "wasipi"]
    assert contexts(words.search("*wasi")) == ["nuwasi", "wasi"] and contexts(words.search("muwa*")) == ["nuwasi"]
    assert [round(hit.start, 1) for hit in index("我们去市场了", "zh").search("市场")] == [0.3]
    assert words.search(["zzz9", "*", "kay"]) and "'zzz9' (z9), '*'" in capfd.readouterr().err
    with pytest.raises(InputError, match="only at the start or the end"):
        words.search("wa*pi")


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("a.txt", "\ufeffọkọ̀\tvehicle\r\n\r\nmo fẹ́\r\n".encode()),
        ("a.txt", "ọkọ̀\nmo fẹ́".encode("utf-16")),
        ("a.csv", 'ọkọ̀,vehicle\n"mo fẹ́","I want, I love"\n'.encode()),
        ("a.csv", "Gloss;Word\nvehicle;ọkọ̀\n;\nI want;mo fẹ́\n".encode()),
    ],
)
def test_a_list_of_words_is_read_as_people_save_it(tmp_path, name, contents):
    (tmp_path / name).write_bytes(contents)
    assert list(filter(None, read_queries(tmp_path / name))) == ["ọkọ̀", "mo fẹ́"]


def rows_of(out):
    with (out / "hits.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_a_second_search_reads_only_the_index_and_python_gives_the_same(prova, few, tmp_path, monkeypatch):
    clips, out = Dataset.load(few / "dev").clips, tmp_path / "out"
    write_audio(tmp_path / "in" / "long.wav", np.concatenate([x for c in clips for x in (c.load(), np.zeros(48_000))]))
    prova("decode", MODEL, tmp_path / "in", tmp_path / "decoded")
    _, _, start, _, word, _ = (tmp_path / "decoded" / "ctm").read_text().splitlines()[-1].split()
    expected = package.load(MODEL).index(tmp_path / "in").search(word, min_score=0)
    prova("search", MODEL, tmp_path / "in", out, "--word", "trano")
    with monkeypatch.context() as patch:
        patch.delattr(Network, "__init__")
        patch.delattr("prova.prep.cuts.probe")
        prova(
            "search",
            MODEL,
            tmp_path / "in",
            out,
            "--words",
            write(tmp_path / "words", word),
            "--min-score",
            0,
            "--clips",
            1,
        )
    assert list(rows_of(out)[0]) == ["query", "recording", "start", "end", "score", "context"]
    assert [(row["start"], row["score"]) for row in rows_of(out)] == [
        (f"{h.start:.2f}", f"{h.score:.3f}") for h in expected
    ]
    assert any(abs(hit.start - float(start)) < 0.01 and f"[{word}]" in hit.context for hit in expected)

    (tmp_path / "in" / "long.wav").rename(tmp_path / "in" / "renamed.wav")
    prova("search", MODEL, tmp_path / "in", out, "--word", word, "--min-score", 0, "--clips", 0)
    assert {row["recording"] for row in rows_of(out)} == {"renamed"} and len(list(out.glob("index/*.npz"))) == 1


def test_the_page_plays_its_clips_shows_markup_as_text_and_leaves_out_restricted_speech(prova, few, browser, tmp_path):
    dev, out = Dataset.load(few / "dev"), tmp_path / "out"
    secret, shown = dev.utterances[:2]
    hostile = shown.cut | {"recording": shown.cut["recording"] | {"id": "<img/src=x/onerror=alert(1)>"}}
    write_data(tmp_path / "data", [secret.annotated(None, provenance={"tier": "D"}), hostile], dev.profile)
    prova("decode", MODEL, tmp_path / "data", tmp_path / "decoded")
    heard = [text.split()[0] for text in read_table(tmp_path / "decoded" / "text").values()]
    words = write(tmp_path / "words.txt", *heard, "<b>hafa</b>")
    assert "hits of tier D" in prova("search", MODEL, tmp_path / "data", out, "--words", words, "--min-score", 0).err

    browser.get((out / "hits.html").as_uri())
    rows = [row for row in rows_of(out) if row["recording"] != secret.recording]
    articles, text = browser.find_elements(By.TAG_NAME, "article"), browser.find_element(By.TAG_NAME, "body").text
    assert len(rows_of(out)) > len(rows) == len(articles) and secret.recording not in browser.page_source
    assert "<b>hafa</b>" in text and "<img/src=x" in text and not browser.find_elements(By.TAG_NAME, "img")
    articles[0].click()
    played = browser.execute_async_script(
        "const [a, done] = arguments; a.ontimeupdate = () => done(a.duration); a.play().catch(e => done(String(e)))",
        articles[0].find_element(By.TAG_NAME, "audio"),
    )
    start, end = max(shown.clip.start, float(rows[0]["start"]) - 1), min(shown.clip.end, float(rows[0]["end"]) + 1)
    assert played == pytest.approx(end - start, abs=0.2) and browser.get_log("browser") == []
