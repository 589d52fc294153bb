"""The curriculum: how hard an utterance is, and when training may first see it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prova.confidence.calibrators import sigmoid
from prova.corpus.data import Dataset
from prova.errors import InputError
from prova.latents.labels import labelled
from prova.models.settings import LatentSettings
from prova.training.examples import Example, gold_examples, with_switches
from prova.training.settings import TrainSettings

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


def admitted_share(done: float) -> float:
    return next((share for end, share in STAGES if done < end), 1.0)


def training_examples(data: Dataset, settings: TrainSettings, latents: LatentSettings | None = None) -> list[Example]:
    """One language's transcribed speech, ranked by `prova tone-score`'s scores if there is a curriculum."""
    examples = labelled(with_switches(gold_examples(data, settings.speeds), data, settings.loss), data, latents)
    if not settings.curriculum:
        return examples
    scores = [u.custom.get("tone") for u in data.utterances if u.text]
    if lacking := [example.id for example, score in zip(examples, scores, strict=True) if not isinstance(score, dict)]:
        raise InputError(
            f"{data.path}: {len(lacking)} utterances have no difficulty (first: {lacking[0]}); "
            "for a curriculum, train on the output of prova tone-score"
        )
    return ranked(examples, [score[settings.curriculum] for score in scores if score])
