"""Each corpus layout, on small fixtures built as its makers describe it."""

import json
import random
import shutil
import tarfile
import unicodedata
from itertools import combinations

import lhotse
import numpy as np
import openpyxl
import parselmouth
import pympi
import pytest
from support import chirp, write, write_audio, write_nchlt, write_parquet

from prova.corpus.data import Dataset
from prova.io.elan import Annotation, Tier, read_elan, write_elan
from prova.io.files import read_table


def listed(path):
    return [(u.text, round(u.clip.start, 3), round(u.clip.duration, 3)) for u in Dataset.load(path).utterances]


def speakers(path):
    return [utterance.speaker for utterance in Dataset.load(path).utterances]


@pytest.fixture
def clip(tmp_path):
    return write_audio(tmp_path / "clip.wav", chirp(1))


@pytest.fixture
def eaf(tmp_path):
    """Two speakers, each with a translation, linked to a file on another computer."""
    write_audio(tmp_path / "my field" / "tale 1.wav", chirp(10))
    document = pympi.Eaf()
    document.add_linked_file("file:///C:/Users/me/tale%201.wav", "../media/tale%201.wav", "audio/x-wav", 1000)
    document.add_linguistic_type("gloss", "Symbolic_Association", False)
    for name, start, text in (("Ana", 500, "Amin’ny <b> & co"), ("Be", 1500, unicodedata.normalize("NFD", "Ọ̀rọ̀"))):
        document.add_tier(f"tx@{name}", part=name)
        document.add_annotation(f"tx@{name}", start, start + 2000, text)
        document.add_tier(f"ft@{name}", "gloss", f"tx@{name}", part=name)
        document.add_ref_annotation(f"ft@{name}", f"tx@{name}", start + 1, "in English")
    document.add_annotation("tx@Ana", 5000, 6000, "")
    document.to_file(tmp_path / "my field" / "story.eaf")
    return tmp_path / "my field" / "story.eaf"


def test_elan_tiers_are_chosen_by_the_user_and_timed_from_the_medias_origin(prova, eaf, tmp_path):
    assert "'tx@Ana', 'ft@Ana'" in prova.refuses("prep", "elan", eaf, tmp_path / "out")
    assert "no tier called 'words'" in prova.refuses("prep", "elan", eaf, tmp_path / "out", "--text-tier", "words")
    prova("prep", "elan", eaf.parent, tmp_path / "out", "--text-tier", "TX@*")
    assert listed(tmp_path / "out") == [("amin'ny b co", 1.5, 2), ("ọ̀rọ̀", 2.5, 2), (None, 6, 1)]
    assert speakers(tmp_path / "out") == ["Ana", "Be", "Ana"]
    prova("prep", "elan", eaf, tmp_path / "one", "--text-tier", "ft@Be")
    assert listed(tmp_path / "one") == [("in english", 2.5, 2)]


def test_a_broken_elan_file_or_a_missing_recording_is_named(prova, eaf, tmp_path):
    command, whole = ["prep", "elan", eaf, tmp_path / "out", "--text-tier", "tx@Be"], eaf.read_bytes()
    for broken, named in (
        (whole[:500], "not whole XML"),
        (whole.replace(b'TIME_SLOT_ID="ts2"', b'TIME_SLOT_ID="x"'), "broken"),
    ):
        eaf.write_bytes(broken)
        assert named in prova.refuses(*command)
    eaf.write_bytes(whole)
    (eaf.parent / "tale 1.wav").unlink()
    assert "story.eaf: its recording was not found" in prova.refuses(*command)


