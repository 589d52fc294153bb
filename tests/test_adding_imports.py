"""A second source adds to a data directory, and each source renews only its own utterances."""

import shutil

from support import chirp, write, write_audio, write_parquet

from prova.corpus.data import Dataset


def table(home, name, *rows):
    for number, audio in enumerate("abc", 1):
        write_audio(home / f"{audio}.wav", chirp(number))
    return write(home / name, "file,text,tier", *rows)


def test_each_source_keeps_its_own_utterances_wherever_the_folder_moves(prova, tmp_path):
    home = tmp_path / "home"
    prova("prep", "table", table(home, "1.csv", "a.wav,one,", "c.wav,three,"), home / "d")
    assert "kept 2 utterances from" in prova("prep", "table", table(home, "2.csv", "b.wav,two,"), home / "d").err
    assert Dataset.load(home / "d").texts == ["one", "two", "three"]
    assert "up to date" in prova("prep", "table", home / "2.csv", home / "d").err
    home = shutil.move(home, tmp_path / "moved")
    prova("prep", "table", table(home, "1.csv", "a.wav,uno,"), home / "d")
    assert Dataset.load(home / "d").texts == ["uno", "two"]


def test_the_same_speech_counts_once_and_keeps_its_transcript_and_its_restriction(prova, tmp_path):
    prova("prep", "table", table(tmp_path, "1.csv", "a.wav,one,D", "b.wav,two,"), tmp_path / "d")
    prova("prep", "table", table(tmp_path, "2.csv", "a.wav,uno,", "b.wav,,"), tmp_path / "d")
    assert [(u.text, u.provenance["tier"]) for u in Dataset.load(tmp_path / "d")] == [("uno", "D"), ("two", "A")]


def test_a_built_in_profile_is_the_same_once_stored(prova, tmp_path):
    for name in "ab":
        prova("prep", "table", table(tmp_path, f"{name}.csv", f"{name}.wav,Eny,"), tmp_path / "d", "--language", "mg")
    assert Dataset.load(tmp_path / "d").texts == ["eny", "eny"]


def test_an_id_of_other_audio_or_other_spelling_rules_are_refused(prova, tmp_path):
    prova("prep", "table", table(tmp_path, "1.csv", "a.wav,one,"), tmp_path / "d")
    clash = write(tmp_path / "2.csv", "id,file", "a,b.wav")
    assert "the id 'a' is other audio" in prova.refuses("prep", "table", clash, tmp_path / "d")
    assert "other rules" in prova.refuses("prep", "table", clash, tmp_path / "d", "--language", "mg")
    assert Dataset.load(tmp_path / "d").texts == ["one"]


def test_audio_that_was_unpacked_for_an_earlier_source_stays(prova, tmp_path):
    shard = write_parquet(tmp_path / "x.parquet", [{"audio": write_audio(tmp_path / "in" / "x.wav", chirp(0.5))}])
    prova("prep", "hf", shard, tmp_path / "d")
    prova("prep", "table", table(tmp_path, "1.csv", "a.wav,one,"), tmp_path / "d")
    assert [len(clip.load()) for clip in Dataset.load(tmp_path / "d").clips] == [16_000, 8000]
