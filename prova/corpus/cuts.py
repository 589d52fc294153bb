"""From checked items to Lhotse cuts: fetching and decoding the audio, and cutting long recordings into speech."""

import math
import os
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from prova.corpus.audio import AudioInfo, Clip, probe
from prova.corpus.importers import Audio, Item
from prova.corpus.importers.packed import Packed, unpack
from prova.corpus.segmentation import WHOLE_SECONDS, Segment, segment, speech_probabilities
from prova.errors import InputError
from prova.jobs.progress import say, track
from prova.jobs.steps import digest
from prova.text.profile import Profile

OVERRUN = 0.5  # seconds by which a segment may pass its recording's end, and be trimmed
SHARED = 0.3  # seconds that a found segment may share with transcribed speech, which its margins can reach into


@dataclass(frozen=True)
class Recorded:
    path: Path  # where it will be
    staged: Path  # where it is now
    info: AudioInfo

    @property
    def seconds(self) -> float:
        return self.info.samples / self.info.sample_rate


def make_cuts(
    items: Sequence[Item], profile: Profile, stage: Path, out: Path, segmenting: bool = False
) -> list[tuple[str, dict[str, Any]]]:
    """Each cut, with its split. Audio that is not a plain file is written under `stage`, on its way to `out`."""
    audio = _recordings(items, stage, out)
    timed = [_timed(item, audio[item.audio]) for item in items]
    if trimmed := sum((item.end or 0) > audio[item.audio].seconds + 1e-6 for item in items):
        say(f"trimmed {trimmed} segments that ended after their recordings")
    if segmenting:
        timed = list(_segmented(timed, audio))
    return [(item.split, _cut(item, audio[item.audio], profile)) for item in timed]


def _kept_as(audio: str | Packed) -> Path:
    if isinstance(audio, str):
        return Path("audio") / f"{digest(audio)}.wav"
    return Path("audio") / digest(str(audio.container)) / f"{Path(audio.member).stem}{audio.suffix}"


def _recordings(items: Sequence[Item], stage: Path, out: Path) -> dict[Audio, Recorded]:
    firsts = {item.audio: item for item in reversed(items)}
    containers: dict[Path, dict[Packed, Path]] = defaultdict(dict)
    for audio in firsts:
        if isinstance(audio, Packed):
            containers[audio.container][audio] = stage / _kept_as(audio)
    for container, targets in track(containers.items(), len(containers), "unpacking audio"):
        unpack(container, targets)
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        probed = pool.map(lambda item: _record(item, stage, out), reversed(firsts.values()))
        return dict(zip(reversed(firsts), list(track(probed, len(firsts), "checking audio")), strict=True))


def _record(item: Item, stage: Path, out: Path) -> Recorded:
    try:
        if isinstance(item.audio, Path):
            return Recorded(item.audio, item.audio, probe(item.audio))
        name = _kept_as(item.audio)
        if isinstance(item.audio, str):
            _run(item.audio, stage / name)
        return Recorded(out.absolute() / name, stage / name, probe(stage / name))
    except InputError as error:
        raise InputError(str(error) if item.where in str(error) else f"{item.where}: {error}") from None


def _run(pipe: str, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    with target.open("wb") as file:
        command = ["bash", "-o", "pipefail", "-c", pipe]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=file, stderr=subprocess.PIPE, check=False)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"its command failed with status {done.returncode} ({said}); correct the command")


def _timed(item: Item, audio: Recorded) -> Item:
    """The item with its end and channels filled in, once they are known to fit its recording."""
    end, channels = audio.seconds if item.end is None else item.end, item.channels or tuple(range(audio.info.channels))
    if item.start >= audio.seconds or end > audio.seconds + OVERRUN:
        raise InputError(
            f"{item.where}: runs from {item.start:g} to {end:g} s, but {audio.path} lasts {audio.seconds:.2f} s; "
            "correct the times"
        )
    if max(channels) >= audio.info.channels:
        raise InputError(f"{item.where}: {audio.path} has no channel {max(channels)}; correct the channel")
    return replace(item, end=min(end, audio.seconds), channels=channels)


def _segmented(items: Sequence[Item], audio: dict[Audio, Recorded]) -> Iterator[Item]:
    """Untranscribed items become their speech, less what other items cover. All get the detector's confidence."""
    clips = [Clip(audio[i.audio].staged, i.start, (i.end or 0) - i.start, i.channels or ()) for i in items]
    marked = defaultdict(list)
    for item, clip in zip(items, clips, strict=True):
        if item.text is not None or clip.duration < audio[item.audio].seconds - 1e-6:
            marked[item.audio, item.split].append(clip)
    for item, clip in track(zip(items, clips, strict=True), len(items), "finding speech"):
        others = [other for other in marked[item.audio, item.split] if other is not clip and item.text is None]
        others = others if clip.duration >= audio[item.audio].seconds - 1e-6 else []
        if clip.duration <= WHOLE_SECONDS and others:
            continue
        found = segment(clip) if item.text is None else [Segment(clip, float(speech_probabilities(clip).mean()))]
        if not found:
            say(f"{item.where}: no speech was found")
        for piece in found:
            if all(piece.clip.overlap(other) <= min(SHARED, other.duration / 2) for other in others):
                key = item.id if piece.clip == clip else f"{item.id}-s{round(1000 * piece.clip.start):08d}"
                custom = item.custom | {"vad": round(piece.confidence, 4)}
                yield replace(item, id=key, start=piece.clip.start, end=piece.clip.end, custom=custom)


def _cut(item: Item, audio: Recorded, profile: Profile) -> dict[str, Any]:
    from lhotse import AudioSource, MonoCut, MultiCut, Recording, SupervisionSegment

    duration, channels = math.floor(((item.end or 0) - item.start) * 1e7 + 0.01) / 1e7, list(item.channels or ())
    channel = channels if len(channels) > 1 else channels[0]
    text, speaker = None if item.text is None else profile.normalise(item.text), item.speaker or item.id
    supervision = SupervisionSegment(
        item.id, item.recording, 0.0, duration, channel, text, profile.code, speaker, custom=item.custom or None
    )
    source = AudioSource("file", list(range(audio.info.channels)), str(audio.path))
    recording = Recording(item.recording, [source], audio.info.sample_rate, audio.info.samples, audio.seconds)
    kind = MultiCut if len(channels) > 1 else MonoCut
    return kind(item.id, item.start, duration, channel, [supervision], recording=recording).to_dict()