def test_elan_subdivisions_without_times_share_their_span(tmp_path):
    slots = [
        '<TIME_SLOT TIME_SLOT_ID="1" TIME_VALUE="100"/><TIME_SLOT TIME_SLOT_ID="2"/>',
        '<TIME_SLOT TIME_SLOT_ID="3" TIME_VALUE="900"/>',
    ]
    words = [
        f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{word}" TIME_SLOT_REF1="{n}" TIME_SLOT_REF2="{n + 1}">'
        f"<ANNOTATION_VALUE>{word}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"
        for n, word in enumerate(("one", "two"), 1)
    ]
    lines = [
        "<ANNOTATION_DOCUMENT><TIME_ORDER>",
        *slots,
        '</TIME_ORDER><TIER TIER_ID="w">',
        *words,
        "</TIER></ANNOTATION_DOCUMENT>",
    ]
    assert read_elan(write(tmp_path / "a.eaf", *lines)).tiers[0].annotations == [Annotation(0.1, 0.9, "one two")]


@pytest.mark.parametrize("seed", range(5))
def test_what_is_written_as_elan_is_read_back_by_prova_and_by_pympi(tmp_path, seed):
    draw = random.Random(seed)
    edges = sorted(draw.sample(range(100_000), 20))
    texts = ["".join(draw.choices("aọ<>&\"'=$(]", k=8)) for _ in range(20)]
    tiers = [
        Tier(
            name,
            [Annotation(a / 1000, b / 1000, texts.pop()) for a, b in zip(edges[::2], edges[1::2], strict=True)],
            "<S>",
            parent,
        )
        for name, parent in (("a&b", ""), ("note", "a&b"))
    ]
    write_elan(tmp_path / "a.eaf", tmp_path / "my audio.wav", tiers, tmp_path)
    assert read_elan(tmp_path / "a.eaf").tiers == tiers
    theirs = pympi.Eaf(tmp_path / "a.eaf", suppress_version_warning=True)
    for tier in tiers:
        found = [
            Annotation(a / 1000, b / 1000, text) for a, b, text, *_ in theirs.get_annotation_data_for_tier(tier.name)
        ]
        assert found == tier.annotations


def test_killkans_real_elan_files(prova, real_data, tmp_path):
    assert "238 transcribed" in prova("prep", "elan", real_data / "killkan" / "data" / "Chapter5", tmp_path).err
    assert read_table(tmp_path / "text")["219-219-00000000"] == "imanalla"


@pytest.mark.parametrize("form", ["TEXT", "SHORT_TEXT"])
def test_textgrids_as_praat_saves_them(prova, clip, tmp_path, form):
    grid = parselmouth.TextGrid(0, 1, ["said", "tones"], ["tones"])
    parselmouth.praat.call(grid, "Insert boundary", 1, 0.25)
    parselmouth.praat.call(grid, "Set interval text", 1, 2, 'Ọ̀rọ̀ "mi"')
    grid.save(str(tmp_path / "clip.TextGrid"), form)
    prova("prep", "textgrid", tmp_path, tmp_path / "out")
    assert listed(tmp_path / "out") == [("ọ̀rọ̀ mi", 0.25, 0.75)]
    assert "not a TextGrid" in prova.refuses("prep", "textgrid", write(tmp_path / "clip.TextGrid", "x"), tmp_path / "o")


def test_a_workbook_gives_what_the_plain_table_gives(prova, clip, tmp_path):
    prova(
        "prep",
        "table",
        write(tmp_path / "t.csv", "path,sentence,speaker,start,end", "clip.wav,ọ̀rọ̀ amin'ny,7,0.25,1"),
        tmp_path / "a",
    )
    book = openpyxl.Workbook()
    book.active.append(["Notes on the session"])
    sheet = book.create_sheet("Transcripts")
    said = unicodedata.normalize("NFD", "Ọ̀rọ̀\namin’ny")
    for row in (
        ["My corpus"],
        [],
        [None, "File Name", "Text", "SPEAKER", "Start", "End"],
        [],
        [None, "clip.wav", said, 7.0, 0.25, 1],
    ):
        sheet.append(row)
    book.save(tmp_path / "my t.xlsx")
    prova("prep", "table", tmp_path / "my t.xlsx", tmp_path / "b")
    assert (listed(tmp_path / "b"), speakers(tmp_path / "b")) == (listed(tmp_path / "a"), ["7"])
    book.copy_worksheet(sheet)
    book.save(tmp_path / "my t.xlsx")
    assert "could each be the table" in prova.refuses("prep", "table", tmp_path / "my t.xlsx", tmp_path / "c")


