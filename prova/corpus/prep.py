"""`prova prep`: from an importer's items to checked data directories."""

import math
import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Literal

from prova.corpus.audio import AudioInfo, probe
from prova.corpus.data import CUTS, Dataset, Utterance, write_data
from prova.corpus.importers import Item
from prova.corpus.importers.folder import read_folder
from prova.corpus.importers.kaldi import read_kaldi
from prova.corpus.importers.malagasy import read_malagasy
from prova.corpus.importers.table import read_sentence_table
from prova.errors import InputError
from prova.jobs.progress import say, track
from prova.jobs.steps import Step, digest
from prova.text.profile import Profile, load_profile

Kind = Literal["kaldi", "lhotse", "folder", "table", "malagasy"]
OVERRUN = 0.5  # seconds by which a segment may pass its recording's end, and be trimmed


@dataclass(frozen=True)
class Recorded:
    path: Path
    info: AudioInfo


def prepare(
    kind: Kind,
    source: Path,
    out: Path,
    language: str | None = None,
    splits: Path | None = None,
    allow_pipes: bool = False,
) -> None:
    if not source.exists():
        raise InputError(f"{source} does not exist; check the path")
    profile = load_profile(language)
    if kind == "malagasy" and not language:
        profile = load_profile("mg").model_copy(update={"apostrophe": "split"})  # as the corpus writes it
    if splits and kind != "malagasy":
        raise InputError("--splits is for the malagasy corpus; in a table, add a column called split")
    items = _read(kind, source, splits, profile)
    _check(items, source, allow_pipes)
    if kind == "lhotse" and (out / CUTS).exists() and source.resolve() in (out.resolve(), (out / CUTS).resolve()):
        raise InputError(f"writing {out / CUTS} would overwrite the source; choose another output directory")
    files = [(str(audio), _modified(audio)) for audio in dict.fromkeys(item.audio for item in items)]
    step = Step(
        out, "prep", [{**vars(item), "audio": str(item.audio)} for item in items], files, profile, str(out.absolute())
    )
    if step.up_to_date():
        say(f"{out} is up to date")
        return
    with step.outputs() as stage:
        by_split = defaultdict(list)
        for item, cut in zip(items, _cuts(items, profile, stage, out), strict=True):
            by_split[item.split].append(cut)
        for split, cuts in by_split.items():
            write_data(stage / split, sorted(cuts, key=lambda cut: cut["id"]), profile, kind=kind, source=str(source))
        for table in [*stage.rglob("text"), *stage.rglob("utt2spk")]:
            if table.is_file() and step.foreign(name := str(table.relative_to(stage))):
                table.unlink()
                say(f"{out / name} is not prova's, so it stays as it is; score against it with --language")
    sets = {
        split: Dataset(out / split, profile, list(map(Utterance.from_cut, cuts))) for split, cuts in by_split.items()
    }
    for _, data in sorted(sets.items()):
        transcribed = sum(utterance.text is not None for utterance in data.utterances)
        say(f"{data.path}: {len(data.utterances)} utterances, {transcribed} transcribed, {60 * data.hours:.1f} minutes")
    for seen, held_out in product(sets, repeat=2):
        if seen.startswith("train") and held_out.startswith(("dev", "val", "test", "eval")):
            report_overlap(sets[seen], sets[held_out])


def load_speech(path: Path, profile: Profile | None = None) -> Dataset:
    """A data directory, an audio file or a folder of audio, as a dataset."""
    if not path.exists():
        raise InputError(f"{path} does not exist; check the path")
    if (path / CUTS).is_file() or any(path.glob(f"*/{CUTS}")):
        return Dataset.load(path)
    items = read_kaldi(path) if (path / "wav.scp").is_file() else read_folder(path, transcripts=False)
    _check(items, path, allow_pipes=False)
    profile = profile or Profile()
    return Dataset(path, profile, [Utterance.from_cut(cut) for cut in _cuts(items, profile, path, path)])


def report_overlap(seen: Dataset, held_out: Dataset) -> None:
    texts, speakers = set(seen.texts) - {""}, {utterance.speaker for utterance in seen.utterances}
    sentences = sum(text in texts for text in held_out.texts)
    shared = speakers & {utterance.speaker for utterance in held_out.utterances}
    if sentences or shared:
        say(
            f"{held_out.path} shares {sentences} sentences and {len(shared)} speakers with {seen.path}, "
            "which flatters its scores"
        )


