"""The curriculum: how hard an utterance is, and when training may first see it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from prova.confidence.calibrators import sigmoid
from prova.corpus.data import Dataset
from prova.errors import InputError
from prova.tone.prosody import ToneStatistics, f0_of, tonal_features
from prova.tone.settings import TrainFields
from prova.training.examples import Example
from prova.training.hooks import Source, TrainingHooks

STAGES = ((0.325, 0.4), (0.65, 0.8))  # until this share of the steps is done, the easiest this share of the data
TONAL_WEIGHTS = (0.3, 0.2, 1 / 6, 1 / 6, 1 / 6)
WER_SHARE = 0.7


def difficulties(wer: float, z_scores: np.ndarray) -> dict[str, float]:
    """The score under each curriculum, and the hybrid's tonal part. `wer` is a fraction."""
    capped, tonal = min(wer, 1.0), float(sigmoid(z_scores @ TONAL_WEIGHTS))
    return {"wer": capped, "tonal": tonal, "hybrid": WER_SHARE * capped + (1 - WER_SHARE) * tonal}


def ranks(ids: Sequence[str], scores: Sequence[float]) -> list[float]:
    """For each utterance, the share that are easier. Ids break ties."""
    order = sorted(range(len(ids)), key=lambda n: (scores[n], ids[n]))
    return (np.argsort(order) / len(ids)).tolist()


def ranked(examples: Sequence[Example], scores: Sequence[float]) -> list[Example]:
    places = ranks([example.id for example in examples], scores)
    return [replace(example, rank=rank) for example, rank in zip(examples, places, strict=True)]


class Curriculum(TrainingHooks):
    def admitted_share(self, done: float, settings: Any) -> float:
        return next((share for end, share in STAGES if settings.curriculum and done < end), 1.0)

    def annotate(self, examples: list[Any], source: Source) -> list[Any]:
        """Rank transcripts by the scores of `prova tone-score`, and pseudo-labels by their confidence."""
        if not (kind := cast(TrainFields, source.settings).curriculum):
            return examples
        if source.confidences is not None:
            return ranked(examples, _estimated(source.data, source.confidences, kind))
        if lacking := [u.id for u in source.data if not isinstance(u.custom.get("tone"), dict)]:
            raise InputError(
                f"{source.data.path}: {len(lacking)} utterances have no difficulty (first: {lacking[0]}); "
                "for a curriculum, train on the output of prova tone-score"
            )
        return ranked(examples, [utterance.custom["tone"][kind] for utterance in source.data])


def _estimated(data: Dataset, confidences: Sequence[float | None], kind: str) -> list[float]:
    """A pseudo-label's WER is estimated from its confidence. The baselines' have none, and count as alike in that."""
    features = [tonal_features(f0_of(clip)) if kind == "hybrid" else None for clip in data.clips]
    z_scores = map(ToneStatistics.fit(features).z_scores, features)
    return [difficulties(1 - (c or 0.5), z)[kind] for c, z in zip(confidences, z_scores, strict=True)]