def test_common_voice_keeps_rows_with_unbalanced_quotes(prova, tmp_path):
    for name in "abc":
        write_audio(tmp_path / "rw" / "clips" / f"{name}.mp3", chirp(1))
    header = "client_id\tpath\tsentence_id\tsentence\tup_votes\tgender\taccents"
    write(tmp_path / "rw" / "train.tsv", header, 's1\ta.mp3\t9\t"Yego, we\t2\tfemale\t', 's1\tb.mp3\t8\toya"\t2\t\t')
    write(tmp_path / "rw" / "validated.tsv", header, "s2\tc.mp3\t7\tno\t2\t\t")
    prova("prep", "commonvoice", tmp_path / "rw", tmp_path / "out")
    first, second = Dataset.load(tmp_path / "out" / "train").utterances
    assert (first.text, second.text, first.custom["gender"], first.provenance["licence"]) == (
        "yego we",
        "oya",
        "female",
        "CC0-1.0",
    )


@pytest.mark.parametrize("layout", ["packed", "unpacked", "lhotse"])
def test_fleurs_in_each_layout(prova, clip, tmp_path, layout):
    home = tmp_path / "fleurs" / "zu_za"
    rows = [f'5\t{name}.wav\t"Sawubona,\tsawubona\ts a\t16000\tMALE' for name in (11, 12)]
    write((home.parent / "metadata" / "zu_za" if layout == "lhotse" else home) / "dev.tsv", *rows)
    for name in (11, 12):
        write_audio((home if layout == "lhotse" else home / "audio") / "dev" / f"{name}.wav", chirp(name / 10))
    if layout == "packed":
        with tarfile.open(home / "audio" / "dev.tar.gz", "w:gz") as archive:
            archive.add(home / "audio" / "dev", "dev")
        shutil.rmtree(home / "audio" / "dev")
    prova("prep", "fleurs", home, tmp_path / "out")
    assert listed(tmp_path / "out" / "dev") == [("sawubona", 0, 1.1), ("sawubona", 0, 1.2)]
    assert len(Dataset.load(tmp_path / "out" / "dev").clips[1].load()) == 19_200


def test_waxal_is_split_again_so_that_no_speaker_is_in_two_sets(prova, tmp_path):
    shards = {"train": ["a1", "b1", "c1"], "validation": ["a2"], "test": ["b2"], "unlabeled": ["b3", "d1"]}
    for split, keys in shards.items():
        audio = [write_audio(tmp_path / f"{key}.mp3", chirp(1)) for key in keys]
        text = "" if split == "unlabeled" else "Misy trano."
        rows = [
            {"id": a.stem, "speaker_id": a.stem[0], "transcription": text, "gender": "Male", "audio": a} for a in audio
        ]
        write_parquet(tmp_path / "w" / "data" / "ASR" / "mlg" / f"mlg-{split}-00000.parquet", rows)
    command = ["prep", "waxal", tmp_path / "w", tmp_path / "out", "--language", "mg"]
    assert "share speakers" in prova.refuses(*command)
    moves = ["id,v2_split", "a1,train", "a2,train", "b1,test", "b2,test", "c1,validation"]
    write(tmp_path / "w" / "data" / "ASR_v2" / "metadata" / "split_map" / "mlg.csv", *moves)
    prova(*command)
    found = {
        split: list(read_table(tmp_path / "out" / split / "utt2spk")) for split in ("train", "dev", "test", "pool")
    }
    assert found == {"train": ["a1", "a2"], "dev": ["c1"], "test": ["b1", "b2"], "pool": ["d1"]}
    for cut in lhotse.CutSet.from_file(tmp_path / "out" / "test" / "cuts.jsonl.gz"):
        assert (
            cut.supervisions[0].text == "misy trano"
            and cut.supervisions[0].custom["provenance"]["licence"] == "CC-BY-SA-4.0"
        )


