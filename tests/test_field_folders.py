"""A recording is one thing and a speaker one person, and an import names all that it leaves out."""

import shutil
from itertools import count

import pympi
import pytest
from support import chirp, write, write_audio, write_parquet

from prova.corpus.data import Dataset
from prova.corpus.speakers import speaker_key
from prova.errors import InputError
from prova.io.elan import Annotation, Tier, read_elan, write_elan
from prova.prep.importers.annotations import read_annotated
from prova.prep.importers.field import read_field
from prova.prep.importers.folder import read_folder

LOUDNESS = count()


def record(*paths, seconds=2):
    """No two files have the same contents."""
    for path in paths:
        write_audio(path, chirp(seconds) * 0.99 ** next(LOUDNESS), codec="aac" if path.suffix == ".mp4" else None)


def annotate(path, links, **tiers):
    """Each tier has one annotation, a second after the last one's."""
    document = pympi.Eaf()
    document.remove_tier("default")
    for link in links:
        document.add_linked_file(link, mimetype="audio/x-wav")
    for number, (name, text) in enumerate(tiers.items()):
        document.add_tier(name)
        document.add_annotation(name, 1000 * number, 1000 * number + 900, text)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    document.to_file(path)
    return path


def textgrid(path, **tiers):
    lines = (f'"IntervalTier" "{name}" 0 2 1 {n} {n + 0.9} "{text}"' for n, (name, text) in enumerate(tiers.items()))
    return write(path, '"ooTextFile"', '"TextGrid"', f"0 2 <exists> {len(tiers)}", *lines)


def summary(items):
    return [(item.audio.name, item.text, item.custom.get("tier")) for item in items]


@pytest.mark.parametrize("restricted", ["zoom.wav", "camera/MVI.mp4", "backup/copy.wav", "zoom.mp3"])
def test_all_files_of_a_recording_count_once_and_share_its_terms(tmp_path, capsys, restricted):
    record(tmp_path / "zoom.wav", tmp_path / "zoom.mp3", tmp_path / "camera" / "MVI.mp4", tmp_path / "other.wav")
    shutil.copy(tmp_path / "zoom.wav", write(tmp_path / "backup" / "copy.wav"))
    annotate(tmp_path / "s.eaf", ["zoom.wav", "file:///D:/DCIM/mvi.MP4"], tx="eny")
    write(tmp_path / "terms.csv", "file,tier", f"{restricted},D")
    found = summary(read_field(tmp_path, ()))
    expected = {("zoom.wav", "eny", "D"), ("zoom.wav", None, "D"), ("other.wav", None, None)}
    assert set(found) == expected and len(found) == 3
    assert "left out 3 media files that repeat" in capsys.readouterr().err


def test_transcripts_of_two_files_of_one_recording_are_both_kept_as_one_recording(prova, tmp_path):
    record(tmp_path / "f" / "a.wav", tmp_path / "f" / "a.mp4")
    annotate(tmp_path / "f" / "a.eaf", ["a.mp4"], tx="eny")
    write(tmp_path / "f" / "t.csv", "file,start,end,text,tier", "a.wav,1,2,tsia,D")
    prova("prep", "field", tmp_path / "f", tmp_path / "out")
    found = {(u.text, u.custom["same_recording"], u.provenance["tier"]) for u in Dataset.load(tmp_path / "out")}
    assert found == {("eny", "a", "D"), ("tsia", "a", "D")}


def test_a_restricted_stretch_covers_the_annotations_in_it_and_no_others(tmp_path):
    record(tmp_path / "a.wav")
    annotate(tmp_path / "a.eaf", ["a.wav"], one="eny", two="tsia")
    write(tmp_path / "t.csv", "file,start,end,tier", "a.wav,1,2,D")
    assert {item.text: item.custom.get("tier") for item in read_field(tmp_path, ["*"])} == {
        "eny": None,
        "tsia": "D",
        None: "D",
    }


