"""Transcripts that lie beside their recordings, and speakers that only a file's or folder's name tells."""

import pytest
from support import chirp, write, write_audio

from prova.corpus.data import Dataset
from prova.errors import InputError
from prova.prep.importers import Item
from prova.prep.importers.field import read_field
from prova.prep.importers.folder import read_folder
from prova.prep.importers.sidecars import Sidecars
from prova.prep.importers.speaker_names import with_named_speakers

NOT_TRANSCRIPTS = {
    "a.md5": "d41d8cd98f00b204e9800998ecf8427e  a.wav",
    "a.json": '{"speaker": "Rabe"}',
    "a.imdi": "<METATRANSCRIPT>Rabe</METATRANSCRIPT>",
    "a.wrd": "2260 4600 salama",
    "a.srt": "1\n00:00:00,000 --> 00:00:01,000\nsalama",
    "a.notes": "windy day",
    "a.pk": "peaks\0\0",
    "a.fr.txt": "bonjour",
}


@pytest.mark.parametrize(
    "name", ["a.trans", "A.WAV.txt", "a.wav.lab", "a.trans.txt", "a.mg", "transcripts/a.utt", "a.docx"]
)
def test_a_transcript_may_have_any_extension_among_other_namesakes(tmp_path, name):
    write_audio(tmp_path / "a.wav", chirp(1))
    for other, contents in NOT_TRANSCRIPTS.items():
        write(tmp_path / other, contents)
    assert [item.text for item in read_folder(tmp_path)] == [None]
    if name.endswith(".docx"):
        from docx import Document

        (document := Document()).add_paragraph("salama tompoko")
        document.save(tmp_path / name)
    else:
        write(tmp_path / name, "salama tompoko")
    for items in (read_folder(tmp_path), read_field(tmp_path, [])):
        assert [item.text for item in items] == ["salama tompoko"]


def test_of_two_unusual_extensions_neither_is_guessed(tmp_path, capfd):
    write_audio(tmp_path / "a.wav", chirp(1))
    write(tmp_path / "a.mlg", "salama"), write(tmp_path / "a.fra", "bonjour")
    assert read_folder(tmp_path)[0].text is None and ".fra and .mlg" in capfd.readouterr().err
    write(tmp_path / "a.txt", "eny")
    assert read_folder(tmp_path)[0].text == "eny"


@pytest.mark.parametrize(
    ("rule", "path"),
    [
        ("folder", "Rabe/001.wav"),
        ("folder", "Rabe/wav/001.wav"),
        ("file", "Rabe_story-1.wav"),
        ("file", "Rabe012.wav"),
        ("*_{speaker}_*", "2019_Rabe_story_1.wav"),
        ("*-{speaker}", "story-Rabe.wav"),
        ("{speaker}/*/*.wav", "Rabe/day (1)/001.WAV"),
    ],
)
def test_the_speaker_comes_from_the_path_unless_one_is_named(tmp_path, rule, path):
    items = [Item("", "a", "a", tmp_path / path), Item("", "b", "b", tmp_path / "Naivo_1.wav", speaker="Soa")]
    assert [item.speaker for item in with_named_speakers(items, rule)] == ["Rabe", "Soa"]


@pytest.mark.parametrize("rule", ["name", "x{speaker}"])
def test_a_rule_that_names_nobody_is_refused(tmp_path, rule):
    with pytest.raises(InputError, match="--speaker-from"):
        with_named_speakers([Item("", "a", "a", tmp_path / "a.wav")], rule)


def test_a_speaker_named_by_a_folder_keeps_their_terms(prova, tmp_path):
    for seconds, name in enumerate(("Rabe", "Soa"), 1):
        write(write_audio(tmp_path / "corpus" / name / "1.wav", chirp(seconds)).with_suffix(".trans"), "salama")
    write(tmp_path / "corpus" / "people.csv", "speaker,tier", "soa,D")
    prova("prep", "field", tmp_path / "corpus", tmp_path / "data", "--speaker-from", "folder")
    assert {u.speaker: u.provenance["tier"] for u in Dataset.load(tmp_path / "data")} == {"Rabe": "A", "Soa": "D"}


@pytest.mark.parametrize(
    ("line", "read"),
    [("in chapter 27 41 they sank", True), ("2360 5200 she", False), ("a A 0.04 0.58 she 0.9", False)],
)
def test_numbers_in_a_sentence_are_not_taken_for_times(tmp_path, line, read):
    file = write(tmp_path / "a.trans", line)
    assert Sidecars([file]).of(tmp_path / "a.wav") == (file if read else None)