def test_a_hub_audio_folder_and_a_parquet_file_with_a_hostile_name(prova, clip, tmp_path):
    write_audio(tmp_path / "set" / "validation" / "x" / "a.flac", chirp(1))
    write(
        tmp_path / "set" / "validation" / "metadata.jsonl",
        json.dumps({"file_name": "x/a.flac", "text": "One", "dialect": "n"}),
    )
    write_audio(tmp_path / "set" / "train" / "a.flac", chirp(2))
    write(tmp_path / "set" / "train" / "metadata.csv", "file_name,transcription", "a.flac,Two")
    prova("prep", "hf", tmp_path / "set", tmp_path / "out")
    assert (listed(tmp_path / "out" / "dev"), listed(tmp_path / "out" / "train")) == ([("one", 0, 1)], [("two", 0, 2)])
    shard = write_parquet(tmp_path / "one.parquet", [{"audio": clip, "id": "../../x", "sentence": "three"}])
    clip.unlink()
    prova("prep", "hf", shard, tmp_path / "lone")
    assert Dataset.load(tmp_path / "lone").clips[0].path.is_relative_to(tmp_path / "lone" / "audio")
    shard.write_bytes(shard.read_bytes()[:-20])
    assert "as Parquet" in prova.refuses("prep", "hf", shard, tmp_path / "x")


def test_nchlt_with_or_without_its_top_folder(prova, few, tmp_path):
    utterances = Dataset.load(few / "dev").utterances
    write_nchlt(tmp_path / "zip" / "nchlt_ven", "ven", {"trn": utterances[:2], "tst": utterances[2:3]})
    (tmp_path / "zip" / "nchlt_ven").rename(tmp_path / "zip" / "renamed")
    for source in (tmp_path / "zip", tmp_path / "zip" / "renamed"):
        prova("prep", "nchlt", source, tmp_path / "out", "--language", "ven")
        assert Dataset.load(tmp_path / "out" / "test").texts == [utterances[2].text]
        assert speakers(tmp_path / "out" / "train") == ["ven-000", "ven-000"]


def test_the_makers_layouts_of_kinyarwanda_and_yoruba_with_a_list_of_splits(prova, tmp_path):
    for name in ("rw/train/a", "rw/train/b", "rw/val/c", "yo/data/records/extra/d"):
        write_audio(tmp_path / f"{name}.wav", chirp(1))
    write(tmp_path / "rw" / "charset.json", "{' ': 1, 'ε': 0, 'u': 2, \"'\": 5, 'k': 15}")
    write(tmp_path / "rw" / "chars.txt", "a 15 2 1 15 5 2", "b 2", "c 15", "unrecorded 2")
    prova(
        "prep",
        "kinyarwanda",
        tmp_path / "rw",
        tmp_path / "a",
        "--splits",
        write(tmp_path / "s", "id\tsplit", "a\tPool", "c\tdev"),
    )
    assert [Dataset.load(tmp_path / "a" / split).utterances[0].text for split in ("pool", "pool_truth", "dev")] == [
        None,
        "ku ku",
        "k",
    ]
    assert not (tmp_path / "a" / "train").exists()
    command = ["prep", "kinyarwanda", tmp_path / "rw", tmp_path / "a", "--splits"]
    assert "line 2: the corpus has no utterance 'z'" in prova.refuses(
        *command, write(tmp_path / "s", "id,split", "z,dev")
    )
    write(tmp_path / "yo" / "data" / "raw_text_file.txt", "d:Ọ̀rọ̀: mi")
    prova("prep", "yoruba", tmp_path / "yo", tmp_path / "b")
    assert listed(tmp_path / "b" / "train") == [("ọ̀rọ̀ mi", 0, 1)]


