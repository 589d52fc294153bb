"""Where speech came from and on what terms, and how those terms pass to what is made from it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from prova.corpus.data import UNKNOWN, Dataset, Utterance
from prova.errors import InputError
from prova.jobs.progress import say_once

TIERS = ("A", "B", "C", "D")  # transcribed, a checked machine transcript, untranscribed, and restricted
RESTRICTED = "D"
NON_COMMERCIAL = re.compile(r"(?<![a-z])nc(?![a-z])|non[\s_-]*commercial", re.IGNORECASE)
SHARE_ALIKE = re.compile(r"(?<![a-z])sa(?![a-z])|share[\s_-]*alike|gpl|odbl", re.IGNORECASE)


@dataclass(frozen=True, order=True)
class Credit:
    role: str  # speech, restricted speech, backbone or teacher
    name: str
    licence: str


def tier_of(written: object) -> str:
    return str(written).upper().removeprefix("TIER").strip()


def as_records(credits: Iterable[Credit]) -> list[dict[str, str]]:
    return [vars(credit) for credit in sorted(set(credits))]


def from_records(records: Iterable[Any]) -> list[Credit]:
    return [Credit(*(str(record.get(key, UNKNOWN)) for key in ("role", "name", "licence"))) for record in records]


def data_credits(utterances: Iterable[Utterance]) -> list[Credit]:
    """The speech's own terms, and those of the models that wrote its transcripts."""
    credits = set()
    for utterance in utterances:
        origin = utterance.provenance
        role = "restricted speech" if origin["tier"] == RESTRICTED else "speech"
        credits |= {Credit(role, origin["source"], origin["licence"]), *from_records(origin.get("labelled_by", ()))}
    return sorted(credits)


def permitted(data: Dataset, restricted: bool, remedy: str = "set `train.restricted: true`") -> Dataset:
    """Without tier D, unless `restricted` allows it."""
    kept = [u for u in data.utterances if restricted or u.provenance["tier"] != RESTRICTED]
    if len(kept) == len(data.utterances):
        return data
    notice = f"{data.path}: left out {len(data.utterances) - len(kept)} utterances of tier D; with permission, {remedy}"
    if not kept:
        raise InputError(notice.replace("left out", "all its"))
    say_once(notice)
    return replace(data, utterances=kept)


def terms(credits: Sequence[Credit]) -> list[str]:
    """What the credits mean for a model, as sentences."""
    groups = {
        "It is non-commercial, because of": [c for c in credits if NON_COMMERCIAL.search(c.licence)],
        "Share-alike terms come with": [c for c in credits if SHARE_ALIKE.search(c.licence)],
        "Each use needs permission from": [c for c in credits if c.role == "restricted speech"],
        "No licence is on record for": [c for c in credits if c.licence == UNKNOWN],
    }
    return [f"{opening} {', '.join(sorted({c.name for c in some}))}." for opening, some in groups.items() if some]
