"""A folder of decoding output as more is decoded into it, and the check for shift."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import srt
from support import ROOT, nbest, write_audio

from prova.confidence.fitting import CalibrationSettings
from prova.corpus.data import Dataset
from prova.io import steps
from prova.io.files import read_table
from prova.io.subtitles import CUE_SECONDS, LINE, TimedWord, file_stem, write_subtitles
from prova.search.lattices import write_part
from prova.selftrain.calibrate import calibrate
from prova.selftrain.router import RouteSettings

MODEL = ROOT / "tests" / "stored" / "format-1" / "model"


@pytest.fixture
def record(few, tmp_path):
    clips = Dataset.load(few / "dev").clips
    return lambda name, number: write_audio(tmp_path / name, clips[number].load())


@pytest.mark.parametrize("listed", [True, False])
def test_each_recordings_results_are_added_to_the_others(prova, record, few, tmp_path, listed):
    out, long = tmp_path / "out", "a_story_" + "told_" * 13
    prova("decode", MODEL, first := record("one.wav", 0), out)
    if not listed:  # as the first release left it
        (out / "recordings.json").unlink()
    before = {name: (out / name).read_text() for name in ("text", "ctm", "nbest", "subtitles/one.srt")}
    prova("decode", MODEL, record(f"inbox/{long}.wav", 1).parent, out)
    assert all(text and text in (out / name).read_text() for name, text in before.items())
    assert "another recording called one" in prova.refuses("decode", MODEL, record("day2/one.wav", 2), out)
    assert "holds the results of" in prova.refuses("decode", MODEL, few / "dev", out)
    prova("decode", MODEL, first, out, "--greedy")
    assert list(read_table(out / "text")) == [long, "one"] and (out / "subtitles" / f"{long}.eaf").exists()
    assert (out / "nbest").read_text().count("\none ") == 1


def test_a_data_directorys_results_are_redone_for_another_precision_or_search(
    prova, record, few, tmp_path, monkeypatch
):
    def redone():
        return "1 parts written" in prova("decode", MODEL, few / "dev", tmp_path / "out").err

    monkeypatch.delenv("PROVA_PRECISION", raising=False)
    assert redone() and not redone()
    monkeypatch.setenv("PROVA_PRECISION", "fp32")
    assert redone()
    monkeypatch.setitem(steps.REVISIONS, "teach", "next")
    assert redone() and not redone()
    for other in (few / "train", record("one.wav", 0)):
        assert "holds the results of" in prova.refuses("decode", MODEL, other, tmp_path / "out")


def test_audio_that_the_model_trained_on_is_counted_however_it_is_cut(prova, few, tmp_path):
    model, (first, second, *_) = shutil.copytree(MODEL, tmp_path / "model"), Dataset.load(few / "dev").utterances
    heard = [first.clip, replace(second.clip, start=second.clip.start + 0.5, duration=1.0)]
    (model / "heard.txt").write_text("".join(f"{clip.fingerprint()}\n" for clip in heard))
    for _ in range(2):
        assert "trained on the audio of 2 of the 6" in prova("decode", model, few / "dev", tmp_path / "out").err
    assert (tmp_path / "out" / "trained_on").read_text().split() == [first.id, second.id]


@pytest.mark.parametrize("text", ["เพื่อนที่ดี" * 15, "我们今天去市场" * 22, "好"])
def test_cues_keep_their_limits_in_a_script_without_spaces(tmp_path, text):
    write_subtitles(tmp_path / "a", tmp_path / "a.wav", {"": [[TimedWord(text, 1, 14.9, 0.5)]]}, tmp_path)
    cues = list(srt.parse((tmp_path / "a.srt").read_text(encoding="utf-8")))
    lines = [line for cue in cues for line in cue.content.split("\n")]
    assert "".join(lines) == text and max(map(len, lines)) <= LINE
    assert all(c.content.count("\n") < 2 and (c.end - c.start).total_seconds() <= CUE_SECONDS + 0.001 for c in cues)
    assert not [line for line in lines if line[0] in "ื่ี" or line[-1] == "เ"]


def test_subtitles_keep_any_name_that_a_file_can_have():
    assert all(file_stem(name) == name for name in ("कहानी", "día_(1)", "x" * 200))
    stems = [file_stem("語" * 100 + end) for end in "ab"]
    assert stems[0] != stems[1] and len(f"{stems[0]}.new1.srt".encode()) <= 255


def test_a_pool_drawn_like_dev_shows_no_shift_when_no_utterance_is_right(demo, tmp_path):
    draw, sets = np.random.default_rng(0), {name: Dataset.load(demo / name) for name in ("dev", "pool")}
    for name, data in sets.items():
        starts = {u.id: " ".join((u.text or "ny").split()[:1]) for u in data}
        lists = {
            key: nbest({f"{w} q {'x' * draw.integers(1, 40)}": 0, "y": -draw.random()}) for key, w in starts.items()
        }
        (tmp_path / name).mkdir()
        write_part(tmp_path / name, 0, lists, run="", parts=1, teacher="t", name="t", data=str(data.path))
    settings = CalibrationSettings(), RouteSettings()
    report = calibrate(sets["dev"], [tmp_path / "dev"], tmp_path / "out", *settings, [tmp_path / "pool"])
    assert report["utterances"]["accuracy"] == 0 and not report["shift"]["shifted"]
