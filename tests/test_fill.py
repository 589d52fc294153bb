"""Filling in ELAN files and TextGrids, checked with pympi and Praat."""

import re
import shutil

import numpy as np
import parselmouth
import pympi
import pytest
from parselmouth.praat import call
from support import ROOT, write_audio

from prova.corpus.data import Dataset
from prova.errors import InputError
from prova.io.elan import read_elan
from prova.io.elan_fill import fill_elan
from prova.io.files import read_table
from prova.io.textgrid import fill_textgrid, read_textgrid
from prova.prep.importers.tiers import tiers_to_fill

MODEL = ROOT / "tests" / "stored" / "format-1" / "model"
TEXT = 'ọ̀rọ̀ <b> & "𝒂"'
VALUE = re.compile(rb"<ANNOTATION_VALUE ?/>|<ANNOTATION_VALUE>[^<]*</ANNOTATION_VALUE>")


def elan_file(path, tiers, media=None, origin=None):
    """`tiers` has for each name its spans in ms with their texts, or its parent's name and its texts by start."""
    eaf = pympi.Eaf()
    eaf.add_linguistic_type("child", "Symbolic_Association", timealignable=False)
    for name, own in tiers.items():
        if isinstance(own, list):
            eaf.add_tier(name)
            for span in own:
                eaf.add_annotation(name, *span)
        else:
            eaf.add_tier(name, "child", own[0])
            for start, text in own[1].items():
                eaf.add_ref_annotation(name, own[0], start + 1, text)
    if media:
        eaf.add_linked_file("file:///C:/Users/field/talk.wav", media, "audio/x-wav", origin)
    path.parent.mkdir(parents=True, exist_ok=True)
    eaf.to_file(str(path))
    return path


def texts_of(path, tier):
    return [one[2] for one in sorted(pympi.Eaf(str(path)).get_annotation_data_for_tier(tier))]


@pytest.fixture
def talk(few, tmp_path):
    """Three utterances, a second apart, and their spans in ms."""
    clips = [clip.load() for clip in Dataset.load(few / "dev").clips[:3]]
    edges = np.cumsum([part for clip in clips for part in (16_000, len(clip))]) // 16
    samples = np.concatenate([part for clip in clips for part in (np.zeros(16_000), clip)])
    return write_audio(tmp_path / "in" / "wav" / "talk.wav", samples), edges.reshape(-1, 2).tolist()


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "ISO-8859-1"])
def test_an_elan_file_changes_only_in_its_blanks(tmp_path, encoding):
    path = elan_file(tmp_path / "a.eaf", {"tx": [(0, 9, "typé"), (10, 19, ""), (20, 29, " ")], "ft": ("tx", {10: ""})})
    body = path.read_text(encoding="utf-8").partition("?>")[2].replace("\n", "\r\n")
    path.write_bytes(f'<?xml version="1.0" encoding="{encoding}"?><!-- <TIER> -->{body}'.encode(encoding))
    (tier,) = tiers_to_fill(path, read_elan(path).tiers, ())
    (filled := tmp_path / "b.eaf").write_bytes(fill_elan(path, dict.fromkeys(tier.blanks, TEXT)))
    assert (texts_of(filled, "tx"), texts_of(filled, "ft")) == (["typé", TEXT, TEXT], [""])
    assert len({VALUE.sub(b"", file.read_bytes().decode(encoding).encode()) for file in (path, filled)}) == 1


@pytest.mark.parametrize("held", [{}, {0: "typed", 10: ""}])
def test_cells_that_the_file_does_not_hold_get_new_ids(tmp_path, held):
    path = elan_file(tmp_path / "a.eaf", {"ref": [(n, n + 9, f"s{n}") for n in (0, 10, 20)], "tx": ("ref", held)})
    path.write_text(path.read_text().replace('"lastUsedAnnotation"', '"lastUsedAnnotationId"'))
    (tier,) = tiers_to_fill(path, read_elan(path).tiers, ())
    (filled := tmp_path / "b.eaf").write_bytes(fill_elan(path, {one: f"at {one.start}" for one in tier.blanks}))
    assert texts_of(filled, "tx") == [held.get(0, "at 0.0"), "at 0.01", "at 0.02"]
    ids = list(map(int, re.findall(r'ANNOTATION_ID="a(\d+)"', filled.read_text())))
    assert len(set(ids)) == 6 and dict(pympi.Eaf(str(filled)).properties)["lastUsedAnnotationId"] == str(max(ids))


@pytest.mark.parametrize(
    ("tiers", "chosen"),
    [
        ({"Rabe": [(0, 9, "")], "Soa": [(5, 19, "")], "notes": [(30, 39, "")]}, ["Rabe", "Soa"]),
        ({"ref@A": [(0, 9, "")], "tx@A": ("ref@A", {}), "ft@A": ("tx@A", {})}, ["tx@A"]),
        ({"Transcription": [(0, 9, "done")], "Castellano": ("Transcription", {0: ""})}, []),
        ({"Kichwa": [(0, 9, "done")], "Castellano": [(0, 9, "")]}, None),
        ({"Rabe": [(0, 9, "done")], "Rabe-es": ("Rabe", {})}, None),
        ({"Translation": [(0, 9, "")]}, None),
    ],
)
def test_only_tiers_that_leave_no_doubt_are_filled(tmp_path, tiers, chosen):
    found = read_elan(path := elan_file(tmp_path / "a.eaf", tiers)).tiers
    if chosen is None:
        with pytest.raises(InputError, match="--text-tier"):
            tiers_to_fill(path, found, ())
    else:
        assert [tier.name for tier in tiers_to_fill(path, found, ())] == chosen


