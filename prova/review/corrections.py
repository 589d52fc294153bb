"""`prova review import`: a person's corrections, added to a data directory of tier B.

Nothing that a person typed is lost. It is kept as typed beside its normalised form, and so is every earlier version.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prova.corpus.data import CUTS, Dataset, Utterance, write_data
from prova.corpus.elan import Annotation, read_elan
from prova.corpus.licences import RESTRICTED
from prova.corpus.rows import read_rows
from prova.errors import InputError
from prova.jobs.atomic import staged_directory
from prova.jobs.progress import say
from prova.review.queue import CHECKED, GAP, RECORD, TRANSCRIPT
from prova.settings import read_record
from prova.text.files import read_table
from prova.text.profile import Profile
from prova.text.sheets import unguarded

COLUMNS = {name: (name,) for name in ("clip", TRANSCRIPT, CHECKED, "utterance")}
NOT_CHECKED = ("", "no", "n", "0", "false")


@dataclass(frozen=True)
class Answer:
    where: str
    typed: str
    checked: bool


def import_corrections(file: Path, out: Path, all_checked: bool = False, replace: bool = False) -> None:
    """A transcript counts if it was changed or marked as checked. One that was emptied says that there is no speech."""
    if not file.is_file():
        raise InputError(f"{file} is not a file; name the corrected review.eaf, review.xlsx or review.csv")
    record = read_record(file.parent / RECORD, "prova review export, and keep the corrected file beside it")
    try:
        profile, items = Profile.parse(record["language"], file.parent / RECORD), record["items"]
        queued, queue = [Utterance.from_cut(item["cut"]) for item in items], record["queue"]
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{file.parent / RECORD} is damaged; restore it from the copy that was exported") from None
    answers = _from_elan(file, items) if file.suffix.lower() == ".eaf" else _from_sheet(file, queued)
    kept = _existing(out, profile)
    counts = dict.fromkeys(("new", "changed", "imported before", "neither changed nor checked"), 0)
    for number, answer in answers.items():
        utterance, text = queued[number], profile.normalise(answer.typed)
        key, prefilled = utterance.clip.fingerprint(), utterance.custom["route"]["consensus"]
        if unicodedata.normalize("NFC", answer.typed) == prefilled and not (answer.checked or all_checked):
            counts["neither changed nor checked"] += 1
            continue
        earlier = kept[key].custom["review"] if key in kept else None
        history = [*earlier["history"], {name: earlier[name] for name in ("typed", "queue")}] if earlier else []
        if earlier and earlier["typed"] == answer.typed:
            counts["imported before"] += 1
            continue
        if earlier and not replace and (earlier["queue"] != queue or any(answer.typed == h["typed"] for h in history)):
            raise InputError(
                f"{answer.where}: {out} has another correction of {utterance.id}, '{earlier['typed']}'; "
                "make the two agree, or pass --replace, which keeps the old one on record"
            )
        counts["changed" if earlier else "new"] += 1
        tier = RESTRICTED if utterance.provenance["tier"] == RESTRICTED else "B"
        review = {"typed": answer.typed, "prefilled": prefilled, "queue": queue, "history": history}
        cut = utterance.annotated(text, review=review, provenance=utterance.provenance | {"tier": tier})
        del cut["supervisions"][0]["custom"]["route"]
        kept[key] = Utterance.from_cut(cut)
    if not any(counts[name] for name in ("new", "changed", "imported before")):
        raise InputError(f"{file}: no transcript is changed or checked; save your work, or pass --all-checked")
    with staged_directory(out) as stage:
        write_data(stage, _distinct(list(kept.values())), profile, kind="review", source=str(file))
    counts["missing from the file"] = len(queued) - len(answers)
    say(f"{out}: {len(kept)} utterances; " + ", ".join(f"{count} {name}" for name, count in counts.items() if count))


def _existing(out: Path, profile: Profile) -> dict[str, Utterance]:
    """Earlier corrections, by their audio."""
    if not (out / CUTS).is_file():
        if taken := [out / name for name in ("text", "utt2spk", "data.json") if (out / name).exists()]:
            raise InputError(f"{taken[0]} would be overwritten; import into a new directory")
        return {}
    data = Dataset.load(out)
    if not all("review" in utterance.custom for utterance in data.utterances):
        raise InputError(f"{out} holds other speech than corrections; import into a directory of their own")
    if not data.profile.is_language(profile.code) or any(profile.normalise(text) != text for text in data.texts):
        raise InputError(f"{out} is spelled by other rules than this queue; import into a new directory")
    if (out / "text").is_file() and read_table(out / "text") != {u.id: u.text for u in data.utterances}:
        raise InputError(f"{out / 'text'} was edited by hand; make those changes in the review file, and remove it")
    return {utterance.clip.fingerprint(): utterance for utterance in data.utterances}


def _distinct(utterances: Sequence[Utterance]) -> list[dict[str, Any]]:
    """Their cuts. Pools of different rounds may give one id to different audio, so a later one is renamed."""
    cuts: dict[str, dict[str, Any]] = {}
    for utterance in utterances:
        key = utterance.id if utterance.id not in cuts else f"{utterance.id}-{utterance.clip.fingerprint()}"
        cuts[key] = utterance.cut | {"id": key, "supervisions": [utterance.cut["supervisions"][0] | {"id": key}]}
    return [cuts[key] for key in sorted(cuts)]


def _from_sheet(file: Path, queued: Sequence[Utterance]) -> dict[int, Answer]:
    """Rows are known by their clip, since spreadsheet programs turn some ids into numbers or dates."""
    answers: dict[int, Answer] = {}
    for where, row in read_rows(file, COLUMNS, ["clip", TRANSCRIPT]):
        match = re.search(r"(\d+)\.wav$", row["clip"], re.IGNORECASE)
        number = int(match[1]) - 1 if match else -1
        if not 0 <= number < len(queued):
            raise InputError(
                f"{where}: '{row['clip']}' is no clip of this queue; restore the cell, or move the row away"
            )
        named = unguarded(row.get("utterance", ""))
        if re.search(r"[^\W\d]{2}", queued[number].id) and named not in ("", queued[number].id):
            raise InputError(
                f"{where}: {row['clip']} is not of '{named}' in this queue; keep each file with its own {RECORD}"
            )
        answer = Answer(where, unguarded(row[TRANSCRIPT]), row.get(CHECKED, "").lower() not in NOT_CHECKED)
        if (other := answers.setdefault(number, answer)).typed != answer.typed:
            raise InputError(f"{where}: {row['clip']} has another transcript in {other.where}; keep one row")
    return answers


def _from_elan(file: Path, items: Sequence[dict[str, Any]]) -> dict[int, Answer]:
    """Annotations may be split or moved within a clip. Its text is all of theirs, in order."""
    tiers = {tier.name.lower(): tier.annotations for tier in read_elan(file).tiers}
    if TRANSCRIPT not in tiers or "start" not in items[0]:
        raise InputError(f"{file} has no tier '{TRANSCRIPT}' of this queue; restore its name, beside its own {RECORD}")

    def clip_of(one: Annotation) -> int:
        inside = (n for n, item in enumerate(items) if item["start"] - GAP < one.start and one.end < item["end"] + GAP)
        touching = [n for n in inside if one.start < items[n]["end"] and items[n]["start"] < one.end]
        if len(touching) != 1:
            raise InputError(f"{file}: the annotation at {one.start:g} s is not within one clip; split or move it")
        return touching[0]

    texts: dict[int, list[str]] = defaultdict(list)
    for one in tiers[TRANSCRIPT]:
        texts[clip_of(one)] += one.text.split()
    checked = {clip_of(one) for one in tiers.get(CHECKED, ()) if one.text.lower() not in NOT_CHECKED}
    return {
        n: Answer(f"{file}, at {items[n]['start']:g} s", " ".join(words), n in checked) for n, words in texts.items()
    }