def test_a_speakers_terms_follow_them_however_the_name_is_typed(tmp_path, capsys):
    record(tmp_path / "a.wav", tmp_path / "b.wav")
    write(tmp_path / "t.csv", "file,start,end,text,speaker", "a.wav,0,1,eny,josé", "b.wav,0,1,tsia,Soa")
    write(tmp_path / "people.csv", "name,tier", "JOSE,D", "Nobody,D")
    tiers = {(item.audio.name, item.custom.get("tier")) for item in read_field(tmp_path, ())}
    assert tiers == {("a.wav", "D"), ("b.wav", None)} and "Nobody" in capsys.readouterr().err


def test_names_that_differ_only_in_typing_are_one_speaker(prova, tmp_path):
    for same in (["Jean Rabé", "rabe,  jean", "JEAN_RABE"], ["S01", "s 1"]):
        assert len(set(map(speaker_key, same))) == 1
    assert len(set(map(speaker_key, ["1_3", "13", "3_1", "Rabe", "Rabe 2", "कि", "का"]))) == 7
    record(tmp_path / "a.wav", seconds=4)
    rows = (f"a.wav,{n},{n + 1},eny,{name}" for n, name in enumerate(["Rabe", "rabe ", "Rabe", "?"]))
    said = prova("prep", "table", write(tmp_path / "t.csv", "file,start,end,text,Participant", *rows), tmp_path / "out")
    assert Dataset.load(tmp_path / "out").speakers == {"Rabe"} and "Rabe, rabe count as one" in said.err


def test_tiers_named_after_speakers_are_the_same_speakers_in_every_file(prova, tmp_path):
    grids = {"a": {"Rabe": "eny", "Soa": "tsia"}, "b": {"soa - words": "eny", "Rabe": "tsia"}, "c": {"Soa": "eny"}}
    for name, tiers in grids.items():
        record(tmp_path / "f" / f"{name}.wav")
        textgrid(tmp_path / "f" / f"{name}.TextGrid", **tiers)
    prova("prep", "textgrid", tmp_path / "f", tmp_path / "out", "--text-tier", "*")
    assert [u.speaker for u in Dataset.load(tmp_path / "out")] == ["Rabe", "Soa", "Soa", "Rabe", "Soa"]


def test_a_translation_is_never_taken_for_the_transcript(prova, tmp_path):
    record(tmp_path / "f" / "a.wav", tmp_path / "f" / "b.wav", seconds=0.9)
    lone = annotate(tmp_path / "f" / "b.eaf", ["b.wav"], mlg="", translation="yes")
    with pytest.raises(InputError, match="--text-tier"):
        read_annotated(lone, ".eaf", ())
    annotate(tmp_path / "f" / "a.eaf", ["a.wav"], mlg="eny", translation="")
    assert "'translation' (1 annotations)" in prova("prep", "field", tmp_path / "f", tmp_path / "out").err
    assert [u.text for u in Dataset.load(tmp_path / "out")] == ["eny", None]
    annotate(lone, ["b.wav"], mlg="", dikany="yes")
    with pytest.raises(InputError, match="--text-tier"):
        read_field(tmp_path / "f", ())


@pytest.mark.parametrize(
    ("eaf", "link", "audio"),
    [
        ("s.eaf", "file:///C:/rec/ZOOM.wav", "zoom.WAV"),
        ("s.eaf", "file:///C:/rec/ZOOM.wav", "audio/ZOOM.wav"),
        ("eaf/s.eaf", "C:\\rec\\ZOOM.wav", "wav/ZOOM.wav"),
        ("notes/s.eaf", "file:///C:/day%201/ZOOM.wav", "day 1/ZOOM.flac"),
    ],
)
def test_a_link_from_another_computer_is_followed_but_not_into_another_session(tmp_path, eaf, link, audio):
    record(tmp_path / "f" / audio, tmp_path / "f" / "day 2" / "ZOOM.wav")
    annotate(tmp_path / "f" / eaf, [link], tx="eny")
    assert [item.audio for item in read_annotated(tmp_path / "f", ".eaf", ())] == [tmp_path / "f" / audio]
    annotate(tmp_path / "f" / "day 3" / "s.eaf", ["file:///C:/day%203/lost.wav"], tx="eny")
    record(tmp_path / "f" / "day 2" / "lost.wav")
    with pytest.raises(InputError, match="its recording was not found"):
        read_annotated(tmp_path / "f", ".eaf", ())


