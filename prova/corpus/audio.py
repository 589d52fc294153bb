"""Reading the sound of audio and video files of any usual format as 16 kHz mono, through FFmpeg's decoders."""

import hashlib
import wave
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from pathlib import Path

import av
import numpy as np

from prova.errors import InputError

SAMPLE_RATE = 16_000
AUDIO_SUFFIXES = {
    *(".wav", ".flac", ".aif", ".aiff", ".au", ".caf", ".sph"),
    *(".mp3", ".ogg", ".oga", ".opus", ".m4a", ".mp4", ".aac", ".wma", ".amr", ".webm", ".mka", ".3gp"),
    *(".wave", ".bwf", ".w64", ".rf64", ".aifc", ".snd", ".nist", ".voc", ".wv", ".ape", ".tta", ".shn"),
    *(".mp2", ".mpga", ".m4b", ".m4r", ".3ga", ".3gpp", ".3g2", ".awb", ".spx", ".weba", ".ac3", ".dss", ".oma", ".ra"),
}
VIDEO_SUFFIXES = {
    *(".mov", ".mkv", ".avi", ".mpg", ".mpeg", ".m4v", ".mts", ".wmv"),
    *(".ogv", ".m2ts", ".ts", ".vob", ".flv", ".f4v", ".asf", ".mxf", ".dv", ".qt", ".rm"),
}
MOST_SKIPPED = 0.01  # the share of a pool's untranscribed audio that may be damaged
SILENCE_PEAK = 3e-4  # -70 dBFS: ten steps of 16-bit audio
QUIET_POWER = 1e-3  # -30 dBFS
HOP = SAMPLE_RATE // 50
PRE_ROLL = 0.5  # seconds decoded before a segment, so that codec and resampler have settled


class AudioError(InputError):
    """A recording is missing or damaged."""


@dataclass(frozen=True)
class AudioInfo:
    sample_rate: int
    samples: int
    channels: int


@dataclass(frozen=True, slots=True)
class Clip:
    """A stretch of a file. `channels` are averaged."""

    path: Path
    start: float
    duration: float
    channels: tuple[int, ...]

    def load(self) -> np.ndarray:
        """The samples, as float32 [duration * 16000]."""
        count = round(self.duration * SAMPLE_RATE)
        blocks: list[np.ndarray] = []
        with _opened(self.path) as container:
            stream = container.streams.audio[0]
            tick = float(stream.time_base or 1 / stream.rate)
            origin = (stream.start_time or 0) * tick
            seeks = self.start > 2 * PRE_ROLL
            if seeks:
                container.seek(int((origin + self.start - PRE_ROLL) / tick), stream=stream)
            frames = container.decode(stream)
            first = next(frames, None)
            if first is None:
                raise AudioError(f"{self.path} has no audio at {self.start:.2f} s; run prova prep again")
            position = (first.pts or 0) * tick - origin if seeks else 0.0
            skip = max(0, round((self.start - position) * SAMPLE_RATE))
            resampler = av.AudioResampler(format="flt", rate=SAMPLE_RATE)
            missing = skip + count
            for block in chain.from_iterable(map(resampler.resample, chain([first], frames, [None]))):
                blocks.append(block.to_ndarray().reshape(block.samples, -1)[:, self.channels].mean(axis=1))
                missing -= block.samples
                if missing <= 0:
                    break
        if missing > 0.1 * SAMPLE_RATE:
            raise AudioError(f"{self.path} ends before {self.start + self.duration:.2f} s; run prova prep again")
        return np.concatenate([*blocks, np.zeros(max(0, missing), np.float32)])[skip : skip + count]

    def pieces(self, longest: float) -> tuple["Clip", ...]:
        """Clips of at most `longest` seconds that cover this one, cut at the quietest 0.2 s on offer."""
        return (self,) if self.duration <= longest else _split_at_pauses(self, longest, self.fingerprint())

    @property
    def end(self) -> float:
        return self.start + self.duration

    def overlap(self, other: "Clip") -> float:
        """The seconds that both cover; negative if there is a gap between them."""
        return min(self.end, other.end) - max(self.start, other.start)

    def file_digest(self) -> str:
        return _digest(self.path)

    def fingerprint_if_there(self) -> str | None:
        return self.fingerprint() if self.path.is_file() else None

    def fingerprint(self) -> str:
        """Identifies the samples, wherever the file is moved."""
        first, count = round(self.start * SAMPLE_RATE), round(self.duration * SAMPLE_RATE)
        return f"{_digest(self.path)}-{first}-{count}-{'+'.join(map(str, self.channels))}"


