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

from prova.corpus.audio_links import recorded_digest
from prova.corpus.data import CUTS, Dataset, Utterance, replaced_audio, require_same_audio, write_data
from prova.corpus.licences import RESTRICTED
from prova.errors import InputError
from prova.io.elan import Annotation, read_elan
from prova.io.files import read_table
from prova.io.progress import say
from prova.io.sheets import unguarded
from prova.io.staging import locked
from prova.io.steps import Step
from prova.io.tables import read_rows
from prova.review.damage import is_unicode, lost_letters
from prova.review.queue import CHECKED, GAP, RECORD, TRANSCRIPT, Queue
from prova.text.letters import visible
from prova.text.profile import Profile
from prova.text.removed import removed_symbols

COLUMNS = {name: (name,) for name in ("clip", TRANSCRIPT, CHECKED, "utterance")}
YES = ("x", "yes", "y", "ok", "1", "true", "checked", "oui", "vrai", "✓", "✔", "☑", "✅")
NO = ("", "no", "n", "0", "false", "non", "faux", "-", "☐")


@dataclass(frozen=True)
class Answer:
    where: str
    typed: str
    checked: bool


def import_corrections(file: Path, out: Path, all_checked: bool = False, replace: bool = False) -> None:
    """Add the transcripts that were changed or checked to `out`. An emptied one says that there is no speech."""
    if not file.is_file():
        raise InputError(f"{file} is not a file; name the corrected review.eaf, review.xlsx or review.csv")
    queue = Queue.load(file.parent)
    answers = _answers(file, queue)
    counts = dict.fromkeys(("new", "changed", "imported before"), 0)
    given = {
        number: answer
        for number, answer in answers.items()
        if answer.checked or all_checked or unicodedata.normalize("NFC", answer.typed) != queue.prefilled[number]
    }
    if len(answers) > 1 and not any(answer.typed or answer.checked or all_checked for answer in answers.values()):
        raise InputError(
            f"{file}: every transcript is empty; restore them, or if no clip has speech pass --all-checked"
        )
    with locked(out):  # from reading the earlier corrections until they are written again
        kept = _existing(out, queue.profile)
        if not given:
            raise InputError(f"{file}: no transcript is changed or checked; save your work, or pass --all-checked")
        from_queue = {u.id for u in kept.values() if u.custom["review"]["queue"] == queue.id}
        for number, answer in given.items():
            require_same_audio(utterance := queue.utterances[number])
            key = utterance.clip.fingerprint()
            if key not in kept and utterance.id in from_queue and not recorded_digest(utterance.cut):
                raise replaced_audio(utterance)
            earlier = kept[key].custom["review"] if key in kept else None
            if earlier and earlier["typed"] == answer.typed:
                counts["imported before"] += 1
                continue
            history = [*earlier["history"], {name: earlier[name] for name in ("typed", "queue")}] if earlier else []
            undone = any(answer.typed == version["typed"] for version in history)
            if earlier and not replace and (earlier["queue"] != queue.id or undone):
                raise InputError(
                    f"{answer.where}: {out} has another correction of {utterance.id}, '{earlier['typed']}'; "
                    "make the two agree, or pass --replace, which keeps the old one on record"
                )
            counts["changed" if earlier else "new"] += 1
            kept[key] = _corrected(queue, number, answer, history)
        with Step(out, "review").outputs() as stage:
            write_data(stage, _distinct(list(kept.values())), queue.profile, kind="review", source=str(file))
    if removed := removed_symbols((answer.typed for answer in given.values()), queue.profile):
        say(
            f"{file}: normalisation removed {', '.join(f'{visible(s)} ({n})' for s, n in removed.most_common())}; "
            "if any is spelling, list it under 'letters' in the profile, prepare the pool again and export a new queue"
        )
    counts["neither changed nor checked"] = len(answers) - len(given)
    counts["missing from the file"] = len(queue.utterances) - len(answers)
    say(f"{out}: {len(kept)} utterances; " + ", ".join(f"{count} {name}" for name, count in counts.items() if count))


