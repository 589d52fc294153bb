"""From checked items to Lhotse cuts: fetching and decoding the audio, and cutting long recordings into speech."""

import os
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from prova.corpus.audio import MOST_SKIPPED, AudioInfo, Clip, cut_duration, probe
from prova.corpus.segmentation import WHOLE_SECONDS, Segment, segment, speech_probabilities
from prova.errors import InputError
from prova.io.progress import say, track
from prova.io.skipped import report_skipped
from prova.io.steps import digest
from prova.prep.importers import OVERRUN, Audio, Item
from prova.prep.importers.packed import Packed, unpack
from prova.prep.split_lists import POOL
from prova.text.profile import Profile

UNPACKED = "audio"  # the folder of a data directory for audio that came in no file of its own
AT_ONCE = 256  # recordings that wait to be checked
UNREMARKED = 3.0  # seconds of a short recording that may lie outside its annotations without a notice
SHARED = 0.3  # seconds that a found segment may share with transcribed speech, which its margins can reach into


@dataclass(frozen=True, slots=True)
class Recorded:
    path: Path  # where it will be
    staged: Path  # where it is now
    info: AudioInfo


def make_cuts(
    items: Sequence[Item],
    profile: Profile,
    stage: Path,
    out: Path,
    segmenting: bool = False,
    damaged: dict[Audio, str] | None = None,
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each cut with its split, in order of id. Audio that is not a plain file is written under `stage`, for `out`.

    If there is `damaged`, a few unreadable recordings of a pool are noted there and left out.
    """
    audio = _recordings(items, stage, out, damaged)
    items = [item for item in items if item.audio in audio]
    if trimmed := sum((item.end or 0) > audio[item.audio].info.seconds + 1e-6 for item in items):
        say(f"trimmed {trimmed} segments that ended after their recordings")
    if segmenting:
        items = list(_segmented(items, audio))
    for item in sorted(items, key=lambda item: item.id):
        yield item.split, _cut(item, audio[item.audio], profile)


def _kept_as(audio: str | Packed) -> Path:
    if isinstance(audio, str):
        return Path(UNPACKED) / f"{digest(audio)}.wav"
    return Path(UNPACKED) / digest(str(audio.container)) / f"{Path(audio.member).stem}{audio.suffix}"


def _recordings(
    items: Sequence[Item], stage: Path, out: Path, damaged: dict[Audio, str] | None
) -> dict[Audio, Recorded]:
    firsts = {item.audio: item for item in reversed(items)}
    containers: dict[Path, dict[Packed, Path]] = defaultdict(dict)
    for audio in firsts:
        if isinstance(audio, Packed):
            containers[audio.container][audio] = stage / _kept_as(audio)
    for container, targets in track(containers.items(), len(containers), "unpacking audio"):
        unpack(container, targets)
    needed = {item.audio for item in items if damaged is None or item.text is not None or item.split not in ("", POOL)}
    room, found, listed = int(MOST_SKIPPED * (len(firsts) - len(needed))), {}, list(reversed(firsts.values()))
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        groups = (listed[start : start + AT_ONCE] for start in range(0, len(listed), AT_ONCE))
        probed = (result for group in groups for result in pool.map(lambda item: _record(item, stage, out), group))
        for item, result in zip(listed, track(probed, len(listed), "checking audio"), strict=True):
            if isinstance(result, Recorded):
                found[item.audio] = result
                if result.info.notice:
                    say(result.info.notice)
            elif damaged is None or item.audio in needed or len(damaged) == room:
                pool.shutdown(cancel_futures=True)
                raise InputError(result + (f"; more than {MOST_SKIPPED:.0%} of the pool is damaged" if damaged else ""))
            else:
                damaged[item.audio] = result
    return found


def _record(item: Item, stage: Path, out: Path) -> Recorded | str:
    """A string says what is wrong."""
    try:
        if isinstance(item.audio, Path):
            return Recorded(item.audio, item.audio, probe(item.audio))
        name = _kept_as(item.audio)
        if isinstance(item.audio, str):
            _run(item.audio, stage / name)
        return Recorded(out.absolute() / name, stage / name, probe(stage / name))
    except InputError as error:
        return str(error) if item.where in str(error) else f"{item.where}: {error}"


def _run(pipe: str, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    with target.open("wb") as file:
        command = ["bash", "-o", "pipefail", "-c", pipe]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=file, stderr=subprocess.PIPE, check=False)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"its command failed with status {done.returncode} ({said}); correct the command")


def _fitted(item: Item, audio: Recorded) -> tuple[float, tuple[int, ...]]:
    """The item's end and channels, once they are known to fit its recording."""
    end = audio.info.seconds if item.end is None else item.end
    channels = item.channels or tuple(range(audio.info.channels))
    if item.start >= audio.info.seconds or end > audio.info.seconds + OVERRUN:
        raise InputError(
            f"{item.where}: runs from {item.start:g} to {end:g} s, but {audio.path} lasts {audio.info.seconds:.2f} s; "
            "correct the times"
        )
    if max(channels) >= audio.info.channels:
        raise InputError(f"{item.where}: {audio.path} has no channel {max(channels)}; correct the channel")
    return min(end, audio.info.seconds), channels


def _segmented(items: Sequence[Item], audio: dict[Audio, Recorded]) -> Iterator[Item]:
    """Untranscribed items become their speech, less what other items cover. All get the detector's confidence."""
    unbounded = {item.audio for item in items if item.end is None and not item.start}
    marked: dict[tuple[Audio, str], list[Clip]] = defaultdict(list)
    listed, short, silent = [], [], []
    for item in items:
        end, channels = _fitted(item, recorded := audio[item.audio])
        clip = Clip(recorded.staged, item.start, end - item.start, channels)
        whole = clip.duration >= recorded.info.seconds - 1e-6 and (item.end is None or item.audio not in unbounded)
        listed.append((item, clip, is_rest := whole and item.text is None))
        marked[item.audio, item.split] += [] if is_rest else [clip]
    for item, clip, is_rest in track(listed, len(listed), "finding speech"):
        others = marked[item.audio, item.split] if is_rest else []
        if clip.duration <= WHOLE_SECONDS and others:
            short += [item.where] if clip.duration - sum(other.duration for other in others) > UNREMARKED else []
            continue
        found = segment(clip) if item.text is None else [Segment(clip, float(speech_probabilities(clip).mean()))]
        silent += [] if found else [item.where]
        for piece in found:
            if all(piece.clip.overlap(other) <= min(SHARED, other.duration / 2) for other in others):
                key = item.id if piece.clip == clip else f"{item.id}-s{round(1000 * piece.clip.start):08d}"
                custom = item.custom | {"vad": round(piece.confidence, 4)}
                yield replace(item, id=key, start=piece.clip.start, end=piece.clip.end, custom=custom)
    report_skipped("stretches in which no speech was found", silent, "listen to them, and mark any speech in ELAN")
    what = f"unmarked remainders of recordings under {WHOLE_SECONDS:g} s"
    report_skipped(what, short, "mark any speech in them, with or without its text")


def _cut(item: Item, audio: Recorded, profile: Profile) -> dict[str, Any]:
    """As Lhotse serialises one. Going through its classes would be ten times slower."""
    end, channels = _fitted(item, audio)
    duration, every = cut_duration(item.start, end), list(range(audio.info.channels))
    extent = {"duration": duration, "channel": list(channels) if len(channels) > 1 else channels[0]}
    supervision: dict[str, Any] = {"id": item.id, "recording_id": item.recording, "start": 0.0, **extent}
    supervision |= {} if item.text is None else {"text": profile.normalise(item.text)}
    supervision |= {"language": profile.code, "speaker": item.speaker or item.id}
    supervision |= {"custom": item.custom} if item.custom else {}
    recording = {
        "id": item.recording,
        "sources": [{"type": "file", "channels": every, "source": str(audio.path)}],
        "sampling_rate": audio.info.sample_rate,
        "num_samples": audio.info.samples,
        "duration": audio.info.seconds,
        "channel_ids": every,
    }
    kind = "MultiCut" if len(channels) > 1 else "MonoCut"
    return {
        "id": item.id,
        "start": item.start,
        **extent,
        "supervisions": [supervision],
        "recording": recording,
        "type": kind,
    }
