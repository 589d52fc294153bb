"""Normalisation keeps what is spelling, says what it removes, and leaves stored things their own rules."""

import json
import random
import unicodedata

import pytest
from support import ROOT, write

from prova.errors import InputError
from prova.settings import LONGEST_YAML, read_yaml
from prova.text.draft import draft_profile
from prova.text.profile import Profile, load_profile
from prova.text.removed import removed_notice, removed_symbols


def from_yaml(tmp_path, *lines):
    return load_profile(str(write(tmp_path / "p.yaml", *lines)))


def drafted(tmp_path, *lines, language="xx"):
    return from_yaml(tmp_path, *draft_profile(load_profile(language), lines))


@pytest.mark.parametrize("text", ["ma˥ ma˩ ta˧˥mi˩", "ʼaka takʼ aka kʼa", "taːta ʻaʻa a꞉ ꜜba ə˞ kʰa", "ma⁵⁵ ˊa ma꜔"])
def test_tone_letters_modifiers_and_length_marks_are_spelling(text):
    assert load_profile("xyz").normalise(f"“{text}!”") == text


def test_the_modifier_apostrophe_is_a_plain_one_where_the_profile_says_what_those_are():
    assert load_profile("mg").normalise("aminʼny ʼizyʼ") == "amin'ny izy"
    assert Profile(letters="’").normalise("ʼa ’a 'a") == "'a 'a 'a"
    assert Profile(letters="ʼ").normalise("ʼa ’a 'a") == "ʼa ʼa ʼa"
    assert Profile(apostrophe="split").normalise("lʼeau") == "l eau"


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("tr", "Işık İki", "ışık iki"),
        ("az-Latn", unicodedata.normalize("NFD", "İLIQ"), "ilıq"),
        ("tr_tr", "I", "ı"),
        ("en", "I saw İzmir", "i saw izmir"),
        ("ga", "ár nAthair", "ár n-athair"),
        ("el", "ΟΔΟΣ", "οδος"),
    ],
)
def test_case_folding_follows_the_language(language, text, expected):
    assert load_profile(language).normalise(text) == expected


@pytest.mark.parametrize("rules_form", ["NFC", "NFD"])
@pytest.mark.parametrize("text_form", ["NFC", "NFD"])
@pytest.mark.parametrize("apostrophe", "'’ʼ")
def test_rules_match_whatever_their_case_form_or_apostrophe(tmp_path, rules_form, text_form, apostrophe):
    rules = 'ignore: ["[Rire]", XXX, Euh]\nreplace: {Ñ: NY, é: e, "’": h, "\u0300": "", no: 55}'
    profile = from_yaml(tmp_path, unicodedata.normalize(rules_form, rules))
    text = unicodedata.normalize(text_form, f"[RIRE] xxx Ñaka euh CAFÉ ba{apostrophe}a là meuh no")
    assert profile.normalise(text) == "nyaka cafe baha la meuh 55"


def test_where_case_is_spelling_replacements_heed_it_and_notes_do_not():
    assert Profile(lowercase=False, replace={"N": "ŋ"}).normalise("[Noise] Nana XXX") == "ŋana xxx"


@pytest.mark.parametrize("mark", ["[?]", "(?)", "[ ??? ]", "XXX", "xxxx", "[xx]", "(Inaudible)", "(( ))", "<?>"])
def test_marks_of_unintelligible_speech_become_one_word(mark):
    assert Profile().normalise(f"Why? {mark}, exxxon") == "why xxx exxxon"


def test_removed_symbols_are_counted_and_named_with_the_remedy():
    texts = ["Ma↑ ta: <tag !gâi>, ma˥.", "[noise] [?] a-b ↑"] * 1500
    counts = removed_symbols(texts, Profile())
    assert counts == {"↑": 3000, ":": 1500, "!": 1500, ",": 1500, ".": 1500}
    notice = removed_notice(counts, "corpus")
    assert notice.startswith("corpus: normalisation removed 9,000 symbols: ↑ U+2191 (3,000) ") and "'letters'" in notice
    assert removed_notice(removed_symbols(texts, Profile(letters="↑:!,.")), "corpus") is None


