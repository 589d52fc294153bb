"""Voice-activity segmentation, subtitles and the Python interface, on the demo's clips joined end to end."""

import subprocess
import sys
from itertools import pairwise

import av
import numpy as np
import pympi
import pytest
import srt
import webvtt
from support import write, write_audio

import prova as library
from prova.corpus.audio import Clip
from prova.corpus.data import Dataset
from prova.corpus.segmentation import CHUNK_SECONDS, LONGEST, MARGIN, ONSET, segment, speech_probabilities, speech_spans
from prova.io.elan import Annotation, Tier, write_elan
from prova.io.files import read_table
from prova.io.subtitles import TimedWord, file_stem, write_subtitles
from prova.prep.prepare import load_speech
from prova.recognition.transcripts import transcripts
from prova.search.lattices import Lattices
from prova.selftrain.calibrate import Calibration


@pytest.fixture(scope="module")
def joined(demo):
    """Samples, and each utterance with where it lies in them."""
    parts, places, draw = [np.zeros(48_000)], [], np.random.default_rng(0)
    for utterance in Dataset.load(demo / "test").utterances[:14]:
        start = sum(map(len, parts)) / 16_000
        places.append(Annotation(start, start + utterance.clip.duration, utterance.text))
        parts += [utterance.clip.load(), np.zeros(draw.integers(16_000, 40_000))]
    samples = np.concatenate(parts)
    return (samples + draw.normal(0, 0.002, len(samples))).astype(np.float32), places


def whole(path, samples):
    return Clip(write_audio(path, samples), 0, len(samples) / 16_000, (0,))


@pytest.mark.parametrize("gain", [1, 0.03])
def test_each_utterance_becomes_one_segment_however_quiet(joined, tmp_path, gain):
    samples, places = joined
    found = segment(whole(tmp_path / "a.wav", gain * samples))
    assert len(found) == len(places) and all(one.confidence > 0.6 for one in found)
    for one, place in zip(found, places, strict=True):
        assert one.clip.start == pytest.approx(place.start - MARGIN, abs=0.5)
        assert one.clip.end == pytest.approx(place.end + MARGIN, abs=0.6)


def test_blocks_and_rows_do_not_shift_the_detectors_verdicts(joined, tmp_path, monkeypatch):
    clip = whole(tmp_path / "a.wav", joined[0])
    expected = speech_probabilities(clip)
    monkeypatch.setattr("prova.corpus.segmentation.ROW", 170)
    monkeypatch.setattr("prova.corpus.segmentation.ROWS", 3)
    assert ((speech_probabilities(clip) > 0.5) == (expected > 0.5)).mean() > 0.98


@pytest.mark.parametrize("seed", range(20))
def test_spans_are_ordered_apart_short_and_hold_all_sure_speech(seed):
    draw = np.random.default_rng(seed)
    probabilities = np.repeat(draw.random(60) ** draw.uniform(0.2, 3), draw.integers(1, 200, 60))
    covered = np.zeros(len(probabilities), int)
    for start, stop in speech_spans(probabilities):
        covered[start:stop] += 1
        assert 0 < (stop - start) * CHUNK_SECONDS <= LONGEST
    assert covered.max() <= 1 and covered[probabilities > 0.5].all()


