import gzip
import random
import unicodedata

import pytest
from support import write

from prova.errors import InputError
from prova.io.files import read_table
from prova.text.profile import Profile, load_profile
from prova.text.units import Units, frames_needed


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("mg", "Amin’ny ISAN-JATO, hoy 'izy' - eny!", "amin'ny isan-jato hoy izy eny"),
        ("mg", "man\u0308ano @ izao", "man\u0308ano amin'ny izao"),
        ("mg", "@ izao", "amin'ny izao"),
        ("en", "Twenty-one isn’t <unk> [noise] much.", "twenty one isn't much"),
        ("yo", unicodedata.normalize("NFD", "Ọ̀rọ̀ dáadáa"), unicodedata.normalize("NFC", "ọ̀rọ̀ dáadáa")),
        ("yo", "e\u0329", "ẹ"),
        ("hi", "नमस्ते दुनिया।", "नमस्ते दुनिया"),
        ("ve", "Tshivenḓa so\u00adft\u00a0hy\u200bphen", "tshivenḓa soft hy phen"),
    ],
)
def test_normalisation_keeps_what_the_language_writes_inside_words(language, text, expected):
    assert load_profile(language).normalise(text) == expected


def test_a_profile_file_changes_the_rules(tmp_path):
    file = write(tmp_path / "x.yaml", "code: xx", "apostrophe: split", "hyphen: drop", "marks: drop", "letters: '#'")
    assert load_profile(str(file)).normalise("AN'I Lezôtô isan-jato #a") == "an i lezoto isanjato #a"


def test_normalising_twice_changes_nothing():
    draw = random.Random(0)
    profiles = [
        Profile(),
        load_profile("mg"),
        load_profile("yo"),
        Profile(apostrophe="drop", hyphen="split", marks="drop"),
    ]
    for _ in range(3000):
        text = "".join(draw.choices("aNE '-’.\u0300\u0323\u0329\u00ad1İß@", k=draw.randrange(12)))
        for profile in profiles:
            once = profile.normalise(text)
            assert profile.normalise(once) == once


def test_a_wrong_profile_key_is_named_with_the_likely_one(tmp_path):
    with pytest.raises(InputError, match=r"x\.yaml: unknown key 'hyphens'; did you mean 'hyphen'"):
        load_profile(str(write(tmp_path / "x.yaml", "hyphens: keep")))


def test_tables_read_alike_with_bom_crlf_tabs_and_empty_lines(tmp_path):
    (tmp_path / "text.gz").write_bytes(gzip.compress("\ufeffa\tmo fe\u0323\r\n\r\nb \r\n".encode()))
    assert read_table(tmp_path / "text.gz") == {"a": "mo fẹ", "b": ""}


def test_labels_keep_their_double_letters():
    units = Units.from_texts(["dáadáa carry"])
    assert units.decode(units.encode("carry dáadáa")) == "carry dáadáa"
    assert frames_needed(units.encode("aad")) == 4