def labels_of(path):
    grid = parselmouth.read(str(path))
    tiers = range(1, call(grid, "Get number of tiers") + 1)
    counts = {tier: call(grid, "Get number of intervals", tier) for tier in tiers}
    return [[call(grid, "Get label of interval", tier, n + 1) for n in range(count)] for tier, count in counts.items()]


def textgrid(path, end, tiers, form="text file"):
    grid = parselmouth.TextGrid(0, end, list(tiers), [])
    for number, intervals in enumerate(tiers.values(), 1):
        for time in sorted({time for *span, _ in intervals for time in span if time < end}):
            call(grid, "Insert boundary", number, time)
        for start, _, text in intervals:
            call(grid, "Set interval text", number, call(grid, "Get interval at time", number, start + 1e-3), text)
    call(grid, f"Save as {form}", str(path))
    return path


@pytest.mark.parametrize("typed", ["plain", "ŋé"])  # Praat saves the second as UTF-16
@pytest.mark.parametrize("form", ["text file", "short text file", "chronological text file", "binary file"])
def test_praat_reads_a_filled_textgrid(tmp_path, form, typed):
    path = textgrid(tmp_path / "a.TextGrid", 4, {"tx": [(1, 2, typed), (2, 3, "")], "ft": [(1, 2, "")]}, form)
    assert fill_textgrid(path, {}) == path.read_bytes()
    path.write_bytes(fill_textgrid(path, {read_textgrid(path).tiers[0].blanks[1]: TEXT}))
    assert labels_of(path) == [["", typed, TEXT, ""], ["", "", ""]]


def test_decode_fills_an_elan_file_whose_copy_finds_its_recording(prova, talk, tmp_path):
    audio, spans = talk
    first, second, third = ((start - 500, end - 500) for start, end in spans)
    tiers = {"tx@A": [(*first, ""), (*third, "Typed.")], "tx@B": [(*second, "")], "ft@A": ("tx@A", {first[0]: ""})}
    source, out = elan_file(tmp_path / "in" / "eaf" / "day 1.eaf", tiers, "../wav/talk.wav", 500), tmp_path / "out"
    assert "filled in 2 annotations of 'tx@A', 'tx@B'" in prova("decode", MODEL, source, out).err
    copy, (one, two) = out / "subtitles" / "day 1.eaf", read_table(out / "text").values()
    assert [texts_of(copy, tier) for tier in tiers] == [[one, "Typed."], [two], [""]] and one and two
    assert VALUE.sub(b"", copy.read_bytes()) == VALUE.sub(b"", source.read_bytes())
    assert (copy.parent / "../wav/talk.wav").samefile(audio) and list(copy.parent.glob("*.eaf")) == [copy]
    starts = [1000 * float(line.split()[2]) for line in (out / "ctm").read_text().splitlines()]
    assert all(any(start <= time < end for start, end in spans[:2]) for time in starts)

    other = shutil.copytree(source.parent, tmp_path / "in" / "elan") / source.name
    assert f"holds the results of {source}" in prova.refuses("decode", MODEL, other, out)
    tiers["tx@B"] = [(*second, "Typed since.")]
    prova("decode", MODEL, elan_file(source, tiers, "../wav/talk.wav", 500), out)
    assert texts_of(copy, "tx@B") == ["Typed since."] and list(read_table(out / "text").values()) == [one]
    assert (out / "ctm").read_text().split()[4::6] == one.split()
    assert "no empty annotation" in prova.refuses("decode", MODEL, copy, tmp_path / "again")


def test_a_textgrids_pauses_and_other_speakers_turns_stay_empty(prova, talk, few, tmp_path):
    audio, spans = talk
    first, second, third = ((start / 1000, end / 1000) for start, end in spans)
    tiers = {"Rabe": [(*first, ""), (*third, "typed")], "Soa": [(*second, "")]}
    textgrid(audio.with_suffix(".TextGrid"), third[1], tiers)
    write_audio(tmp_path / "in" / "alone.wav", Dataset.load(few / "dev").clips[3].load())
    prova("decode", MODEL, tmp_path / "in", tmp_path / "out")
    alone, rabe, soa = read_table(tmp_path / "out" / "text").values()
    assert labels_of(tmp_path / "out/subtitles/wav/talk.TextGrid") == [["", rabe, "", "typed"], ["", soa, ""]]
    assert alone and rabe and soa and (tmp_path / "out" / "subtitles" / "alone.eaf").is_file()
    prova("decode", MODEL, audio.with_suffix(".TextGrid"), tmp_path / "one", "--text-tier", "soa")
    assert labels_of(tmp_path / "one/subtitles/talk.TextGrid") == [["", "", "", "typed"], ["", soa, ""]]
    prova("decode", MODEL, tmp_path / "in", tmp_path / "out", "--no-fill")
    assert list(read_table(tmp_path / "out" / "text")) == ["alone", "wav-talk"]


def test_a_killkan_file_differs_only_in_its_empty_annotation(prova, real_data, tmp_path):
    folder = shutil.copytree(real_data / "killkan" / "data" / "Chapter5" / "1", tmp_path / "1")
    (source := folder / "1.eaf").chmod(0o644)
    source.write_bytes(VALUE.sub(b"<ANNOTATION_VALUE></ANNOTATION_VALUE>", source.read_bytes()))
    prova("decode", MODEL, source, tmp_path / "out")
    (text,), copy = read_table(tmp_path / "out" / "text").values(), tmp_path / "out" / "subtitles" / "1.eaf"
    assert text and texts_of(copy, "default") == [text]
    assert copy.read_bytes() == source.read_bytes().replace(b"<ANNOTATION_VALUE>", f"<ANNOTATION_VALUE>{text}".encode())