def as_video(path, samples):
    with av.open(str(path), "w") as container:
        video, audio = container.add_stream("mpeg4", rate=1), container.add_stream("aac", rate=16_000, layout="mono")
        video.width = video.height = 16
        sound = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
        sound.sample_rate, sound.pts = 16_000, 0
        pictures = [av.VideoFrame(16, 16, "yuv420p") for _ in range(len(samples) // 16_000)]
        packets = [packet for picture in (*pictures, None) for packet in video.encode(picture)]
        container.mux([*packets, *audio.encode(sound), *audio.encode(None)])


def test_a_video_is_decoded_as_well_as_its_utterances_with_times_and_subtitles(prova, exp, joined, tmp_path):
    (samples, places), out = joined, tmp_path / "out"
    (tmp_path / "in").mkdir()
    as_video(tmp_path / "in" / "my talk.mov", samples)
    hum = whole(tmp_path / "in" / "hum.wav", 0.3 * np.sin(2 * np.pi * 50 * np.arange(35 * 16_000) / 16_000))
    assert (
        speech_probabilities(hum).max() < ONSET - 0.1
    )  # so that its text is not left to what a weak model makes of it
    prova("decode", exp / "seed", tmp_path / "in", out)
    texts, model = read_table(out / "text"), library.load(exp / "seed")
    cut = [model.transcribe(tmp_path / "in" / "my talk.mov", place.start, place.end).text for place in places]
    said = " ".join(place.text for place in places)
    assert (
        texts["hum"] == ""
        and library.score(said, texts["my_talk"]).wer.rate < library.score(said, " ".join(cut)).wer.rate + 8
    )

    words, rows = model.transcribe(tmp_path / "in" / "my talk.mov").words, (out / "ctm").read_text().splitlines()
    together = model.transcribe_all([hum.path, tmp_path / "in" / "my talk.mov", hum.path])
    assert [one.words for one in together] == [(), words, ()]
    assert rows == [f"my_talk A {w.start:.3f} {w.end - w.start:.3f} {w.text} {w.confidence:.4f}" for w in words]
    speech, lattices = load_speech(tmp_path / "in"), Lattices(out / "lattices")
    _, (_, phrases) = transcripts(speech, lattices.parts(), model.model.config.calibrator, model.model.config.search)
    assert tuple(word for phrase in phrases for word in phrase) == words  # to the last bit, which a ctm rounds away
    assert all(any(place.start - 0.3 < word.start < place.end + 0.3 for place in places) for word in words)
    stem = out / "subtitles" / "my_talk"
    cues, captions = list(srt.parse(stem.with_suffix(".srt").read_text())), webvtt.read(stem.with_suffix(".vtt"))
    assert " ".join(cue.content for cue in cues).split() == texts["my_talk"].split()
    assert [c.text for c in captions] == [c.content for c in cues] and cues[0].start.total_seconds() > 2.5
    assert all(a.end <= b.start for a, b in pairwise(cues))
    document = pympi.Eaf(stem.with_suffix(".eaf"), suppress_version_warning=True)
    assert [text for _, _, text in document.get_annotation_data_for_tier("words")] == texts["my_talk"].split()

    write(stem.with_suffix(".srt"), "my corrections")
    assert "was edited" in prova("decode", exp / "other", tmp_path / "in", out).err
    prova("decode", exp / "seed", tmp_path / "in", out, "--greedy")
    assert stem.with_suffix(".srt").read_text() == "my corrections\n" and stem.with_suffix(".new1.srt").exists()


def test_markup_in_words_and_ids_stays_text_in_subtitles(tmp_path):
    texts = ["<script>", "-->", "&amp;", "=1+1", "$(x)"] * 8
    words = [TimedWord(text, n / 2, n / 2 + 0.4, 0.5) for n, text in enumerate(texts)]
    write_subtitles(tmp_path / file_stem("../<b>"), tmp_path / "a.wav", {'"<S>': [words]}, tmp_path)
    (vtt,), (eaf,) = tmp_path.glob("*.vtt"), tmp_path.glob("*.eaf")
    assert all("<" not in path.read_text() for path in (vtt, vtt.with_suffix(".srt")))
    assert all(c.end_in_seconds - c.start_in_seconds <= 8 and len(c.lines) <= 2 for c in webvtt.read(vtt))
    assert [
        row[2] for row in pympi.Eaf(eaf, suppress_version_warning=True).get_annotation_data_for_tier('words@"<S>')
    ] == texts


def test_a_field_folder_gives_its_annotations_and_the_rest_of_the_speech(prova, exp, joined, tmp_path):
    (samples, places), folder = joined, tmp_path / "field"
    for name in ("one", "two"):
        write_audio(folder / f"{name}.wav", samples if name == "one" else samples * 0.9)
    write_elan(folder / "one.eaf", folder / "one.wav", [Tier("text", places[:6])], folder)
    write(folder / "more.csv", "file;start;end;text", *(f"one.wav;{p.start};{p.end};{p.text}" for p in places[6:8]))
    write(folder / "people.csv", "name,age", "Ana,30")
    assert "people.csv has no column" in prova("prep", "field", folder, tmp_path / "all", "--language", "mg").err
    utterances = Dataset.load(tmp_path / "all").utterances
    counts = [
        sum((u.recording, u.text is None) == kind for u in utterances)
        for kind in (("one", False), ("one", True), ("two", True))
    ]
    assert counts == [8, 6, 14] and all(0.5 < u.custom["vad"] <= 1 for u in utterances)

    prova("split", tmp_path / "all", tmp_path, "--dev", 0.7, "--test", 0)
    for name in ("dev", "pool"):
        prova("teach", exp / "seed", tmp_path / name, tmp_path / f"{name}-lattices")
    prova("calibrate", tmp_path / "dev", tmp_path / "dev-lattices", tmp_path / "calibrate")
    prova("route", tmp_path / "calibrate", tmp_path / "pool", tmp_path / "pool-lattices", tmp_path / "route")
    routed = [u for cuts in tmp_path.glob("route/*/cuts.jsonl.gz") for u in Dataset.load(cuts.parent).utterances]
    assert all(u.custom["route"]["features"]["vad_confidence"] == u.custom["vad"] for u in routed) and len(routed) == 20
    assert not Calibration.load(exp / "calibrate").judge.vad


def test_the_python_interface_scores_and_refuses_clearly(exp, tmp_path):
    assert library.score(["A b.", "c"], ["a b", "d"], language="en").wer.rate == pytest.approx(100 / 3)
    assert library.score({"x": "a"}, {"x": "a b"}).wer.insertions == 1
    for wrong in (
        lambda: library.score(["a"], ["a", "b"]),
        lambda: library.load(exp / "seed").transcribe(tmp_path / "no.wav"),
        lambda: library.load(exp / "seed").transcribe_all("one.wav"),
    ):
        with pytest.raises(library.InputError):
            wrong()
    script = "import prova, sys; prova.score('a', 'b'); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
