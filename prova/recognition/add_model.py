"""`prova add-model`: giving a model a second acoustic model, for the embedded language."""

from dataclasses import replace
from pathlib import Path

from prova.confidence.fitting import CalibrationSettings
from prova.corpus.data import Dataset
from prova.corpus.licences import Credit
from prova.errors import InputError
from prova.jobs.progress import say
from prova.jobs.steps import Step
from prova.models.backbones import WINDOW_SECONDS
from prova.models.checkpoint import find_checkpoint, licence_of
from prova.recognition.model import Model, Second, Stock
from prova.recognition.tune import calibrated, require_unheard
from prova.search.second import TwoModelRecogniser, tune_rivalry
from prova.text.profile import load_profile


def add_model(
    model: Model, name: str, language: str, dev: Dataset, out: Path, calibration: CalibrationSettings
) -> None:
    checkpoint = find_checkpoint(name)
    if not (model.latents and model.latents.switches):
        raise InputError(f"{model.name} cannot label switches; train it on tagged speech with `model.latents: {{}}`")
    require_unheard(model.overlap(dev.transcribed("tuning")), model.name, dev)
    second = Second(
        acoustic=Stock(name=checkpoint.name, revision=checkpoint.revision, languages=load_profile(language).codes)
    )
    step = Step(out, "model", model.fingerprint, dev.fingerprint, second, calibration)
    if step.up_to_date():
        say(f"{out} is up to date")
        return
    both = replace(model, card=model.card.model_copy(update={"second": second}))
    recogniser, search = both.recogniser, model.card.search
    assert isinstance(recogniser, TwoModelRecogniser)
    short = replace(dev, utterances=[utterance for utterance in dev if utterance.clip.duration <= WINDOW_SECONDS])
    recogniser.rivalry = tune_rivalry(
        recogniser, short.clips, list(map(model.card.language.normalise, short.texts)), search
    )
    say(f"the second model counts for {recogniser.rivalry}")
    card = both.card.model_copy(update={"second": second.model_copy(update={"rivalry": recogniser.rivalry})})
    result = calibrated(replace(both, card=card), dev, list(recogniser.transcribe(dev.clips, search)), calibration)
    with step.outputs() as stage:
        result.crediting([Credit("second model", *licence_of(checkpoint))]).save(stage)
