"""Audio lies where a player puts it, whatever has happened to the file."""

from fractions import Fraction

import av
import numpy as np
import pytest
from support import chirp, write_audio

from prova.corpus.audio import Clip, probe
from prova.errors import InputError

RATE = 48_000


def tone(hertz, seconds, rate=RATE):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def pitches(path, *times):
    """The frequency of the 0.2 s after each time, or 0 for silence. A clip of its own and the whole file must agree."""
    info = probe(path)
    channels = tuple(range(info.channels))
    whole = Clip(path, 0, info.samples / info.sample_rate, channels).load()

    def pitch(samples):
        return 5 * int(np.abs(np.fft.rfft(samples)).argmax()) if samples.std() > 0.02 else 0

    found = [pitch(Clip(path, time, 0.2, channels).load()) for time in times]
    assert found == [pitch(whole[round(time * 16_000) :][:3200]) for time in times]
    return found


def seconds(path):
    return (info := probe(path)).samples / info.sample_rate


def film(path, codec, stretches, length):
    """A video whose sound is each (start, samples) of `stretches`."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("mpeg2video", rate=25, width=32, height=32)
        audio = container.add_stream(codec, rate=RATE, layout="mono")
        packets = []
        for number in range(25 * length):
            picture = av.VideoFrame.from_ndarray(np.zeros((48, 32), np.uint8), format="yuv420p")
            picture.pts = number
            packets += video.encode(picture)
        size = {"aac": 1024, "mp2": 1152}[codec]
        for start, samples in stretches:
            for first in range(0, len(samples) - size + 1, size):
                frame = av.AudioFrame.from_ndarray(samples[None, first : first + size], format="fltp", layout="mono")
                frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), round(start * RATE) + first
                packets += audio.encode(frame)
        packets += [*video.encode(None), *audio.encode(None)]
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


FILMS = [("v.mp4", "aac"), ("v.mkv", "aac"), ("v.mts", "mp2")]


@pytest.mark.parametrize(("name", "codec"), FILMS)
def test_a_gap_in_the_timestamps_is_silence(tmp_path, name, codec):
    path = film(tmp_path / name, codec, [(0, tone(400, 2)), (5, tone(800, 2))], 7)
    assert seconds(path) == pytest.approx(7, abs=0.1) and "1 gaps" in probe(path).notice
    assert pitches(path, 0.2, 1.6, 2.3, 4.6, 5.2, 6.6) == [400, 400, 0, 0, 800, 800]


@pytest.mark.parametrize(("name", "codec"), FILMS)
def test_sound_that_starts_after_the_picture_starts_late(tmp_path, name, codec):
    path = film(tmp_path / name, codec, [(2, np.concatenate([tone(400, 2), tone(800, 2)]))], 6)
    assert seconds(path) == pytest.approx(6, abs=0.1)
    assert pitches(path, 0.2, 1.6, 2.2, 3.6, 4.2, 5.6) == [0, 0, 400, 400, 800, 800]


@pytest.mark.parametrize(
    ("suffix", "rates", "channels"),
    [
        (".mp3", (44_100, 22_050), (1, 1)),
        (".mp3", (16_000, 48_000), (1, 2)),
        (".mp3", (RATE, RATE), (2, 1)),
        (".opus", (RATE, RATE), (1, 1)),
    ],
)
def test_files_joined_end_to_end_play_one_after_the_other(tmp_path, suffix, rates, channels):
    parts = [
        write_audio(tmp_path / f"{hertz}{suffix}", np.stack([tone(hertz, 3, rate)] * count), rate)
        for hertz, rate, count in zip((400, 800), rates, channels, strict=True)
    ]
    (path := tmp_path / f"joined{suffix}").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert seconds(path) == pytest.approx(6, abs=0.25)
    assert pitches(path, 0.3, 2.5, 3.5, 5.6) == [400, 400, 800, 800]


def test_joined_camcorder_files_whose_clock_starts_again(tmp_path):
    parts = [film(tmp_path / f"{hertz}.mts", "mp2", [(0, tone(hertz, 3))], 3) for hertz in (400, 800)]
    (path := tmp_path / "joined.mts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert pitches(path, 0.3, 2.5, 3.5, 5.6) == [400, 400, 800, 800]


def damaged(path, hit):
    """Overwrite the packets whose numbers `hit` picks."""
    with av.open(str(path)) as container:
        places = [(packet.pos, packet.size) for packet in container.demux(audio=0) if packet.size]
    contents = bytearray(path.read_bytes())
    for position, size in places[hit]:
        contents[position : position + size] = b"\xff" * size
    path.write_bytes(contents)
    return path


def test_damaged_packets_keep_their_time_and_are_counted(tmp_path):
    path = write_audio(tmp_path / "a.m4a", np.concatenate([tone(400, 3), tone(800, 2)]), RATE)
    length = seconds(path)
    assert probe(path).notice is None
    assert "40 of its" in probe(damaged(path, slice(50, 90))).notice and seconds(path) == pytest.approx(length)
    assert pitches(path, 0.5, 1.4, 2.7, 3.1) == [400, 0, 400, 800]
    with pytest.raises(InputError, match=r"most of .*a\.m4a is damaged"):
        probe(damaged(path, slice(20, None)))


@pytest.mark.parametrize("gain", [1.0, 0.6])
def test_channels_of_opposite_phase_do_not_cancel(tmp_path, gain):
    path = write_audio(tmp_path / "a.wav", np.stack([gain * chirp(1), -chirp(1)]))
    assert Clip(path, 0, 1, (0, 1)).load() == pytest.approx(chirp(1) * (1 + gain) / 2, abs=1e-3)
    assert Clip(path, 0, 1, (1,)).load() == pytest.approx(-chirp(1), abs=1e-3)


def test_a_clip_past_the_end_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"ends before 5\.00 s"):
        Clip(write_audio(tmp_path / "a.flac", chirp(3)), 4, 1, (0,)).load()
