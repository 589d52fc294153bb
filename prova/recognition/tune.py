"""Fitting a model's decoding to held-out speech: LM weights, then the word calibrator.

That speech is a dev set, or the training transcripts themselves, each decoded by the fold's model that left it out.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from prova.confidence.evidence import own_evidence
from prova.confidence.fitting import CalibrationSettings, fit_words
from prova.corpus.data import Dataset
from prova.errors import InputError
from prova.io.progress import say
from prova.io.steps import Step
from prova.lm.leave_out import without_sentences
from prova.lm.query import LanguageModel
from prova.recognition.grid_search import DECODES, TuningSet, tune_weights
from prova.recognition.model import Model
from prova.scoring.edits import word_errors
from prova.search.hypotheses import NBest, SearchSettings
from prova.text.wildcards import wildcards_in


def require_held_out(overlap: Sequence[str], name: object, dev: Dataset) -> None:
    if overlap:
        raise InputError(
            f"{dev.path}: {len(overlap)} utterances (first: {overlap[0]}) are in the training data of {name}; "
            "tune and calibrate on speech that is held out"
        )


def scorable(data: Dataset) -> Dataset:
    """The transcribed utterances that have no wildcard, against which a right hypothesis would count as wrong.

    Where those are under half, all the transcribed ones serve better.
    """
    transcribed = [u for u in data if u.text is not None]
    spelled = [u for u in transcribed if not wildcards_in(u.text or "", data.profile.letters)]
    return replace(data, utterances=spelled if 2 * len(spelled) >= len(transcribed) else transcribed)


def tuned(
    model: Model,
    dev: Dataset,
    lms: Sequence[LanguageModel],
    search: SearchSettings,
    calibration: CalibrationSettings,
    decodes: int = DECODES,
    scratch: Path | None = None,
) -> Model:
    """Give the model these LMs, with weights and a calibrator that suit `dev`.

    If that is the training speech of a model with folds, they decode it, with LMs that are written under `scratch`.
    With one of `decodes`, the weights stay as they are in `search`.
    """
    if len(search.weights.lms) not in (0, len(lms)):
        raise InputError(f"`search.weights.lms` has {len(search.weights.lms)} weights for {len(lms)} LMs; remove it")
    if scratch and model.folds and model.overlap(dev):
        parts = _out_of_fold(model, dev, lms, scratch)
        folds = tuple(fold for fold, _ in parts)
    else:
        parts, folds = [(replace(model, lms=tuple(lms)), scorable(dev.transcribed("tuning")))], ()
    for own, part in parts:
        require_held_out(own.overlap(part), model.name, dev)
    normalise = model.config.language.normalise
    sets = [TuningSet(own.recogniser, part.clips, list(map(normalise, part.texts))) for own, part in parts]
    search, nbests = tune_weights(sets, search, decodes)
    held_out = replace(dev, utterances=[utterance for _, part in parts for utterance in part])
    result = calibrated(
        replace(model.changed(search=search), lms=tuple(lms)), held_out, nbests, calibration, len(folds)
    )
    return replace(result, folds=tuple(f.changed(search=search, calibrator=result.config.calibrator) for f in folds))


def _out_of_fold(
    model: Model, data: Dataset, lms: Sequence[LanguageModel], scratch: Path
) -> list[tuple[Model, Dataset]]:
    """Each fold's model with LMs that lack the sentences it left out, and those of them that can be scored."""
    parts, usable = [], {utterance.id for utterance in scorable(data)}
    for number, fold in enumerate(model.folds):
        own = [u for u in data if u.text and model.fold_for(u.clip) is fold]
        if tuple(lms) != model.lms:
            sentences = [utterance.text or "" for utterance in own]
            rebuilt = (_without(lm, sentences, scratch / f"{number}-{place}") for place, lm in enumerate(lms))
            fold = replace(fold, lms=tuple(rebuilt))
        parts.append((fold, replace(data, utterances=[u for u in own if u.id in usable])))
    return parts


def _without(lm: LanguageModel, sentences: Sequence[str], out: Path) -> LanguageModel:
    if rebuilt := without_sentences(lm, sentences, out):
        return rebuilt
    raise InputError(
        f"{lm.file.parent} does not hold its texts, so it cannot be cross-validated; "
        "make it again with prova lm, or name held-out speech with --dev"
    )


def calibrated(
    model: Model, dev: Dataset, nbests: Sequence[NBest], calibration: CalibrationSettings, folds: int = 0
) -> Model:
    """Fit the model's word calibrator to `nbests`, which are its own for dev, or those of that many `folds`."""
    references = list(map(model.config.language.normalise, dev.texts))
    evidence = [own_evidence(nbest, clip.duration) for nbest, clip in zip(nbests, dev.clips, strict=True)]
    fit = fit_words(evidence, references, calibration)
    errors = word_errors(references, (nbest.text for nbest in nbests))
    name = f"{dev.path}, held out in {folds} folds" if folds else str(dev.path)
    say(f"{name}: {errors.line().lstrip('%')}" + (f" with weights {model.config.search.weights}" if model.lms else ""))
    result = replace(model.changed(calibrator=fit and fit.calibrator), folds=())
    return result.noting(dev=name, dev_wer=errors.rate, calibration=fit and fit.report())


def tune(
    model: Model,
    dev: Dataset,
    out: Path,
    lms: Sequence[LanguageModel],
    search: SearchSettings,
    calibration: CalibrationSettings,
) -> None:
    """`prova tune`: save the model in `out`, tuned. With no `lms` it keeps its own."""
    lms = lms or model.lms
    step = Step(out, "model", model.fingerprint, dev.fingerprint, [lm.file for lm in lms], search, calibration)
    if step.skipped():
        return
    with TemporaryDirectory() as scratch:
        result = tuned(model, dev, lms, search, calibration, scratch=Path(scratch))
        with step.outputs() as stage:
            result.save(stage)
