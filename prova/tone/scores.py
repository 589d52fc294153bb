"""`prova tone-score`: each utterance's tonal features and difficulty."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from prova.confidence.fitting import CalibrationSettings
from prova.corpus.data import Dataset, Utterance, write_data
from prova.corpus.parts import PARTS, Record, gathered, records_in_parts
from prova.errors import InputError
from prova.io.atomic import write_json
from prova.io.sheets import write_sheet
from prova.io.steps import Step, digest
from prova.jobs.shards import Shard
from prova.models.settings import ModelSettings
from prova.recognition.model import Model
from prova.scoring.edits import word_errors
from prova.search.hypotheses import SearchSettings
from prova.settings import FORMAT, read_record
from prova.tone.curriculum import difficulties, ranks
from prova.tone.plots import draw_scores
from prova.tone.prosody import FEATURES, ToneStatistics, f0_of, tonal_features
from prova.tone.settings import ToneSettings
from prova.training.settings import TrainSettings
from prova.training.train import train

FOLDS = 2
QUINTILES = 5


def cross_fitted(data: Dataset, dev: Dataset, out: Path, model: ModelSettings, settings: TrainSettings) -> list[Model]:
    """Train models that have each missed a share of `data`. Readings of one sentence are missed together."""
    sentences = sorted({text for text in data.texts if text}, key=digest)
    if len(sentences) < FOLDS:
        raise InputError(f"{data.path} has too few sentences to train on some and score the rest; pass --model")
    folds = {text: number % FOLDS for number, text in enumerate(sentences)}
    plain = (
        model.model_copy(update={"tone": ToneSettings()}),
        settings.model_copy(update={"curriculum": None}),
        SearchSettings(greedy=True),
        CalibrationSettings(),
    )
    for fold in range(FOLDS):
        rest = [u for u in data.utterances if u.text and folds[u.text] != fold]
        train([replace(data, utterances=rest)], [dev], out / "folds" / str(fold), (), *plain)
    return [Model.open(out / "folds" / str(fold)) for fold in range(FOLDS)]


def tone_score(data: Dataset, models: Sequence[Model], out: Path, shard: Shard | None = None) -> dict[str, Any] | None:
    """Writes the scored utterances. Returns what `tone.json` holds; a shard only leaves its parts."""
    data.require_apart(out)
    utterances = [utterance for utterance in data.utterances if utterance.text]
    if not utterances:
        raise InputError(f"{data.path} holds no transcripts; a difficulty needs them, and prova em ranks a pool itself")
    step = Step(out, "tone", data.fingerprint, [u.cut for u in utterances], [model.fingerprint for model in models])
    if step.skipped():
        return None if shard else read_record(out / "tone.json", "prova tone-score")

    def measured(_: int, part: Dataset) -> Iterator[Record]:
        for utterance, rate in zip(part, _held_out_rates(part.utterances, models), strict=True):
            own = tonal_features(f0_of(utterance.clip))
            yield {"wer": rate, "features": None if own is None else own.tolist()}

    if seen := [u.id for u in utterances if all(u.clip.fingerprint() in model.train_clips for model in models)]:
        raise InputError(
            f"{data.path}: {len(seen)} utterances (first: {seen[0]}) are in the training data of {models[0].name}; "
            "leave out --model and pass --dev, and models will be trained that have each missed half of them"
        )
    transcribed = replace(data, utterances=utterances)
    records_in_parts(transcribed, out / PARTS, step.key, measured, shard, "scoring")
    if shard:
        return None
    found = [record for _, record in gathered(transcribed, out / PARTS)]
    rates, features = [one["wer"] for one in found], [one["features"] and np.array(one["features"]) for one in found]
    statistics = ToneStatistics.fit(features)
    rows: list[dict[str, Any]] = [
        difficulties(rate, statistics.z_scores(own))
        | dict(zip(FEATURES, [None] * len(FEATURES) if own is None else own.tolist(), strict=True))
        for rate, own in zip(rates, features, strict=True)
    ]
    ids = [utterance.id for utterance in utterances]
    for row, rank in zip(rows, ranks(ids, [row["hybrid"] for row in rows]), strict=True):
        row |= {name: round(value, 6) for name, value in row.items() if value is not None}
        row["quintile"] = 1 + int(QUINTILES * rank + 1e-9)
    record = {
        "format": FORMAT,
        "data": str(data.path),
        "models": [model.name for model in models],
        "statistics": statistics.model_dump(),
        "utterances": len(rows),
        "without_pitch": sum(own is None for own in features),
        "means": {name: float(np.mean([row[name] for row in rows])) for name in ("wer", "tonal", "hybrid")},
    }
    with step.outputs() as stage:
        cuts = [u.annotated(u.text, tone=row) for u, row in zip(utterances, rows, strict=True)]
        write_data(stage, cuts, data.profile, kind="tone-score", source=str(data.path))
        write_sheet(
            stage / "scores.tsv", ["id", *rows[0]], ([key, *row.values()] for key, row in zip(ids, rows, strict=True))
        )
        write_json(stage / "tone.json", record)
        draw_scores(utterances, rows, stage / "scores.png")
    return record


def _held_out_rates(utterances: Sequence[Utterance], models: Sequence[Model]) -> list[float]:
    """Each utterance's WER under the first model that has not trained on it.

    The search is greedy, since an LM made for training has usually memorised these very sentences.
    """
    scorers = [next((m for m in models if u.clip.fingerprint() not in m.train_clips), None) for u in utterances]
    rates = {}
    for model in models:
        own = [u for u, scorer in zip(utterances, scorers, strict=True) if scorer is model]
        lists = model.recogniser.transcribe([u.clip for u in own], model.config.search.changed(greedy=True))
        for utterance, nbest in zip(own, lists, strict=True):
            reference = model.config.language.normalise(utterance.text or "")
            rates[utterance.id] = (word_errors([reference], [nbest.text]).rate or 0.0) / 100
    return [rates[utterance.id] for utterance in utterances]
