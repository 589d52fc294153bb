"""`prova review export`: a queue of utterances for a person to correct, as an ELAN file or a spreadsheet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prova.corpus.audio import write_wav
from prova.corpus.audio_links import AudioFinder, with_digest
from prova.corpus.checks import sharing_audio
from prova.corpus.data import CUTS, Dataset, Utterance, require_same_audio
from prova.corpus.licences import permitted
from prova.errors import InputError
from prova.io.atomic import staged_directory, write_json
from prova.io.elan import Annotation, Tier, write_elan
from prova.io.progress import say, track
from prova.io.sheets import write_sheet
from prova.io.steps import digest
from prova.review.ranking import choose, expected_errors
from prova.selftrain.router import DISCARD, HUMAN, RESERVE, TRAIN
from prova.settings import FORMAT, read_record
from prova.text.profile import Profile

ORDER = (HUMAN, RESERVE, DISCARD, TRAIN)
RECORD = "queue.json"
TRANSCRIPT, CHECKED = "transcript", "checked"
GAP = 1.0  # seconds of silence between the clips in ELAN's one recording
MOST_MINUTES = 600  # a WAV file holds 37 hours, and nobody corrects ten in one file


@dataclass(frozen=True)
class Queue:
    """What `queue.json` holds."""

    record: dict[str, Any]
    id: str
    profile: Profile
    utterances: list[Utterance]
    prefilled: list[str]

    @classmethod
    def load(cls, folder: Path) -> "Queue":
        record = read_record(folder / RECORD, "prova review export, and keep the corrected file beside it")
        try:
            followed, profile = AudioFinder(folder), Profile.parse(record["language"], folder / RECORD)
            utterances = [Utterance.from_cut(followed(item["cut"])) for item in record["items"]]
            prefilled = [str(utterance.custom["route"]["consensus"]) for utterance in utterances]
            return cls(record, record["queue"], profile, utterances, prefilled)
        except (LookupError, TypeError, ValueError, AttributeError):
            raise InputError(f"{folder / RECORD} is damaged; restore it from the copy that was exported") from None


def export_queue(
    routed: Path, out: Path, minutes: float, kind: str, done: Sequence[Dataset] = (), restricted: bool = False
) -> None:
    """Write a queue: `route_to_human` first, and if that is shorter than the budget, the other outcomes."""
    if not (routed / HUMAN / CUTS).is_file():
        raise InputError(f"{routed} has no {HUMAN}/{CUTS}; name the output of prova route")
    if not 0 < minutes <= MOST_MINUTES:
        raise InputError(f"--minutes is {minutes:g}; choose up to {MOST_MINUTES}, and export more queues for more")
    if taken := [path for pattern in (RECORD, "review.*", "clips") for path in out.glob(pattern)]:
        raise InputError(f"{taken[0]} exists and may hold someone's corrections; export to a new directory")
    sets = [Dataset.load(routed / outcome) for outcome in ORDER]
    everything = Dataset(routed, sets[0].profile, [utterance for data in sets for utterance in data.utterances])
    allowed = permitted(everything, restricted, "pass --restricted").utterances
    known = [u for data in done for u in data.utterances if u.text is not None]
    open_ids = {u.id for u in allowed} - {u.id for u in sharing_audio(allowed, known)}
    groups = [[u for u in data.utterances if u.id in open_ids and u.custom["route"]["consensus"]] for data in sets]
    chosen = choose(groups, 60 * minutes)
    if not chosen:
        raise InputError(f"no utterance of {routed} is left that fits into {minutes:g} minutes; raise --minutes")
    for utterance in chosen:
        require_same_audio(utterance)
    with staged_directory(out) as stage:
        items: list[dict[str, Any]] = [{"cut": with_digest(utterance.cut)} for utterance in chosen]
        if kind == "elan":
            times = _write_elan(chosen, stage, out)
            items = [item | {"start": start, "end": end} for item, (start, end) in zip(items, times, strict=True)]
        else:
            _write_sheet(chosen, stage / f"review.{kind}")
        about = {"queue": digest(items, str(out.absolute())), "language": everything.profile.model_dump()}
        write_json(stage / RECORD, {"format": FORMAT, **about, "routed": str(routed), "items": items})
    outcomes = Counter(utterance.custom["route"]["outcome"] for utterance in chosen)
    say(
        f"{out / ('review.eaf' if kind == 'elan' else f'review.{kind}')}: {len(chosen)} utterances "
        f"({', '.join(f'{count} {outcome}' for outcome, count in outcomes.items())}), "
        f"{sum(u.clip.duration for u in chosen) / 60:.1f} minutes, "
        f"about {sum(map(expected_errors, chosen)):.0f} wrong words"
    )


def _write_elan(chosen: Sequence[Utterance], stage: Path, out: Path) -> list[tuple[float, float]]:
    times = write_wav(stage / "review.wav", [utterance.clip for utterance in chosen], GAP)

    def tier(name: str, texts: Sequence[str]) -> Tier:
        annotations = [Annotation(*span, text) for span, text in zip(times, texts, strict=True)]
        return Tier(name, annotations, parent="" if name == TRANSCRIPT else TRANSCRIPT)

    tiers = [
        tier(TRANSCRIPT, [utterance.custom["route"]["consensus"] for utterance in chosen]),
        tier(CHECKED, [""] * len(chosen)),
        tier("teachers", list(map(_alternatives, chosen))),
    ]
    write_elan(stage / "review.eaf", out / "review.wav", tiers, out)
    return times


def _write_sheet(chosen: Sequence[Utterance], path: Path) -> None:
    rows = []
    for number, utterance in track(enumerate(chosen, 1), len(chosen), "writing clips"):
        clip, consensus = f"clips/{number:05d}.wav", utterance.custom["route"]["consensus"]
        write_wav(path.parent / clip, [utterance.clip])
        rows.append((clip, consensus, "", _alternatives(utterance), round(utterance.clip.duration, 1), utterance.id))
    write_sheet(path, ("clip", TRANSCRIPT, CHECKED, "teachers", "seconds", "utterance"), rows, link="clip")


def _alternatives(utterance: Utterance) -> str:
    evidence = utterance.custom["route"]
    texts = dict.fromkeys(teacher["text"] for teacher in evidence["teachers"])
    return " / ".join(text for text in texts if text and text != evidence["consensus"])
