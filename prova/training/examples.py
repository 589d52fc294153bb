"""What the loop trains on."""

from dataclasses import dataclass, replace
from typing import Any

from prova.corpus.audio import Clip
from prova.corpus.data import Dataset, Utterance
from prova.errors import InputError
from prova.latents.varieties import LatentLabels
from prova.text.tags import points_of_interest, tokens_of
from prova.text.wildcards import wildcards_in
from prova.training.settings import LossSettings


@dataclass(frozen=True)
class NearMiss:
    text: str
    kind: str  # of its point of interest and its edit; a visit's negatives are spread over these


@dataclass(frozen=True)
class Example:
    """A clip with a distribution over transcripts: one text for gold data, several for pseudo-labels.

    Each visit draws one text, which in expectation is the loss weighted over all, at the cost of one.
    """

    id: str
    clip: Clip
    texts: tuple[str, ...]
    probabilities: tuple[float, ...] = (1.0,)
    weight: float = 1.0
    speeds: tuple[float, ...] = (1.0,)
    language: str | None = None
    rank: float = 0.0  # for a curriculum: the share of its language's examples that are easier
    interest: tuple[tuple[int, int], ...] = ()  # the characters at the points of interest of a lone text
    near_misses: tuple[NearMiss, ...] = ()
    listed: tuple[str, ...] = ()  # a model's n-best list, for MWER
    labels: LatentLabels = LatentLabels()  # noqa: RUF009 (it is frozen)
    wildcards: tuple[str, ...] = ()  # the words of its texts that stand for speech without spelling it


def gold_examples(data: Dataset, speeds: tuple[float, ...] = (1.0,)) -> list[Example]:
    """An example for each utterance of `data` that has words."""
    code, letters = data.profile.code, data.profile.letters
    return [
        Example(u.id, u.clip, (u.text,), speeds=speeds, language=code, wildcards=wildcards_in(u.text, letters))
        for u in data.utterances
        if u.text
    ]


def with_switches(examples: list[Example], data: Dataset, loss: LossSettings) -> list[Example]:
    """`data`'s gold examples, with what `loss` needs of their tags and near-misses."""
    utterances = [utterance for utterance in data.utterances if utterance.text]
    if loss.interest_weight != 1 and not any(utterance.marked for utterance in utterances):
        raise InputError(f"{data.path} has no tagged words for `train.loss.interest_weight`; tag them with prova tag")
    if (loss.contrast or loss.mwer) and not any(map(_mined, utterances)):
        raise InputError(f"{data.path} has no near-misses for `train.loss`; train on the output of prova near-miss")
    completed = []
    for example, utterance in zip(examples, utterances, strict=True):
        tokens, mined = tokens_of(utterance.marked or []) if loss.interest_weight != 1 else [], _mined(utterance)
        near_misses = mined.get("near_misses", ()) if loss.contrast else ()
        completed.append(
            replace(
                example,
                interest=tuple((tokens[n].start, tokens[n].end) for n in points_of_interest(tokens, loss.radius)),
                near_misses=tuple(NearMiss(one["text"], f"{one['point']} {one['edit']}") for one in near_misses),
                listed=tuple(mined.get("nbest", ()) if loss.mwer else ()),
            )
        )
    return completed


def _mined(utterance: Utterance) -> dict[str, Any]:
    record = utterance.custom.get("mined")
    return record if isinstance(record, dict) else {}


def notes(examples: list[Example]) -> list[Any]:
    """What the examples have besides their speech and texts, for telling one run's inputs from another's."""
    rows = ((e.id, e.interest, e.near_misses, e.listed, e.labels != LatentLabels() and e.labels) for e in examples)
    return [row for row in rows if any(row[1:])]
