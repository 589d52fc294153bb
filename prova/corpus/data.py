"""Data directories: Lhotse cuts, one an utterance, with the language they were normalised for."""

import gzip
import io
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from prova.corpus.audio import Clip
from prova.corpus.audio_links import AudioFinder, pointed_at, recorded_digest, was_replaced, with_digest
from prova.errors import InputError
from prova.io.atomic import write_json
from prova.io.files import json_rows, table_writer
from prova.io.stamps import was_edited
from prova.io.steps import digest
from prova.jobs.shards import by_seconds
from prova.settings import FORMAT, read_record
from prova.text.profile import Profile
from prova.text.tags import TAGGED, Marked, from_record, tagged

CUTS = "cuts.jsonl.gz"
TABLES = ("utt2spk", "text", TAGGED)  # copies of what the cuts hold, for other programs
SHORTEST_PART, LONGEST_PART, USUAL_PARTS = 300.0, 3600.0, 1000  # in seconds, and how many between those
LONGEST_RECORDING = 1e6  # seconds
OF_THE_TEXT = ("switches", "mined")  # custom fields that lapse with the transcript
_path = lru_cache(maxsize=1024)(Path)  # neighbouring cuts mostly share a recording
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
        clip = Clip(_path(source["source"]), float(cut["start"]), float(cut["duration"]), channels)
        names, text = (cut["id"], recording["id"], supervision.get("speaker", cut["id"])), supervision.get("text")
        well_typed = {*map(type, names)} == {str} and isinstance(text, str | None)
        if not (well_typed and isinstance(supervision.get("custom"), dict | None) and channels):
            raise ValueError
        if not (0 <= clip.start < LONGEST_RECORDING and 0 < clip.duration < LONGEST_RECORDING):
            raise ValueError
        return cls(names[0], names[1], clip, text, names[2], cut)

    @property
    def custom(self) -> dict[str, Any]:
        return self.cut["supervisions"][0].get("custom") or {}

    @property
    def provenance(self) -> dict[str, Any]:
        """Its `source`, `licence` and `tier`, and for a model's transcript `labelled_by`."""
        stated = self.custom.get("provenance")
        usual = {"source": UNNAMED, "licence": UNKNOWN, "tier": "C" if self.text is None else "A"}
        return usual | (stated if isinstance(stated, dict) else {})

    @property
    def marked(self) -> Marked | None:
        """Its words with their languages, if it comes from a corpus that tags them."""
        return None if self.text is None else _marked(self.text, self.custom)

    def annotated(self, text: str | None, **custom: Any) -> dict[str, Any]:
        """This utterance's cut with another transcript, and more custom fields on its supervision."""
        supervision = {key: value for key, value in self.cut["supervisions"][0].items() if key != "text"}
        kept = {key: value for key, value in self.custom.items() if key not in OF_THE_TEXT or text == self.text}
        supervision |= {"custom": kept | custom} | ({} if text is None else {"text": text})
        return self.cut | {"supervisions": [supervision]}


def _marked(text: str, custom: dict[str, Any]) -> Marked | None:
    record = custom.get("switches")
    whole = isinstance(record, dict) and all(isinstance(numbers, list) for numbers in record.values())
    return from_record(text, record or {}) if whole else None


@dataclass(frozen=True)
class Speech(ABC):
    """Utterances in one language that can be gone through any number of times."""

    path: Path
    profile: Profile

    @abstractmethod
    def __iter__(self) -> Iterator[Utterance]: ...

    @cached_property
    def extent(self) -> "Extent":
        sizes = np.fromiter(((hash(u.id), u.clip.duration) for u in self), [("id", np.int64), ("seconds", float)])
        hashes = np.sort(sizes["id"])
        repeated, seen = set(hashes[1:][hashes[1:] == hashes[:-1]].tolist()), set[str]()
        for number, utterance in enumerate(self if repeated else (), 1):
            if utterance.id in seen:
                raise InputError(
                    f"{self.path / CUTS}, line {number}: id '{utterance.id}' appears twice; run prova prep again"
                )
            seen |= {utterance.id} if hash(utterance.id) in repeated else set()
        seconds = float(sizes["seconds"].sum())
        part_seconds = min(max(seconds / USUAL_PARTS, SHORTEST_PART), LONGEST_PART)
        parts = sum(1 for _ in by_seconds(map(float, sizes["seconds"]), part_seconds, float))
        return Extent(len(sizes), part_seconds, parts)

    def parts(self) -> Iterator["Dataset"]:
        """The units of sharding and of resuming. They do not depend on the number of jobs, so results do not."""
        groups = by_seconds(self, self.extent.part_seconds, lambda utterance: utterance.clip.duration)
        return (Dataset(self.path, self.profile, group) for group in groups)

    @cached_property
    def listing(self) -> str:
        """Identifies the manifest without reading any audio. Where a cut has its digest, its path does not count."""
        return digest(self.profile, (pointed_at(u.cut, Path()) if recorded_digest(u.cut) else u.cut for u in self))

    @property
    def hours(self) -> float:
        return seconds_of(self) / 3600

    def require_apart(self, out: Path) -> None:
        if out.resolve() == self.path.resolve():
            raise InputError(f"writing {out} would overwrite the source; choose another output directory")


