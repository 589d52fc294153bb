"""Where speech came from and on what terms, and how those terms pass to what is made from it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from prova.corpus.data import UNKNOWN, Dataset, Speech, Utterance
from prova.errors import InputError
from prova.io.progress import say_once

TIERS = ("A", "B", "C", "D")  # transcribed, a checked machine transcript, untranscribed, and restricted
RESTRICTED = "D"
REMEDY = "set `train.restricted: true`"
NON_COMMERCIAL = re.compile(r"(?<![a-z])nc(?![a-z])|non[\s_-]*commercial", re.IGNORECASE)
SHARE_ALIKE = re.compile(r"(?<![a-z])sa(?![a-z])|share[\s_-]*alike|gpl|odbl", re.IGNORECASE)


@dataclass(frozen=True, order=True)
class Credit:
    role: str  # speech, restricted speech, backbone or teacher
    name: str
    licence: str


def checked_tier(written: object, where: str) -> str:
    if (tier := str(written).upper().removeprefix("TIER").strip()) not in TIERS:
        raise InputError(f"{where}: the tier is '{written}'; write A, B, C or D, or rename that column")
    return tier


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


def is_permitted(utterance: Utterance, restricted: bool) -> bool:
    return restricted or utterance.provenance["tier"] != RESTRICTED


def require_permitted(data: Speech, restricted: bool, remedy: str = REMEDY) -> None:
    """Say how much of tier D is left out, and refuse speech that is all of that tier."""
    counts = Counter(is_permitted(utterance, restricted) for utterance in data)
    if counts[False] and not counts[True]:
        raise InputError(f"{data.path}: all its speech is of tier D; with permission, {remedy}")
    if counts[False]:
        say_once(f"{data.path}: left out {counts[False]} utterances of tier D; with permission, {remedy}")


def permitted(data: Dataset, restricted: bool, remedy: str = REMEDY) -> Dataset:
    """Leave out tier D, unless `restricted` allows it."""
    require_permitted(data, restricted, remedy)
    return replace(data, utterances=[utterance for utterance in data if is_permitted(utterance, restricted)])


def terms(credits: Sequence[Credit]) -> list[str]:
    """What the credits mean for a model, as sentences."""
    groups = {
        "It is non-commercial, because of": [c for c in credits if NON_COMMERCIAL.search(c.licence)],
        "Share-alike terms come with": [c for c in credits if SHARE_ALIKE.search(c.licence)],
        "Each use needs permission from": [c for c in credits if c.role == "restricted speech"],
        "No licence is on record for": [c for c in credits if c.licence == UNKNOWN],
    }
    return [f"{opening} {', '.join(sorted({c.name for c in some}))}." for opening, some in groups.items() if some]
