"""The losses for code-switching: a weight at points of interest, InfoNCE against near-misses, and MWER."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any, cast

from rapidfuzz.distance import Levenshtein
from torch import Tensor

from prova.codeswitch.settings import ExampleFields, LossFields, NearMiss
from prova.errors import InputError
from prova.grouping import grouped
from prova.text.tags import mixed_tokens, points_of_interest, tokens_of
from prova.training.examples import Sample
from prova.training.hooks import Scores, Source, TrainingHooks


class InterestWeight(TrainingHooks):
    def annotate(self, examples: list[Any], source: Source) -> list[Any]:
        loss, data = cast(LossFields, source.settings.loss), source.data
        if loss.interest_weight == 1 or source.confidences is not None:
            return examples
        if not any(utterance.marked for utterance in data):
            raise InputError(
                f"{data.path} has no tagged words for `train.loss.interest_weight`; tag them with prova tag"
            )
        if source.model.objective != "attention":
            raise InputError("CTC has no loss for each token, so `train.loss.interest_weight` cannot apply; remove it")
        return [
            replace(
                e, interest=tuple((tokens[n].start, tokens[n].end) for n in points_of_interest(tokens, loss.radius))
            )
            for e, tokens in zip(examples, (tokens_of(u.marked or []) for u in data), strict=True)
        ]

    def identity(self, example: Any) -> Sequence[Any]:
        return [example.interest]

    def loss(self, loss: Tensor, sample: Sample, scores: Scores, settings: Any) -> Tensor:
        if not (scores.tokens and (spans := cast(ExampleFields, sample.example).interest)):
            return loss
        at_interest = scores.tokens.within(sample.text, spans)
        return len(scores.losses) * weighted_mean(scores.losses, at_interest, settings.loss.interest_weight)


class Contrast(TrainingHooks):
    def annotate(self, examples: list[Any], source: Source) -> list[Any]:
        return [
            replace(e, near_misses=tuple(NearMiss(one["text"], f"{one['point']} {one['edit']}") for one in mined))
            for e, mined in zip(examples, _mined(source, "contrast", "near_misses"), strict=True)
        ]

    def identity(self, example: Any) -> Sequence[Any]:
        return [example.near_misses]

    def pruned(self, example: Any, unfit: Callable[[str], object]) -> Any:
        return replace(example, near_misses=tuple(one for one in example.near_misses if not unfit(one.text)))

    def competitors(self, example: Any, settings: Any, draw: random.Random) -> tuple[str, ...]:
        return varied(example.near_misses, settings.loss.negatives, draw)

    def loss(self, loss: Tensor, sample: Sample, scores: Scores, settings: Any) -> Tensor:
        if len(scores.totals) == 1:
            return loss
        compared = scores.totals if settings.loss.summed else scores.totals / scores.lengths
        return loss + scores.lengths[0] * settings.loss.contrast * info_nce(compared, settings.loss.sharpness)


class Mwer(TrainingHooks):
    def annotate(self, examples: list[Any], source: Source) -> list[Any]:
        return [replace(e, listed=tuple(x)) for e, x in zip(examples, _mined(source, "mwer", "nbest"), strict=True)]

    def identity(self, example: Any) -> Sequence[Any]:
        return [example.listed]

    def pruned(self, example: Any, unfit: Callable[[str], object]) -> Any:
        return replace(example, listed=tuple(text for text in example.listed if not unfit(text)))

    def competitors(self, example: Any, settings: Any, draw: random.Random) -> tuple[str, ...]:
        return example.listed

    def loss(self, loss: Tensor, sample: Sample, scores: Scores, settings: Any) -> Tensor:
        listed = sample.competitors.get(Mwer, ())
        errors = [Levenshtein.distance(mixed_tokens([sample.text]), mixed_tokens([text])) for text in listed]
        return loss + settings.loss.mwer * expected_errors(scores.totals[1:], errors) if listed else loss


def _mined(source: Source, loss: str, key: str) -> list[Any]:
    """What `prova near-miss` left under `key` for each transcript, if that loss is on."""
    if not getattr(source.settings.loss, loss) or source.confidences is not None:
        return [()] * len(source.data.utterances)
    records = [record if isinstance(record := u.custom.get("mined"), dict) else {} for u in source.data]
    if not any(records):
        raise InputError(
            f"{source.data.path} has no near-misses for `train.loss`; train on the output of prova near-miss"
        )
    return [record.get(key, ()) for record in records]


def varied(near_misses: Sequence[NearMiss], most: int, draw: random.Random) -> tuple[str, ...]:
    """Draw negatives, one of each kind in turn."""
    kinds = grouped(draw.sample(near_misses, len(near_misses)), lambda one: one.kind)
    return tuple(one.text for turn in zip_longest(*kinds.values()) for one in turn if one)[:most]


def weighted_mean(losses: Tensor, at_interest: Sequence[bool], weight: float) -> Tensor:
    weights = losses.new_tensor([weight if inside else 1.0 for inside in at_interest])
    return weights @ losses / weights.sum()


def info_nce(scores: Tensor, sharpness: float) -> Tensor:
    """Compute InfoNCE. `scores[0]` is the reference's, and the rest are the negatives'."""
    return -(sharpness * scores).log_softmax(dim=0)[0]


def expected_errors(scores: Tensor, errors: Sequence[int]) -> Tensor:
    """MWER: the word errors expected under a list's own posteriors, less their mean."""
    counts = scores.new_tensor(errors)
    return scores.softmax(dim=0) @ (counts - counts.mean())
