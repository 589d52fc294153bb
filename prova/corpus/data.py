"""Data directories: Lhotse cuts, one an utterance, with the language they were normalised for."""

import gzip
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from prova.corpus.audio import Clip
from prova.errors import InputError
from prova.jobs.atomic import write_json
from prova.jobs.steps import digest
from prova.settings import FORMAT, read_record
from prova.text.files import read_lines, write_table
from prova.text.profile import Profile

CUTS = "cuts.jsonl.gz"
UNNAMED, UNKNOWN = "unnamed speech", "unknown"  # the source and licence of speech that states none


@dataclass(frozen=True)
class Utterance:
    id: str
    recording: str
    clip: Clip
    text: str | None  # None if nobody transcribed it
    speaker: str
    cut: dict[str, Any] = field(repr=False, compare=False)  # as Lhotse serialises it

    @classmethod
    def from_cut(cls, cut: dict[str, Any]) -> "Utterance":
        recording, channel = cut["recording"], cut["channel"]
        (source,), (supervision,) = recording["sources"], cut["supervisions"]
        if source["type"] != "file" or recording.get("transforms"):
            raise ValueError
        channels = tuple(map(source["channels"].index, channel if isinstance(channel, list) else [channel]))
        clip = Clip(Path(source["source"]), float(cut["start"]), float(cut["duration"]), channels)
        return cls(
            cut["id"], recording["id"], clip, supervision.get("text"), supervision.get("speaker", cut["id"]), cut
        )

    @property
    def custom(self) -> dict[str, Any]:
        return self.cut["supervisions"][0].get("custom") or {}

    @property
    def provenance(self) -> dict[str, Any]:
        """Its `source`, `licence` and `tier`, and for a model's transcript `labelled_by`."""
        stated = self.custom.get("provenance")
        usual = {"source": UNNAMED, "licence": UNKNOWN, "tier": "C" if self.text is None else "A"}
        return usual | (stated if isinstance(stated, dict) else {})

    def annotated(self, text: str | None, **custom: Any) -> dict[str, Any]:
        """This utterance's cut with another transcript, and more custom fields on its supervision."""
        supervision = {key: value for key, value in self.cut["supervisions"][0].items() if key != "text"}
        supervision |= {"custom": supervision.get("custom", {}) | custom} | ({} if text is None else {"text": text})
        return self.cut | {"supervisions": [supervision]}


@dataclass(frozen=True)
class Dataset:
    path: Path
    profile: Profile
    utterances: list[Utterance]

    @classmethod
    def load(cls, path: Path) -> "Dataset":
        if not (path / CUTS).is_file():
            splits = sorted(str(file.parent) for file in path.glob(f"*/{CUTS}"))
            remedy = f"name one of its splits: {', '.join(splits)}" if splits else "make it with prova prep"
            raise InputError(f"{path} is not a data directory, as it has no {CUTS}; {remedy}")
        profile = Profile()
        if (path / "data.json").is_file():
            profile = Profile.parse(read_record(path / "data.json", "prova prep")["language"], path / "data.json")
        utterances: dict[str, Utterance] = {}
        for number, line in enumerate(read_lines(path / CUTS), 1):
            try:
                utterance = Utterance.from_cut(json.loads(line))
            except (ValueError, KeyError, TypeError):
                raise InputError(
                    f"{path / CUTS}, line {number}: not a cut of one utterance in an audio file; "
                    "import the manifest with prova prep lhotse"
                ) from None
            if utterances.setdefault(utterance.id, utterance) is not utterance:
                raise InputError(
                    f"{path / CUTS}, line {number}: id '{utterance.id}' appears twice; run prova prep again"
                )
        return cls(path, profile, list(utterances.values()))

    def transcribed(self, purpose: str) -> "Dataset":
        """This dataset, after checking that every utterance has a transcript."""
        if missing := [utterance.id for utterance in self.utterances if utterance.text is None]:
            raise InputError(
                f"{self.path}: {len(missing)} utterances have no transcript (first: {missing[0]}); "
                f"{purpose} needs transcribed speech"
            )
        if not any(utterance.text for utterance in self.utterances):
            raise InputError(f"{self.path} holds no transcribed words; {purpose} needs some")
        return self

    @property
    def clips(self) -> list[Clip]:
        return [utterance.clip for utterance in self.utterances]

    @property
    def texts(self) -> list[str]:
        return [utterance.text or "" for utterance in self.utterances]

    @property
    def speakers(self) -> set[str]:
        """Those that have a name."""
        return {utterance.speaker for utterance in self.utterances if utterance.speaker != utterance.id}

    @property
    def hours(self) -> float:
        return sum(clip.duration for clip in self.clips) / 3600

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.profile, audio_fingerprint(self.utterances), [(u.text, u.speaker) for u in self.utterances])


def by_language(sets: Sequence[Dataset]) -> list[Dataset]:
    """One dataset a language, with the path and profile of its first. Speech that is in two keeps its later text."""
    merged: list[Dataset] = []
    for data in sets:
        place = next((n for n, other in enumerate(merged) if other.profile.is_language(data.profile.code)), None)
        if place is None:
            merged.append(data)
            continue
        first, again = merged[place], {u.clip.fingerprint() for u in data.utterances if u.text is not None}
        if any(first.profile.normalise(text) != text for text in data.texts):
            raise InputError(f"{data.path} is spelled by other rules than {first.path}; prepare both alike")
        kept = [utterance for utterance in first.utterances if utterance.clip.fingerprint() not in again]
        merged[place] = replace(first, utterances=[*kept, *data.utterances])
    return merged


def audio_fingerprint(utterances: Iterable[Utterance]) -> str:
    return digest([(utterance.id, utterance.clip.fingerprint()) for utterance in utterances])


def write_json_lines(path: Path, records: Iterable[Any]) -> None:
    """Gzipped without a timestamp, so equal records give equal bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with gzip.GzipFile(path, "wb", compresslevel=6, mtime=0) as file:
        file.writelines(f"{json.dumps(record, ensure_ascii=False)}\n".encode() for record in records)


def write_data(folder: Path, cuts: list[dict[str, Any]], profile: Profile, **origin: Any) -> None:
    """The cuts, and beside them Kaldi's `text` and `utt2spk` for scoring."""
    utterances = [Utterance.from_cut(cut) for cut in cuts]
    write_json_lines(folder / CUTS, cuts)
    write_table(folder / "utt2spk", {utterance.id: utterance.speaker for utterance in utterances})
    if texts := {utterance.id: utterance.text for utterance in utterances if utterance.text is not None}:
        write_table(folder / "text", texts)
    write_json(folder / "data.json", {"format": FORMAT, "language": profile.model_dump(), **origin})