def _read(kind: Kind, source: Path, splits: Path | None, profile: Profile) -> list[Item]:
    if kind == "malagasy":
        return read_malagasy(source, splits or source / "splits.tsv", profile)
    if kind == "lhotse":
        from prova.corpus.importers.manifests import read_manifests

        return read_manifests(source)
    if kind == "folder":
        return read_folder(source)
    return read_kaldi(source) if kind == "kaldi" else read_sentence_table(source)


def _check(items: Sequence[Item], source: Path, allow_pipes: bool) -> None:
    if not items:
        raise InputError(f"{source} lists no utterances; check the path")
    ids: dict[tuple[str, str], Item] = {}
    recordings: dict[str, Item] = {}
    for item in items:
        if (other := ids.setdefault((item.split, item.id), item)) is not item:
            raise InputError(f"{item.where}: id '{item.id}' is also that of {other.where}; give each utterance its own")
        if (other := recordings.setdefault(item.recording, item)).audio != item.audio and item.channels is None:
            raise InputError(f"{item.where}: '{item.recording}' also names the audio of {other.where}; rename one")
        if not re.fullmatch(r"(\w[\w .-]*)?", item.split):
            raise InputError(f"{item.where}: split '{item.split}' cannot name a directory; use letters and digits")
        if isinstance(item.audio, str) and not allow_pipes:
            raise InputError(
                f"{item.where}: the audio is a shell command; if you trust it, import it with prova prep --allow-pipes"
            )
        if not 0 <= item.start < (math.inf if item.end is None else item.end):
            raise InputError(
                f"{item.where}: runs from {item.start:g} to {item.end} s; the start must be 0 or more, before the end"
            )


def _modified(audio: Path | str) -> tuple[int, int] | None:
    status = audio.stat() if isinstance(audio, Path) and audio.is_file() else None
    return status and (status.st_size, status.st_mtime_ns)


def _record(item: Item, stage: Path, out: Path) -> Recorded:
    try:
        if isinstance(item.audio, Path):
            return Recorded(item.audio, probe(item.audio))
        name = Path("audio") / f"{digest(item.audio)}.wav"
        (stage / name).parent.mkdir(exist_ok=True)
        with (stage / name).open("wb") as file:
            command = ["bash", "-o", "pipefail", "-c", item.audio]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=file, stderr=subprocess.PIPE, check=False)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"its command failed with status {done.returncode} ({said}); correct the command")
        return Recorded(out.absolute() / name, probe(stage / name))
    except InputError as error:
        raise InputError(str(error) if item.where in str(error) else f"{item.where}: {error}") from None


def _cuts(items: Sequence[Item], profile: Profile, stage: Path, out: Path) -> list[dict[str, Any]]:
    from lhotse import AudioSource, MonoCut, MultiCut, Recording, SupervisionSegment

    firsts = {item.audio: item for item in reversed(items)}
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        probed = pool.map(lambda item: _record(item, stage, out), reversed(firsts.values()))
        audio = dict(zip(reversed(firsts), list(track(probed, len(firsts), "checking audio")), strict=True))
    cuts, trimmed = [], 0
    for item in items:
        path, info = audio[item.audio].path, audio[item.audio].info
        length, every = info.samples / info.sample_rate, list(range(info.channels))
        end, channels = length if item.end is None else item.end, list(item.channels or every)
        if item.start >= length or end > length + OVERRUN:
            raise InputError(
                f"{item.where}: runs from {item.start:g} to {end:g} s, but {path} lasts {length:.2f} s; "
                "correct the times"
            )
        if max(channels) >= info.channels:
            raise InputError(f"{item.where}: {path} has no channel {max(channels)}; correct the channel")
        trimmed += end > length + 1e-6
        duration = math.floor((min(end, length) - item.start) * 1e7 + 0.01) / 1e7
        channel = channels if len(channels) > 1 else channels[0]
        text = None if item.text is None else profile.normalise(item.text)
        segment = SupervisionSegment(
            item.id,
            item.recording,
            0.0,
            duration,
            channel,
            text,
            profile.code,
            item.speaker or item.id,
            custom=item.custom or None,
        )
        recording = Recording(
            item.recording, [AudioSource("file", every, str(path))], info.sample_rate, info.samples, length
        )
        kind = MultiCut if len(channels) > 1 else MonoCut
        cuts.append(kind(item.id, item.start, duration, channel, [segment], recording=recording).to_dict())
    if trimmed:
        say(f"trimmed {trimmed} segments that ended after their recordings")
    return cuts
