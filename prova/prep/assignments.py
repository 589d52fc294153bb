"""The record of where `prova split` has put each stretch of speech, which keeps splits stable as data is added."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from prova.corpus.audio_links import recorded_digest
from prova.corpus.data import CUTS, Dataset, Utterance, read_json_lines, write_json_lines
from prova.errors import InputError
from prova.grouping import grouped
from prova.prep.split_lists import POOL
from prova.settings import read_record

ASSIGNMENTS = "assignments.jsonl.gz"
FORMAT = 1
TRAIN = "train"
SETS = (TRAIN, "dev", "test", POOL)
MARGIN = 0.3  # seconds by which neighbouring utterances may overlap and still be different speech


@dataclass(frozen=True, slots=True)
class Assignment:
    id: str
    recording: str
    audio: str  # the digest of its file, which outlasts a new name
    start: float
    end: float
    split: str
    kept: bool  # false if it belongs to that split's speakers, but was left out

    @classmethod
    def of(cls, utterance: Utterance, split: str, kept: bool = True) -> "Assignment":
        clip = utterance.clip
        audio = recorded_digest(utterance.cut) or (clip.file_digest() if clip.path.is_file() else "")
        return cls(utterance.id, utterance.recording, audio, round(clip.start, 3), round(clip.end, 3), split, kept)

    def overlap(self, other: "Assignment") -> float:
        return min(self.end, other.end) - max(self.start, other.start)


class SplitHistory:
    """The assignments of all earlier runs into one directory."""

    def __init__(self, assignments: Iterable[Assignment] = (), shares: Mapping[str, float] | None = None):
        self.assignments, self.shares = list(assignments), shares
        self._by_audio = grouped(self.assignments, lambda one: one.audio)
        self._by_name = grouped(self.assignments, lambda one: one.recording)

    @classmethod
    def load(cls, out: Path) -> "SplitHistory":
        """Read the history from its record, or failing that from the sets themselves."""
        if not (out / ASSIGNMENTS).is_file():
            folders = [out / name for name in SETS if (out / name / CUTS).is_file() and _is_split(out / name)]
            return cls(Assignment.of(u, folder.name) for folder in folders for u in Dataset.load(folder))
        try:
            head, *records = read_json_lines(out / ASSIGNMENTS)
            if head["format"] != FORMAT or any(record["split"] not in SETS for record in records):
                raise ValueError
            return cls((Assignment(**record) for record in records), dict(head["shares"]))
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"{out / ASSIGNMENTS} is damaged, or from a newer prova; remove it, and the sets themselves are heeded"
            ) from None

    def with_sets(self, shares: Mapping[str, float], out: Path) -> "SplitHistory":
        """Check that the shares are as before. A set that is no longer wanted passes to train."""
        if self.shares is not None and any(share != self.shares.get(name) for name, share in shares.items()):
            before = " ".join(f"--{name} {self.shares.get(name, 0):g}" for name in ("dev", "test"))
            raise InputError(f"{out} was split with {before}; pass those again, or --redraw to split afresh")
        wanted = (TRAIN, POOL, *shares)
        return SplitHistory(one if one.split in wanted else replace(one, split=TRAIN) for one in self.assignments)

    def earlier(self, now: Assignment, ids: Collection[str]) -> Assignment | None:
        """The assignment of a transcribed utterance, whose id or ends may have changed. `ids` are today's."""
        found = [
            one
            for one in self._near(now)
            if one.split != POOL and 2 * one.overlap(now) >= now.end - now.start
            if one.id == now.id or one.id not in ids
        ]
        return max(found, key=lambda one: (one.id == now.id, one.overlap(now)), default=None)

    def was_in(self, now: Assignment, splits: Collection[str]) -> bool:
        """Whether its audio has been in one of these sets."""
        least = min(MARGIN, (now.end - now.start) / 2)
        return any(one.kept and one.split in splits and one.overlap(now) > least for one in self._near(now))

    def _near(self, now: Assignment) -> list[Assignment]:
        """Those of the same recording: by its contents, or by its name if the file was saved again."""
        same = self._by_audio.get(now.audio, []) if now.audio else []
        named = self._by_name.get(now.recording, [])
        return [one for one in same if one.recording == now.recording] or same or named

    def updated(self, current: Iterable[Assignment]) -> list[Assignment]:
        """Today's assignments, and the earlier ones of speech that has since gone or left the pool."""
        latest = {
            (one.id, one.audio, one.start, one.end, one.split == POOL): one for one in (*self.assignments, *current)
        }
        return [latest[key] for key in sorted(latest)]


def write_assignments(folder: Path, assignments: Iterable[Assignment], shares: Mapping[str, float]) -> None:
    write_json_lines(folder / ASSIGNMENTS, [{"format": FORMAT, "shares": shares}, *map(asdict, assignments)])


def _is_split(folder: Path) -> bool:
    return (folder / "data.json").is_file() and read_record(folder / "data.json", "prova split").get("kind") == "split"
