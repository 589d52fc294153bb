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
from prova.recognition.segments import read_segments
from prova.review.ranking import choose, expected_errors
from prova.selftrain.router import DISCARD, HUMAN, RESERVE, TRAIN
from prova.settings import FORMAT, read_record
from prova.text.profile import Profile, load_profile

ORDER = (HUMAN, RESERVE, DISCARD, TRAIN)
RECORD = "queue.json"
TRANSCRIPT, CHECKED = "transcript", "checked"
GAP = 1.0  # seconds of silence between the clips in ELAN's one recording
MOST_MINUTES = 600  # a WAV file holds 37 hours, and nobody corrects ten in one file
DOUBTFUL = 0.5  # a word with less confidence is pointed out

Hints = tuple[str, Sequence[str]]  # the name of a column or tier that helps the person, and each utterance's cell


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
    source: Path, out: Path, minutes: float, kind: str, done: Sequence[Dataset] = (), restricted: bool = False
) -> None:
    """Write a queue from a decode or a routed pool. Of the pool, `route_to_human` comes first, then the others."""
    if not 0 < minutes <= MOST_MINUTES:
        raise InputError(f"--minutes is {minutes:g}; choose up to {MOST_MINUTES}, and export more queues for more")
    if taken := [path for pattern in (RECORD, "review.*", "clips") for path in out.glob(pattern)]:
        raise InputError(f"{taken[0]} exists and may hold someone's corrections; export to a new directory")
    routed = (source / HUMAN / CUTS).is_file()
    sets = [Dataset.load(source / outcome) for outcome in ORDER] if routed else [_decoded(source)]
    everything = Dataset(source, sets[0].profile, [utterance for data in sets for utterance in data.utterances])
    allowed = permitted(everything, restricted, "pass --restricted").utterances
    known = [u for data in done for u in data.utterances if u.text is not None]
    open_ids = {u.id for u in allowed} - {u.id for u in sharing_audio(allowed, known)}
    groups = [[u for u in data.utterances if u.id in open_ids and u.custom["route"]["consensus"]] for data in sets]
    chosen = choose(groups, 60 * minutes)
    if not chosen:
        raise InputError(f"no utterance of {source} is left that fits into {minutes:g} minutes; raise --minutes")
    for utterance in chosen:
        require_same_audio(utterance)
    hints = ("teachers", list(map(_alternatives, chosen))) if routed else ("doubtful", list(map(_doubtful, chosen)))
    with staged_directory(out) as stage:
        items: list[dict[str, Any]] = [{"cut": with_digest(utterance.cut)} for utterance in chosen]
        if kind == "elan":
            times = _write_elan(chosen, hints, stage, out)
            items = [item | {"start": start, "end": end} for item, (start, end) in zip(items, times, strict=True)]
        else:
            _write_sheet(chosen, hints, stage / f"review.{kind}")
        about = {"queue": digest(items, str(out.absolute())), "language": everything.profile.model_dump()}
        write_json(stage / RECORD, {"format": FORMAT, **about, "routed": str(source), "items": items})
    outcomes = Counter(utterance.custom["route"]["outcome"] for utterance in chosen if routed)
    shares = f" ({', '.join(f'{count} {outcome}' for outcome, count in outcomes.items())})" if routed else ""
    say(
        f"{out / ('review.eaf' if kind == 'elan' else f'review.{kind}')}: {len(chosen)} utterances{shares}, "
        f"{sum(u.clip.duration for u in chosen) / 60:.1f} minutes, "
        f"about {sum(map(expected_errors, chosen)):.0f} wrong words"
    )


def _decoded(folder: Path) -> Dataset:
    """The segments of a decode, with their words where a routed pool has its consensus."""
    if not (folder / "nbest").is_file():
        raise InputError(f"{folder} holds no transcripts to review; name the output of prova decode or prova route")
    cuts = (
        utterance.annotated(None, route={"consensus": text, "word_confidences": confidences})
        for utterance, text, confidences in read_segments(folder)
    )
    return Dataset(folder, load_profile(str(folder)), list(map(Utterance.from_cut, cuts)))


def _write_elan(chosen: Sequence[Utterance], hints: Hints, stage: Path, out: Path) -> list[tuple[float, float]]:
    times = write_wav(stage / "review.wav", [utterance.clip for utterance in chosen], GAP)

    def tier(name: str, texts: Sequence[str]) -> Tier:
        annotations = [Annotation(*span, text) for span, text in zip(times, texts, strict=True)]
        return Tier(name, annotations, parent="" if name == TRANSCRIPT else TRANSCRIPT)

    tiers = [
        tier(TRANSCRIPT, [utterance.custom["route"]["consensus"] for utterance in chosen]),
        tier(CHECKED, [""] * len(chosen)),
        tier(*hints),
    ]
    write_elan(stage / "review.eaf", out / "review.wav", tiers, out)
    return times


def _write_sheet(chosen: Sequence[Utterance], hints: Hints, path: Path) -> None:
    rows = []
    for number, utterance in track(enumerate(chosen, 1), len(chosen), "writing clips"):
        clip, consensus = f"clips/{number:05d}.wav", utterance.custom["route"]["consensus"]
        write_wav(path.parent / clip, [utterance.clip])
        rows.append((clip, consensus, "", hints[1][number - 1], round(utterance.clip.duration, 1), utterance.id))
    write_sheet(path, ("clip", TRANSCRIPT, CHECKED, hints[0], "seconds", "utterance"), rows, link="clip")


def _alternatives(utterance: Utterance) -> str:
    evidence = utterance.custom["route"]
    texts = dict.fromkeys(teacher["text"] for teacher in evidence["teachers"])
    return " / ".join(text for text in texts if text and text != evidence["consensus"])


def _doubtful(utterance: Utterance) -> str:
    evidence = utterance.custom["route"]
    pairs = zip(evidence["consensus"].split(), evidence["word_confidences"], strict=True)
    return ", ".join(word for word, confidence in pairs if confidence < DOUBTFUL)
