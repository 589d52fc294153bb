"""Reading the sound of audio and video files of any usual format as 16 kHz mono, through FFmpeg's decoders."""

import math
import wave
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain
from pathlib import Path

import av
import numpy as np

from prova.corpus.timeline import Placed, Timeline
from prova.errors import InputError
from prova.io.stamps import file_digest
from prova.io.steps import modified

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
MOST_DAMAGED = 0.5  # the share of a file's packets
OPPOSITE_PHASE = -0.7  # a correlation between channels below which one is taken to be wired backwards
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
    notice: str | None = field(default=None, compare=False)  # names any gap or damage, for the user

    @property
    def seconds(self) -> float:
        return self.samples / self.sample_rate


@dataclass(frozen=True, slots=True)
class Clip:
    """A stretch of a file. `channels` are averaged."""

    path: Path
    start: float
    duration: float
    channels: tuple[int, ...]

    def load(self) -> np.ndarray:
        """The samples, as float32 [duration * 16000]."""
        samples = self._read(seeks=True) if self.start > 2 * PRE_ROLL else None
        samples = self._read(seeks=False) if samples is None else samples
        if samples is None:
            raise AudioError(f"{self.path} ends before {self.end:.2f} s; run prova prep again")
        return _mixed(samples)

    def _read(self, seeks: bool) -> np.ndarray | None:
        """As [samples, channels], with silence in any gap. None if the file ends first, or a seek misses."""
        count, place = round(self.duration * SAMPLE_RATE), 0
        samples, reached = np.zeros((count, len(self.channels)), np.float32), None
        with _opened(self.path) as container:
            timeline = Timeline(container)
            seeks = seeks and self.start - timeline.late > 2 * PRE_ROLL and timeline.can_seek(self.path)
            for at, block in _resampled(timeline.frames(self.start - PRE_ROLL if seeks else None)):
                if at is not None:
                    place = -round((self.start - at) * SAMPLE_RATE)
                    if seeks and reached is None and place > 0:
                        return None
                reached = place + block.samples
                if reached > 0 and place < count:
                    channels = block.to_ndarray().reshape(block.samples, -1)[max(0, -place) : count - place]
                    samples[max(0, place) : reached] = channels.take(self.channels, axis=1, mode="clip")
                if (place := reached) >= count:
                    break
        return None if reached is None or count - reached > 0.1 * SAMPLE_RATE else samples

    def pieces(self, longest: float) -> tuple["Clip", ...]:
        """Clips of at most `longest` seconds that cover this one, cut at the quietest 0.2 s on offer."""
        return (self,) if self.duration <= longest else _split_at_pauses(self, longest, self.fingerprint())

    @property
    def end(self) -> float:
        return self.start + self.duration

    def overlap(self, other: "Clip") -> float:
        """The seconds that both cover; negative if there is a gap between them."""
        return min(self.end, other.end) - max(self.start, other.start)

    def shares_audio(self, other: "Clip") -> bool:
        """Whether two clips of one recording overlap by more than an instant, in a channel that both have."""
        return self.overlap(other) > 0.05 and not {*self.channels}.isdisjoint(other.channels)

    def file_digest(self) -> str:
        return audio_digest(self.path)

    def fingerprint_if_there(self) -> str | None:
        return self.fingerprint() if self.path.is_file() else None

    def fingerprint(self) -> str:
        """Identifies the samples, wherever the file is moved."""
        first, count = round(self.start * SAMPLE_RATE), round(self.duration * SAMPLE_RATE)
        return f"{audio_digest(self.path)}-{first}-{count}-{'+'.join(map(str, self.channels))}"


def _resampled(frames: Iterable[Placed]) -> Iterator[Placed]:
    """The frames at 16 kHz. Each run has a resampler of its own."""
    resampler: av.AudioResampler | None = None
    begins: float | None = None
    for at, frame in chain(frames, [(0.0, None)]):
        if at is not None:
            for block in resampler.resample(None) if resampler else ():
                yield begins, block
                begins = None
            resampler, begins = av.AudioResampler(format="flt", rate=SAMPLE_RATE), at
        for block in resampler.resample(frame) if resampler and frame else ():
            yield begins, block
            begins = None


def _mixed(samples: np.ndarray) -> np.ndarray:
    """The mean of [samples, channels]. A channel that is another upside down is turned over, or they would cancel."""
    if samples.shape[1] == 1:
        return samples[:, 0]
    if len(some := samples[::7]) > 1:
        covariance = np.cov(some.T)
        spread = np.sqrt(covariance.diagonal())
        opposed = covariance[spread.argmax()] < OPPOSITE_PHASE * spread * spread.max()
        samples[:, opposed != opposed[0]] *= -1
    return np.asfortranarray(samples).mean(axis=1)


def probe(path: Path) -> AudioInfo:
    """Decode the whole file: headers misstate lengths, and damage is best found before training.

    Where the rate or the channels change on the way, it gives the highest of each.
    """
    with _opened(path) as container:
        timeline = Timeline(container)
        forms = {(frame.sample_rate, frame.layout.nb_channels) for at, frame in timeline.frames() if at is not None}
    if timeline.damaged > MOST_DAMAGED * timeline.packets:
        raise AudioError(f"most of {path} is damaged, or in an unknown codec; replace the file or leave it out")
    if not forms:
        raise AudioError(f"{path} holds no audio samples; replace the file or leave it out")
    rate, channels = map(max, zip(*forms, strict=True))
    faults = [
        timeline.late and f"its sound starts {timeline.late:.2f} s after its picture",
        timeline.gaps and f"its sound has {len(timeline.gaps)} gaps (first: at {timeline.gaps[0]:.2f} s)",
        timeline.damaged and f"{timeline.damaged} of its {timeline.packets} packets are damaged",
    ]
    notes = [", and ".join(map(str, filter(None, faults))) + "; what is missing counts as silence"] * any(faults)
    notes += [f"it cannot be read past {timeline.end:.2f} s; if it is longer, replace it"] * timeline.cut_short
    return AudioInfo(rate, round(timeline.end * rate), channels, f"{path}: {'; '.join(notes)}" if notes else None)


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


def cut_duration(start: float, end: float) -> float:
    """Return the seconds between two times as a cut stores them, rounded down so that it fits its recording."""
    return math.floor((end - start) * 1e7 + 0.01) / 1e7


def is_silent(samples: np.ndarray) -> bool:
    """Whether it is digital silence or quiet, steady noise: speech rises and falls by far more than 6 dB."""
    if len(samples) < HOP or float(np.ptp(samples)) < 2 * SILENCE_PEAK:
        return True
    power = _frame_power(samples)
    return bool(power.max() < min(QUIET_POWER, 4 * np.median(power)))


def _frame_power(samples: np.ndarray) -> np.ndarray:
    return samples[: len(samples) // HOP * HOP].reshape(-1, HOP).var(axis=1)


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


def audio_digest(path: Path) -> str:
    """Identify a recording by its contents, which are read again only if the file has changed."""
    _require_file(path)
    return _content_digest(path, modified(path))


@lru_cache(maxsize=100_000)
def _content_digest(path: Path, version: object) -> str:
    return file_digest(path)
