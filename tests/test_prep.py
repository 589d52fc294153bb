import os
import subprocess
import sys

import lhotse
import pytest
from support import ROOT, chirp, write, write_audio

from prova.corpus.data import Dataset
from prova.io.files import read_table


def listed(path):
    return [
        (u.id, u.speaker, u.text, round(u.clip.start, 3), round(u.clip.duration, 3))
        for u in Dataset.load(path).utterances
    ]


@pytest.fixture
def kaldi(tmp_path):
    write_audio(tmp_path / "my audio" / "r.wav", chirp(3, 22_050), 22_050)
    write(tmp_path / "k" / "wav.scp", f"r {tmp_path}/my audio/r.wav")
    write(tmp_path / "k" / "segments", "1_a r 0.5 2.0", "13_a r 1.5 3.004", "1_b r 2 -1")
    write(tmp_path / "k" / "text", "1_a Mo fẹ́.", "13_a Amin’ny", "1_b")
    write(tmp_path / "k" / "utt2spk", "1_a 1", "13_a 13", "1_b 1")
    return tmp_path / "k"


KALDI = [("13_a", "13", "amin'ny", 1.5, 1.5), ("1_a", "1", "mo fẹ́", 0.5, 1.5), ("1_b", "1", "", 2.0, 1.0)]


def test_kaldi_segments_overlap_are_trimmed_and_satisfy_lhotse(prova, kaldi, tmp_path):
    assert "trimmed 1 segments" in prova("prep", "kaldi", kaldi, tmp_path / "out").err
    assert listed(tmp_path / "out") == KALDI
    for cut in lhotse.CutSet.from_file(tmp_path / "out" / "cuts.jsonl.gz"):
        lhotse.validate(cut, read_data=True)
    assert [len(clip.load()) for clip in Dataset.load(tmp_path / "out").clips] == [24_000, 24_000, 16_000]


def test_kaldi_needs_only_wav_scp_and_a_rerun_drops_stale_text(prova, kaldi, tmp_path):
    write(tmp_path / "out" / "notes", "mine")
    prova("prep", "kaldi", kaldi, tmp_path / "out")
    assert "up to date" in prova("prep", "kaldi", kaldi, tmp_path / "out").err
    for name in ("segments", "text", "utt2spk"):
        (kaldi / name).unlink()
    prova("prep", "kaldi", kaldi, tmp_path / "out")
    assert listed(tmp_path / "out") == [("r", "r", None, 0, 3)]
    assert not (tmp_path / "out" / "text").exists() and (tmp_path / "out" / "notes").exists()