def test_prep_reports_the_alphabet_odd_characters_impossible_rates_and_shared_audio(prova, clip, tmp_path):
    rows = ["a,clip.wav,ab ba,train", f"b,clip.wav,{'ab ' * 90}о 7,train", "c,clip.wav,b,test"]
    said = prova("prep", "table", write(tmp_path / "t.csv", "id,path,text,split", *rows), tmp_path / "out").err
    assert "alphabet: 7 a b о" in said and "2 odd characters: 7 x1 (in b), о x1 (in b)" in said
    assert (
        "1 impossible speaking rates, in letters a second: b (182.0)" in said
        and "the audio of 1 utterances is also in" in said
    )


@pytest.mark.parametrize("seed", range(4))
def test_no_speaker_is_in_two_splits_and_nothing_transcribed_is_lost(prova, tmp_path, seed):
    draw = random.Random(seed)
    write_audio(tmp_path / "r.wav", chirp(30))
    rows = [f"r.wav,{n / 4},{n / 4 + 0.2},s{draw.randrange(12)},{'a' * (n % 4 > 0)}" for n in range(120)]
    prova("prep", "table", write(tmp_path / "t.csv", "path,start,end,speaker,text", *rows), tmp_path / "all")
    prova("split", tmp_path / "all", tmp_path)
    sets = {name: speakers(tmp_path / name) for name in ("train", "dev", "test")}
    assert all(set(a).isdisjoint(b) for a, b in combinations(sets.values(), 2)) and sum(map(len, sets.values())) == 90
    assert all(5 <= len(sets[name]) <= 22 for name in ("dev", "test"))
    assert set(speakers(tmp_path / "pool")).isdisjoint(sets["dev"] + sets["test"])


def test_one_voice_in_one_recording_is_split_in_stretches_with_a_notice(prova, tmp_path):
    write_audio(tmp_path / "r.wav", chirp(20))
    rows = [f"r.wav,{n / 2},{n / 2 + 0.4},me,a" for n in range(40)]
    prova("prep", "table", write(tmp_path / "t.csv", "path,start,end,speaker,text", *rows), tmp_path / "all")
    assert "too few speakers" in prova("split", tmp_path / "all", tmp_path).err
    assert [len(speakers(tmp_path / name)) for name in ("train", "dev", "test")] == pytest.approx([28, 6, 6], abs=4)


def test_an_export_to_kaldi_is_sorted_for_kaldi_and_read_by_lhotse(prova, tmp_path):
    write_audio(tmp_path / "$(a).flac", np.stack([chirp(3, 44_100)] * 2), 44_100)
    rows = ["z,$(a).flac,0.5,1.5,1,one", "y,$(a).flac,1,3,1_3,two", "x,$(a).flac,0,1,13,"]
    prova("prep", "table", write(tmp_path / "t.csv", "id,path,start,end,speaker,text", *rows), tmp_path / "data")
    prova("export", tmp_path / "data", tmp_path / "k")
    by_speaker = list(read_table(tmp_path / "k" / "utt2spk").values())
    assert by_speaker == sorted(by_speaker) and "|" not in (tmp_path / "k" / "wav.scp").read_text()
    recordings, supervisions, _ = lhotse.load_kaldi_data_dir(tmp_path / "k", 16_000)
    two = supervisions["1_3!y"]
    theirs = recordings[two.recording_id].load_audio(offset=two.start, duration=two.duration)[0]
    assert two.text == "two" and np.allclose(theirs, Dataset.load(tmp_path / "data").clips[1].load(), atol=1e-4)
    assert "would be overwritten" in prova.refuses("export", tmp_path / "data", tmp_path / "data")