def probe(path: Path) -> AudioInfo:
    """Decode the whole file: headers misstate lengths, and damage is best found before training."""
    rate = channels = samples = 0
    with _opened(path) as container:
        for frame in container.decode(audio=0):
            rate, channels = frame.sample_rate, frame.layout.nb_channels
            samples += frame.samples
    if not samples:
        raise AudioError(f"{path} holds no audio samples; replace the file or leave it out")
    return AudioInfo(rate, samples, channels)


def write_wav(path: Path, clips: Sequence[Clip], gap: float = 0.0) -> list[tuple[float, float]]:
    """The clips one after another, `gap` seconds apart, as 16-bit mono. Returns where each starts and ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    times = []
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for number, clip in enumerate(clips):
            file.writeframesraw(bytes(2 * round(gap * SAMPLE_RATE) if number else 0))
            start = file.tell()
            for piece in clip.pieces(600):
                file.writeframesraw((piece.load() * 32768).round().clip(-32768, 32767).astype(np.int16).tobytes())
            times.append((start / SAMPLE_RATE, file.tell() / SAMPLE_RATE))
    return times


def is_silent(samples: np.ndarray) -> bool:
    """True of digital silence and of quiet, steady noise: speech rises and falls by far more than 6 dB."""
    if len(samples) < HOP or float(np.ptp(samples)) < 2 * SILENCE_PEAK:
        return True
    power = _frame_power(samples)
    return bool(power.max() < min(QUIET_POWER, 4 * np.median(power)))


def _frame_power(samples: np.ndarray) -> np.ndarray:
    power: np.ndarray = samples[: len(samples) // HOP * HOP].reshape(-1, HOP).var(axis=1)
    return power


@lru_cache(maxsize=10_000)
def _split_at_pauses(clip: Clip, longest: float, fingerprint: str) -> tuple[Clip, ...]:
    pieces = []
    while clip.duration > longest:
        # The cut falls in the window's second half, and leaves at least a second.
        window = replace(clip, start=clip.start + longest / 2, duration=min(longest, clip.duration - 1) - longest / 2)
        quietest = int(np.convolve(_frame_power(window.load()), np.ones(10), "valid").argmin()) + 5
        length = longest / 2 + quietest * HOP / SAMPLE_RATE
        pieces.append(replace(clip, duration=length))
        clip = replace(clip, start=clip.start + length, duration=clip.duration - length)
    return (*pieces, clip)


@contextmanager
def _opened(path: Path) -> Iterator["av.container.InputContainer"]:
    _require_file(path)
    try:
        # A playlist posing as audio must not make FFmpeg open a URL.
        with av.open(str(path.absolute()), "r", options={"protocol_whitelist": "file"}) as container:
            if not container.streams.audio:
                raise AudioError(f"{path} has no audio stream; replace the file or leave it out")
            yield container
    except av.FFmpegError as error:
        raise AudioError(f"cannot read {path} as audio ({error.strerror}); replace the file or leave it out") from None


def _require_file(path: Path) -> None:
    if not path.is_file():
        raise AudioError(
            f"audio file {path} does not exist; if it has moved, find it with prova relink, "
            "or else correct the path and run prova prep again"
        )


def _digest(path: Path) -> str:
    _require_file(path)
    status = path.stat()
    return _content_digest(path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=100_000)
def _content_digest(path: Path, size: int, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]