def test_unaligned_annotations_are_counted_and_the_others_import(tmp_path, capsys):
    record(tmp_path / "día 1.wav")
    tier = Tier("tx", [Annotation(0, 0.5, "eny"), Annotation(1, 1.5, "not yet")])
    write_elan(eaf := tmp_path / "a.eaf", tmp_path / "día 1.wav", [tier], tmp_path)
    assert 'RELATIVE_MEDIA_URL="./día 1.wav"' in eaf.read_text(encoding="utf-8")
    eaf.write_bytes(eaf.read_bytes().replace(b' TIME_VALUE="1500"', b""))
    assert [item.text for item in read_annotated(eaf, ".eaf", ())] == ["eny"]
    assert read_elan(eaf).tiers[0].unaligned == ["not yet"]
    assert "left out 1 annotations that are not aligned: 'not yet'" in capsys.readouterr().err


def test_text_files_beside_recordings_are_transcripts_labels_or_notes(tmp_path):
    record(*(tmp_path / f"{name}.wav" for name in "abc"))
    record(tmp_path / "d.wav", seconds=40)
    write(tmp_path / "a.txt", "0,100000\t0,900000\teny", "\\\t100.0\t200.0", "1.0\t1.0\tcough", "1.2\t1.9\t")
    write(tmp_path / "b.txt")
    write(tmp_path / "C.TXT", "tsia")
    write(tmp_path / "d.txt", "At the market")
    found = [(item.id, item.text, item.end) for item in read_field(tmp_path, ())]
    labels = [("a-00000100", "eny", 0.9), ("a-00001200", None, 1.9), ("a", None, None)]
    assert found == [*labels, ("b", None, None), ("c", "tsia", None), ("d", None, None)]
    write(tmp_path / "b.txt", "1", "00:00:00,100 --> 00:00:00,900", "eny")
    with pytest.raises(InputError, match=r"b\.txt, line 2: these times"):
        read_folder(tmp_path)


def test_tables_of_any_suffix_in_any_folder_are_read_and_every_other_file_is_listed(prova, tmp_path):
    record(tmp_path / "f" / "day1" / "001.wav", tmp_path / "elsewhere" / "001.wav")
    (tmp_path / "f" / "day2").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "loop").symlink_to(tmp_path / "f")
    write(tmp_path / "f" / "day1" / "t.csv", "file,text", "001.wav,eny")
    write(tmp_path / "f" / "day1" / "the same.tsv", "file\ttext", "001.wav\teny")
    write(tmp_path / "elsewhere" / "export.txt", "file\ttext", "001\ttsia §")
    others = [write(tmp_path / "f" / f"story {n}.docx") for n in range(12)]
    said = prova("prep", "field", tmp_path / "f", tmp_path / "out").err
    assert [(u.id, u.text) for u in Dataset.load(tmp_path / "out")] == [("day1-001", "eny"), ("day2-001", "tsia")]
    assert "left out 12 files that are not read" in said and "removed 1 symbol: §" in said
    assert all(str(file) in (tmp_path / "out" / "skipped.txt").read_text() for file in others)


def test_a_video_beside_its_sound_counts_once(tmp_path):
    record(tmp_path / "a.opus", tmp_path / "audio" / "b.wav")
    record(tmp_path / "a.mp4", tmp_path / "video" / "b.mp4", seconds=3)
    for items in (read_field(tmp_path, ()), read_folder(tmp_path)):
        assert [item.audio.name for item in items] == ["a.opus", "b.wav"]


def test_swivurisos_tags_are_no_words(prova, tmp_path):
    record(clip := tmp_path / "a.wav")
    rows = [{"audio": clip, "transcript": text} for text in ("Molo [um] ndiya [cs]shopping [?]", "[pause]")]
    write_parquet(tmp_path / "xho" / "train.parquet", rows)
    assert "left out 1 rows with no words" in prova("prep", "swivuriso", tmp_path / "xho", tmp_path / "out").err
    assert Dataset.load(tmp_path / "out" / "train").texts == ["molo ndiya shopping xxx"]