@pytest.mark.parametrize(
    ("name", "lines", "named"),
    [
        ("wav.scp", ["r nowhere.wav"], "nowhere.wav does not exist"),
        ("text", ["1_a x", "1_a y"], "line 2: id '1_a' appears twice"),
        ("text", ["1_a x", "1_b y"], "first: 13_a"),
        ("utt2spk", ["1_a 1", "1_b 1", "13_a 1", "ghost 1"], "first: ghost"),
        ("segments", ["1_a r 0 1", "1_b r 2 1", "13_a r 0 1"], "'1_b': runs from 2 to 1"),
        ("segments", ["1_a r 0 1", "1_b r 0 nan", "13_a r 0 1"], "'1_b'"),
        ("segments", ["1_a r 0 9", "1_b r 0 1", "13_a r 0 1"], "lasts 3.00 s"),
        ("segments", ["1_a q 0 1", "1_b r 0 1", "13_a r 0 1"], "recording 'q'"),
    ],
)
def test_bad_kaldi_input_is_named_and_leaves_nothing(prova, kaldi, tmp_path, name, lines, named):
    write(kaldi / name, *lines)
    assert named in prova.refuses("prep", "kaldi", kaldi, tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["k", "my audio"]


def test_pipes_run_only_when_allowed(prova, kaldi, tmp_path):
    write(kaldi / "wav.scp", f"r touch {tmp_path}/ran; cat '{tmp_path}/my audio/r.wav' |")
    assert "--allow-pipes" in prova.refuses("prep", "kaldi", kaldi, tmp_path / "out")
    assert not (tmp_path / "ran").exists()
    prova("prep", "kaldi", kaldi, tmp_path / "out", "--allow-pipes")
    assert len(Dataset.load(tmp_path / "out").clips[0].load()) == 24_000


def test_prep_never_overwrites_its_source(prova, kaldi):
    before = {path: path.read_bytes() for path in kaldi.iterdir()}
    assert "stays as it is" in prova("prep", "kaldi", kaldi, kaldi).err
    assert listed(kaldi) == KALDI and all(path.read_bytes() == contents for path, contents in before.items())
    assert "overwrite" in prova.refuses("prep", "lhotse", kaldi, kaldi)


def test_output_bytes_do_not_depend_on_the_locale(prova, kaldi, tmp_path):
    prova("prep", "kaldi", kaldi, tmp_path / "utf8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    subprocess.run([sys.executable, "-m", "prova", "prep", "kaldi", kaldi, tmp_path / "c"], env=ascii_only, check=True)
    for name in ("text", "cuts.jsonl.gz"):
        assert (tmp_path / "c" / name).read_bytes() == (tmp_path / "utf8" / name).read_bytes()


@pytest.mark.parametrize("form", ["pair", "long cuts", "overlapping cuts"])
def test_lhotse_manifests_give_one_cut_an_utterance(prova, kaldi, tmp_path, form):
    recordings = lhotse.RecordingSet([lhotse.Recording.from_file(tmp_path / "my audio" / "r.wav")])
    supervisions = lhotse.SupervisionSet.from_segments(
        lhotse.SupervisionSegment(key, "r", start, length, text=text, speaker=speaker)
        for key, speaker, text, start, length in KALDI
    )
    (tmp_path / "m").mkdir()
    if form == "pair":
        recordings.to_file(tmp_path / "m" / "recordings.jsonl.gz")
        supervisions.to_file(tmp_path / "m" / "supervisions.jsonl.gz")
    else:
        cuts = lhotse.CutSet.from_manifests(recordings, supervisions)
        (cuts if form == "long cuts" else cuts.trim_to_supervisions()).to_file(tmp_path / "m" / "x_cuts_dev.jsonl.gz")
    prova("prep", "lhotse", tmp_path / "m", tmp_path / "out")
    assert listed(tmp_path / "out") == KALDI


def test_a_folder_takes_transcripts_from_beside_its_audio(prova, tmp_path):
    write_audio(tmp_path / "in" / "day 1" / "A.WAV", chirp(1))
    write_audio(tmp_path / "in" / "b.opus", chirp(0.5))
    write(tmp_path / "in" / "b.txt", "Two", "lines.")
    write(tmp_path / "in" / "._b.wav", "a resource fork")
    prova("prep", "folder", tmp_path / "in", tmp_path / "out")
    assert listed(tmp_path / "out") == [("b", "b", "two lines", 0, 0.5), ("day_1-A", "day_1-A", None, 0, 1)]
    write_audio(tmp_path / "in" / "b.flac", chirp(1))
    assert "have one name, but last" in prova.refuses("prep", "folder", tmp_path / "in", tmp_path / "out")


@pytest.fixture
def clips(tmp_path):
    for name in "ab":
        write_audio(tmp_path / "clips" / f"{name}.wav", chirp(1))


@pytest.mark.parametrize(
    "table",
    [
        'path\tsentence\nclips/a.wav\t"Eny, hoy\nclips/b.wav\tizy\n',
        '\ufeffFile Name;Transcript;\r\nclips\\a.wav;"Eny; hoy";\r\n;;\r\nb.wav;izy;\r\n',
        'Audio\n\nTEXT, Path\n"Eny,\nhoy", clips/a.wav\nizy, clips/b.wav\n\n',
        '"path"\t"text"\n"clips/a.wav"\t"Eny ""hoy"""\n"path"\t"text"\n"clips/b.wav"\t"izy"',
    ],
)
def test_tables_as_people_save_them_read_alike(prova, tmp_path, clips, table):
    (tmp_path / "t.csv").write_bytes(table.encode())
    prova("prep", "table", tmp_path / "t.csv", tmp_path / "out")
    assert read_table(tmp_path / "out" / "text") == {"a": "eny hoy", "b": "izy"}


@pytest.mark.parametrize(
    ("rows", "named"),
    [
        (["a.wav,eny"], "no header row"),
        (["path,sentence", "a.wav,eny, hoy"], "line 2: more cells"),
        (["path,sentence", 'a.wav,"eny', "b.wav,izy"], "line 2: unbalanced quotes"),
        (["path,sentence", "a.wav,eny", "a.wav,izy"], "line 3: id 'a'"),
        (["path,split", "a.wav,../up"], "cannot name a directory"),
        (["path,start,end", "a.wav,,5E-01"], "an end but no start"),
        (["path;start", "a.wav;1,250"], "cannot tell what time"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_line(prova, tmp_path, clips, rows, named):
    assert named in prova.refuses("prep", "table", write(tmp_path / "t.csv", *rows), tmp_path / "out")


def test_sentences_and_speakers_shared_with_test_are_counted(prova, tmp_path, clips):
    table = write(tmp_path / "t.csv", "path,sentence,speaker,split", "a.wav,Eny,s,train", "b.wav,eny.,s,Test")
    assert "shares 1 sentences and 1 speakers" in prova("prep", "table", table, tmp_path / "out").err


def test_the_malagasy_original_loses_repeats_unlisted_batches_and_digits_in_test(prova, tmp_path):
    said = {
        "1_0": "AN I  RABE",
        "1_1": "TAONA 1960",
        "2_0": "AN I RABE",
        "2_1": "ISAN-JATO",
        "2_2": "TAONA 1972",
        "3_0": "ENY",
        "3_1": "NY 2",
        "4_0": "X",
    }
    for name in said:
        write_audio(tmp_path / "mlg_data" / "mlg_audios" / f"200623-00000{name}.wav", chirp(0.3))
    write(
        tmp_path / "mlg_data" / "transcriptions.txt",
        *(f"200623-00000{name}.wav, {text} " for name, text in said.items()),
    )
    batches = (f"200623-00000{n}\tm1\t{split}" for n, split in enumerate(["train", "test", "pool"], 1))
    write(tmp_path / "splits.tsv", "recording_batch\tspeaker\tsplit", *batches)
    prova("prep", "malagasy", tmp_path, tmp_path / "out")
    texts = {path.name: [u.text for u in Dataset.load(path).utterances] for path in (tmp_path / "out").glob("[a-z]*")}
    assert texts == {
        "train": ["an i rabe", "taona 1960"],
        "test": ["isan-jato"],
        "pool": [None, None],
        "pool_truth": ["eny", "ny 2"],
    }


def test_a_file_named_in_nfd_is_still_found_after_prep(prova, tmp_path):
    write_audio(tmp_path / "lala\u0300na.wav", chirp(1))
    prova("prep", "table", write(tmp_path / "t.csv", "path", "lal\u00e0na.wav"), tmp_path / "out")
    (utterance,) = Dataset.load(tmp_path / "out").utterances
    assert (utterance.id, len(utterance.clip.load())) == ("lal\u00e0na", 16_000)


def test_the_suites_yoruba_keeps_its_tones_and_has_other_text_follow_its_spelling(prova, tmp_path):
    write_audio(tmp_path / "a.wav", chirp(1))
    write(tmp_path / "utterances.tsv", "path\tsplit\tsentence", "a.wav\ttrain\tỌrọ ìyànjú")
    prova("prep", "yoruba", tmp_path, tmp_path / "out", "--language", ROOT / "egs/suite/conf/yoruba.yaml")
    data = Dataset.load(tmp_path / "out" / "train")
    assert data.texts == ["ọrọ ìyànjú"] == [data.profile.normalise("Ọ̀rọ̀ ìyànjú")]