def test_a_stored_profile_keeps_its_rules_and_its_record():
    record = json.loads((ROOT / "tests" / "stored" / "format-1" / "model" / "model.json").read_text())["language"]
    old, text = Profile.parse(record, "model.json"), "Ma˥ takʼ kʼa [?]"
    assert (old.model_dump(mode="json"), old.normalise(text)) == (record, "ma tak k'a")
    new = Profile.parse(Profile().model_dump(mode="json"), "data.json")
    assert new.normalise(text) == "ma˥ takʼ kʼa xxx"


def test_normalising_twice_changes_nothing_with_modifiers_and_wildcards():
    draw, profiles = random.Random(0), [Profile(), load_profile("tr"), load_profile("fr"), Profile(letters="'!")]
    for _ in range(2000):
        text = "".join(draw.choices("aIİxX '’ʼ˥ː-[?]!\u0301\u0307", k=draw.randrange(12)))
        for profile in profiles:
            once = profile.normalise(text)
            assert profile.normalise(once) == once


def test_a_draft_takes_symbols_inside_words_for_letters_and_leaves_punctuation(tmp_path):
    profile = drafted(tmp_path, *["Ta:ta !gâi ma↑ ǁa, (so) “said”; he? [?] <tag yes> 5 €."] * 5)
    assert set(profile.letters) == {":", "!", "↑"}
    assert profile.normalise("[?] yes") == "xxx yes"
    assert drafted(tmp_path, *["Hi! He said: no, yes? Fine… 你好，世界!你"] * 5).letters == ""


@pytest.mark.parametrize(
    ("line", "text", "tones"),
    [
        ("ma˥ ta˧˥mi˩", "ta˧˥mi˩", ["mid top", "bottom"]),
        ("ma55 ta²¹", "ma55 ta²¹", ["5 5", "2 1"]),
        ("bá dé kí ló tà sè mì gò na", "bádèna", ["high", "low", "unmarked"]),
        ("le café a été fermé à la mi-journée", "été", []),
    ],
)
def test_a_draft_finds_how_tone_is_written(tmp_path, line, text, tones):
    assert drafted(tmp_path, *[line] * 5).tones_of(text) == tones


def test_a_draft_notices_a_dotless_i(tmp_path):
    assert drafted(tmp_path, "İki ışık").normalise("IŞIK") == "ışık"


def aliases(levels, shape):
    return [
        "a0: &a0 {x: 1}",
        *(f"a{n}: &a{n} {shape.replace('@', ', '.join([f'*a{n - 1}'] * 9))}" for n in range(1, levels)),
    ]


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        (aliases(12, "[@]"), "aliases expand"),
        (aliases(12, "{<<: [@]}"), "aliases expand"),
        ([f"a: &a {'x' * 5000}", f"b: [{'*a, ' * 100}]"], "aliases expand"),
        (["a: &a [*a]"], "its own anchor"),
        (["a: " + "[" * 5000], "nested"),
        (["a0: &a0 []", *(f"a{n}: &a{n} [*a{n - 1}]" for n in range(1, 99))], "nested"),
        (["# " + "x" * 98] * (LONGEST_YAML // 99), "more than 200,000"),
        (["a: 2020-13-45"], "quotes"),
    ],
)
def test_yaml_past_the_limits_is_refused(tmp_path, lines, named):
    with pytest.raises(InputError, match=rf"c\.yaml.*{named}"):
        read_yaml(write(tmp_path / "c.yaml", *lines))


def test_ordinary_aliases_work(tmp_path):
    file = write(tmp_path / "c.yaml", "a: &a {x: 1}", "b: {<<: *a, y: no}")
    assert read_yaml(file) == {"a": {"x": 1}, "b": {"x": 1, "y": False}}
