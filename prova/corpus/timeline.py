"""Where each decoded frame of a recording lies on the clock that a player shows."""

import mmap
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import av
from av.stream import Disposition

from prova.io.steps import modified

JITTER = 0.1  # seconds by which a timestamp may differ from the count of samples before it is believed
LONGEST_JITTER = 0.25  # the same for long frames, whose timestamps are rougher
RESTART, LONGEST_GAP = 1.0, 3600.0  # a clock that goes back or forward by more has started again, as in joined files
OGG_FIRST_PAGE = b"OggS\x00\x02"

Placed = tuple[float | None, "av.AudioFrame"]


class Timeline:
    """The first audio stream of an open file. Time 0 is the start of the picture, or else of the sound."""

    def __init__(self, container: "av.container.InputContainer"):
        self.container, self.stream = container, container.streams.audio[0]
        self.tick = float(self.stream.time_base or 1 / self.stream.rate)
        sound = (self.stream.start_time or 0) * self.tick
        pictures = [
            float(video.start_time * video.time_base)
            for video in container.streams.video
            if video.start_time is not None and video.time_base and Disposition.attached_pic not in video.disposition
        ]
        late = sound - min(pictures, default=sound)
        self.late = late if JITTER < late < LONGEST_GAP else 0.0
        self.origin = sound - self.late
        self.end = 0.0  # of the last frame given
        self.packets = self.damaged = 0
        self.gaps: list[float] = []  # when each begins
        self.cut_short = False

    def frames(self, seek_to: float | None = None) -> Iterator[Placed]:
        """Each frame, with its time if it begins a run, or None if it follows on from the last in the same format.

        After a seek that lands on a frame of unknown time, there are none.
        """
        if seek_to is not None:
            self.container.seek(int((self.origin + seek_to) / self.tick), stream=self.stream)
        origin, form, damaged = self.origin, None, 0
        begun, samples, self.end = self.late, 0, self.late
        for frame in self._decoded():
            rate, at = frame.sample_rate, None
            stamp = None if frame.pts is None else frame.pts * self.tick - origin
            drift = 0.0 if stamp is None else stamp - self.end
            after_damage, damaged = self.damaged > damaged, self.damaged
            if form is None and seek_to is not None:
                if (at := stamp) is None:
                    return
            elif (form is None and not after_damage) or not -RESTART < drift < LONGEST_GAP:
                origin += drift
            elif after_damage or abs(drift) > max(JITTER, min(2 * frame.samples / rate, LONGEST_JITTER)):
                at = stamp
                self.gaps += [self.end] if drift > JITTER else []
            if form != (form := (rate, frame.layout.name, frame.format.name)) and at is None:
                at = self.end
            if at is not None:
                begun, samples = at, 0
            samples += frame.samples
            self.end = begun + samples / rate
            yield at, frame

    def _decoded(self) -> Iterator["av.AudioFrame"]:
        try:
            for packet in self.container.demux(self.stream):
                self.packets += bool(packet.size)
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    self.damaged += 1
        except av.InvalidDataError:
            self.cut_short = True

    def can_seek(self, path: Path) -> bool:
        """Whether seeking is safe. In files that were joined end to end, one timestamp may name several places."""
        kind = self.container.format.name
        if kind not in ("ogg", "mpegts", "mpeg"):
            return True
        return not _is_joined(path, kind, modified(path))


@lru_cache(maxsize=10_000)
def _is_joined(path: Path, kind: str, version: object) -> bool:
    if kind == "ogg":  # the first pages of all its streams come before any other page, unless it is a chain
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
            return contents.find(OGG_FIRST_PAGE, max(0, contents.find(b"OggS\x00\x00"))) >= 0
    with av.open(str(path.absolute()), format=kind) as container:
        packets = container.demux(container.streams.audio[0])
        times = (float(packet.pts * packet.time_base) for packet in packets if packet.pts is not None)
        return not all(-RESTART < after - before < LONGEST_GAP for before, after in pairwise(times))
