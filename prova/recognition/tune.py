"""Fitting a model's decoding to dev: LM weights, then the word calibrator."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from prova.confidence.features import Evidence, gather
from prova.confidence.fitting import CalibrationSettings, fit_words
from prova.corpus.data import Dataset
from prova.errors import InputError
from prova.jobs.progress import say
from prova.jobs.steps import Step
from prova.lm.query import LanguageModel
from prova.recognition.model import Model
from prova.scoring.errors import word_errors
from prova.search.consensus import Pooling
from prova.search.hypotheses import NBest, SearchSettings
from prova.search.tuning import DECODES, tune_weights


def own_evidence(nbest: NBest, seconds: float) -> Evidence:
    """The evidence for a model's best hypothesis, from its own list."""
    return gather(nbest.text.split(), [nbest], Pooling(), Pooling().pool([nbest]), seconds)


def require_unheard(overlap: Sequence[str], name: object, dev: Dataset) -> None:
    if overlap:
        raise InputError(
            f"{dev.path}: {len(overlap)} utterances (first: {overlap[0]}) are in the training data of {name}; "
            "tune and calibrate on speech that is held out"
        )


def tuned(
    model: Model,
    dev: Dataset,
    lms: Sequence[LanguageModel],
    search: SearchSettings,
    calibration: CalibrationSettings,
    decodes: int = DECODES,
) -> Model:
    """With one of `decodes`, the weights stay as they are in `search`."""
    require_unheard(model.overlap(dev.transcribed("tuning")), model.name, dev)
    if len(search.weights.lms) not in (0, len(lms)):
        raise InputError(f"`search.weights.lms` has {len(search.weights.lms)} weights for {len(lms)} LMs; remove it")
    model = replace(model, lms=tuple(lms))
    references = list(map(model.card.language.normalise, dev.texts))
    search, lists = tune_weights(model.recogniser, dev.clips, references, search, decodes)
    return calibrated(replace(model, card=model.card.model_copy(update={"search": search})), dev, lists, calibration)


def calibrated(model: Model, dev: Dataset, lists: Sequence[NBest], calibration: CalibrationSettings) -> Model:
    """`lists` are the model's own for dev."""
    references = list(map(model.card.language.normalise, dev.texts))
    evidence = [own_evidence(nbest, clip.duration) for nbest, clip in zip(lists, dev.clips, strict=True)]
    fit = fit_words(evidence, references, calibration)
    errors = word_errors(references, (nbest.text for nbest in lists))
    say(
        f"{dev.path}: {errors.line().lstrip('%')}" + (f" with weights {model.card.search.weights}" if model.lms else "")
    )
    card = model.card.model_copy(update={"calibrator": fit and fit.calibrator})
    return replace(model, card=card).noting(dev=str(dev.path), dev_wer=errors.rate, calibration=fit and fit.report())


def tune(
    model: Model,
    dev: Dataset,
    out: Path,
    lms: Sequence[LanguageModel],
    search: SearchSettings,
    calibration: CalibrationSettings,
) -> None:
    """`prova tune`. With no `lms` the model keeps its own."""
    lms = lms or model.lms
    step = Step(out, "model", model.fingerprint, dev.fingerprint, [lm.file for lm in lms], search, calibration)
    if step.up_to_date():
        say(f"{out} is up to date")
        return
    result = tuned(model, dev, lms, search, calibration)
    with step.outputs() as stage:
        result.save(stage)