@dataclass(frozen=True)
class Extent:
    utterances: int
    part_seconds: float
    parts: int


@dataclass(frozen=True)
class Manifest(Speech):
    """A data directory that is read again at each pass, and so takes no memory."""

    @classmethod
    def open(cls, path: Path) -> "Manifest":
        if not (path / CUTS).is_file():
            splits = sorted(str(file.parent) for file in path.glob(f"*/{CUTS}"))
            remedy = f"name one of its splits: {', '.join(splits)}" if splits else "make it with prova prep"
            raise InputError(f"{path} is not a data directory, as it has no {CUTS}; {remedy}")
        if not (path / "data.json").is_file():
            return cls(path, Profile())
        record = read_record(path / "data.json", "prova prep")
        if table := next((path / name for name in TABLES if was_edited(path / name)), None):
            raise InputError(
                f"{table} was edited by hand, but it is only a copy of what {CUTS} holds; make the change in "
                f"{record.get('source', 'the source')}, remove {table}, and run the command that wrote it again"
            )
        return cls(path, Profile.parse(record.get("language"), path / "data.json"))

    @cached_property
    def listing(self) -> str:
        first = next(iter(self), None)
        return super().listing if first and recorded_digest(first.cut) else digest(self.profile, self.path / CUTS)

    def __iter__(self) -> Iterator[Utterance]:
        followed = AudioFinder(self.path)
        problem = "not a cut of one utterance in an audio file; import the manifest with prova prep lhotse"
        return (u for _, u in json_rows(self.path / CUTS, lambda cut: Utterance.from_cut(followed(cut)), problem))


@dataclass(frozen=True)
class Dataset(Speech):
    utterances: list[Utterance]

    @classmethod
    def load(cls, path: Path) -> "Dataset":
        return cls.of(Manifest.open(path))

    @classmethod
    def of(cls, speech: Speech) -> "Dataset":
        data = cls(speech.path, speech.profile, list(speech))
        data.extent  # noqa: B018 (it refuses repeated ids)
        return data

    def __iter__(self) -> Iterator[Utterance]:
        return iter(self.utterances)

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
        """The speakers that have a name."""
        return {utterance.speaker for utterance in self.utterances if utterance.speaker != utterance.id}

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


def seconds_of(utterances: Iterable[Utterance]) -> float:
    return sum(utterance.clip.duration for utterance in utterances)


def audio_fingerprint(utterances: Iterable[Utterance]) -> str:
    """Identifies their samples. A transcript whose recording was replaced is refused."""

    def fingerprint(utterance: Utterance) -> str | None:
        if utterance.text is not None:
            require_same_audio(utterance)
        return utterance.clip.fingerprint_if_there()

    return digest((utterance.id, fingerprint(utterance)) for utterance in utterances)


def require_same_audio(utterance: Utterance) -> None:
    if was_replaced(utterance.cut):
        raise replaced_audio(utterance)


def replaced_audio(utterance: Utterance) -> InputError:
    anew = "" if {"review", "route"} & utterance.custom.keys() else ", or if the change is meant, run prova prep again"
    return InputError(
        f"{utterance.clip.path} is no longer the recording that {utterance.id} is from; "
        f"put the original back or find it with prova relink{anew}"
    )


def read_json_lines(path: Path) -> Iterator[dict[str, Any]]:
    return (record for _, record in json_rows(path, dict, "it is damaged; remove the file and run the command again"))


@contextmanager
def json_writer(path: Path) -> Iterator[Callable[[Any], object]]:
    """Yield a function that adds a JSON line. The gzip has no timestamp, so equal records give equal bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    with gzip.GzipFile(path, "wb", compresslevel=3, mtime=0) as packed, io.BufferedWriter(packed, 1 << 16) as file:
        yield lambda record: file.write(f"{encode(record)}\n".encode())


def write_json_lines(path: Path, records: Iterable[Any]) -> None:
    with json_writer(path) as add:
        for record in records:
            add(record)


@contextmanager
def data_writer(folder: Path, profile: Profile, **origin: Any) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Yield a function that adds a cut. Beside the cuts go Kaldi's `text` and `utt2spk`, for scoring."""
    needed = {"utt2spk"}

    def add(cut: dict[str, Any]) -> None:
        (supervision,), key = cut["supervisions"], cut["id"]
        add_cut(with_digest(cut))
        tables["utt2spk"](key, supervision.get("speaker", key))
        if (text := supervision.get("text")) is not None:
            marked = _marked(text, supervision.get("custom") or {})
            tables["text"](key, text)
            tables[TAGGED](key, tagged(marked) if marked else text)
            needed.update(("text",) if marked is None else ("text", TAGGED))

    with json_writer(folder / CUTS) as add_cut, ExitStack() as files:
        tables = {name: files.enter_context(table_writer(folder / name)) for name in TABLES}
        yield add
    for name in tables.keys() - needed:
        (folder / name).unlink()
    write_json(folder / "data.json", {"format": FORMAT, "language": profile.model_dump(), **origin})


def write_data(folder: Path, cuts: Iterable[dict[str, Any]], profile: Profile, **origin: Any) -> None:
    with data_writer(folder, profile, **origin) as add:
        for cut in cuts:
            add(cut)