def _corrected(queue: Queue, number: int, answer: Answer, history: Sequence[dict[str, str]]) -> Utterance:
    utterance = queue.utterances[number]
    tier = RESTRICTED if utterance.provenance["tier"] == RESTRICTED else "B"
    review = {"typed": answer.typed, "prefilled": queue.prefilled[number], "queue": queue.id, "history": history}
    text = queue.profile.normalise(answer.typed)
    cut = utterance.annotated(text, review=review, provenance=utterance.provenance | {"tier": tier})
    del cut["supervisions"][0]["custom"]["route"]
    return Utterance.from_cut(cut)


def _answers(file: Path, queue: Queue) -> dict[int, Answer]:
    eaf = file.suffix.lower() == ".eaf"
    answers = _from_elan(file, queue.record["items"]) if eaf else _from_sheet(file, queue.utterances)
    unicode = is_unicode(file)
    for number, answer in answers.items():
        if lost_letters(queue.prefilled[number], answer.typed, unicode):
            raise InputError(
                f"{answer.where}: '{answer.typed}' has lost letters to an encoding such as Windows-1252 (it was "
                f"exported as '{queue.prefilled[number]}'); restore them, and save the file as CSV UTF-8 or .xlsx"
            )
    return answers


def _is_checked(mark: str, where: str) -> bool:
    word = mark.strip().rstrip(".!\ufe0f").casefold()
    if word not in (*YES, *NO):
        raise InputError(
            f"{where}: '{mark}' under {CHECKED} is not a mark; write one of {', '.join(YES)} if the transcript "
            f"is right, and otherwise one of {', '.join(filter(None, NO))} or nothing"
        )
    return word in YES


def _existing(out: Path, profile: Profile) -> dict[str, Utterance]:
    """Earlier corrections, by their audio."""
    if not (out / CUTS).is_file():
        return {}
    data = Dataset.load(out)
    if not all("review" in utterance.custom for utterance in data.utterances):
        raise InputError(f"{out} holds other speech than corrections; import into a directory of their own")
    if not data.profile.is_language(profile.code) or any(profile.normalise(text) != text for text in data.texts):
        raise InputError(f"{out} is spelled by other rules than this queue; import into a new directory")
    if (out / "text").is_file() and read_table(out / "text") != {u.id: u.text for u in data.utterances}:
        raise InputError(f"{out / 'text'} was edited by hand; make those changes in the review file, and remove it")
    for utterance in data.utterances:
        require_same_audio(utterance)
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
        answer = Answer(where, unguarded(row[TRANSCRIPT]), _is_checked(row.get(CHECKED, ""), where))
        if (other := answers.setdefault(number, answer)).typed != answer.typed:
            raise InputError(f"{where}: {row['clip']} has another transcript in {other.where}; keep one row")
    return answers


def _from_elan(file: Path, items: Sequence[dict[str, Any]]) -> dict[int, Answer]:
    """Annotations may be split or moved within a clip. Its text is all of theirs, in order."""
    found = {tier.name.lower(): tier for tier in read_elan(file).tiers}
    tiers = {name: tier.annotations for name, tier in found.items()}
    if TRANSCRIPT not in tiers or "start" not in items[0]:
        raise InputError(f"{file} has no tier '{TRANSCRIPT}' of this queue; restore its name, beside its own {RECORD}")
    if unaligned := found[TRANSCRIPT].unaligned:
        raise InputError(f"{file}: the annotation '{unaligned[0]}' has no times; align it within its clip")

    def clip_of(one: Annotation) -> int:
        inside = (n for n, item in enumerate(items) if item["start"] - GAP < one.start and one.end < item["end"] + GAP)
        touching = [n for n in inside if one.start < items[n]["end"] and items[n]["start"] < one.end]
        if len(touching) != 1:
            raise InputError(f"{file}: the annotation at {one.start:g} s is not within one clip; split or move it")
        return touching[0]

    texts: dict[int, list[str]] = defaultdict(list)
    for one in tiers[TRANSCRIPT]:
        texts[clip_of(one)] += one.text.split()
    checked = {clip_of(one) for one in tiers.get(CHECKED, ()) if _is_checked(one.text, f"{file}, at {one.start:g} s")}
    return {
        n: Answer(f"{file}, at {items[n]['start']:g} s", " ".join(words), n in checked) for n, words in texts.items()
    }
