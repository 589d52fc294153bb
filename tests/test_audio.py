import numpy as np
import pytest
from support import chirp, write_audio

from prova.corpus.audio import Clip, is_silent, probe
from prova.errors import InputError


@pytest.mark.parametrize(
    ("name", "rate"),
    [("a.wav", 8000), ("a.wav", 44_100), ("a.flac", 16_000), ("a.mp3", 48_000), ("a.opus", 48_000), ("a.m4a", 32_000)],
)
@pytest.mark.parametrize("start", [0.0, 0.6, 3.25])
def test_any_format_gives_the_same_stretch_at_16_khz(tmp_path, name, rate, start):
    path = write_audio(tmp_path / name, np.stack([chirp(5, rate)] * 2), rate)
    info = probe(path)
    assert (info.channels, info.samples / info.sample_rate) == (2, pytest.approx(5, abs=0.05))
    expected = chirp(5)[round(start * 16_000) :][:16_000]
    assert np.corrcoef(Clip(path, start, 1.0, (0, 1)).load(), expected)[0, 1] > 0.97


def test_channels_are_chosen_or_averaged(tmp_path):
    path = write_audio(tmp_path / "a.wav", np.stack([chirp(1), 0 * chirp(1)]))
    assert Clip(path, 0, 1, (0,)).load() == pytest.approx(chirp(1), abs=1e-3)
    assert Clip(path, 0, 1, (0, 1)).load() == pytest.approx(chirp(1) / 2, abs=1e-3)


def test_an_opus_clip_under_a_second_is_read(tmp_path):
    path = write_audio(tmp_path / "a.opus", chirp(0.4))
    assert np.corrcoef(Clip(path, 0, 0.4, (0,)).load(), chirp(0.4))[0, 1] > 0.9


def test_a_recorders_tags_need_not_be_utf_8(tmp_path):
    plain, title = write_audio(tmp_path / "a.wav", chirp(1)).read_bytes(), "été\0".encode("latin-1")
    body = plain[8:12] + b"LIST\x10\0\0\0INFOINAM\x04\0\0\0" + title + plain[12:]
    (tmp_path / "b.wav").write_bytes(b"RIFF" + len(body).to_bytes(4, "little") + body)
    assert probe(tmp_path / "b.wav") == probe(tmp_path / "a.wav")


@pytest.mark.parametrize("contents", [b"", b"not audio at all" * 50, b"RIFF\x24\0\0\0WAVEfmt "])
def test_a_corrupt_file_is_named(tmp_path, contents):
    (tmp_path / "bad.wav").write_bytes(contents)
    with pytest.raises(InputError, match=r"bad\.wav"):
        probe(tmp_path / "bad.wav")


def test_long_audio_is_cut_in_its_pauses(tmp_path):
    samples = np.tile(np.concatenate([chirp(6.5), np.zeros(8000)]), 10)
    pieces = Clip(write_audio(tmp_path / "a.wav", samples), 0, 70, (0,)).pieces(30)
    assert sum(piece.duration for piece in pieces) == pytest.approx(70)
    assert all(piece.duration <= 30 for piece in pieces)
    assert all(piece.start % 7 > 6.5 for piece in pieces[1:])


def test_hiss_is_silence_and_faint_speech_is_not():
    hiss = np.random.default_rng(0).normal(0, 0.003, 48_000).astype(np.float32)
    assert is_silent(np.zeros(16_000, np.float32)) and is_silent(hiss)
    hiss[8000:16_000] += chirp(0.5) / 20
    assert not is_silent(hiss)
