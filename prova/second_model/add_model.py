"""`prova add-model`: giving a model a second acoustic model, for the embedded language."""

from dataclasses import replace
from pathlib import Path

from prova.confidence.fitting import CalibrationSettings
from prova.corpus.data import Dataset
from prova.corpus.licences import Credit, permitted
from prova.errors import InputError
from prova.io.progress import say
from prova.io.steps import Step
from prova.lm.identifier import Identifier
from prova.models.backbones import WINDOW_SECONDS
from prova.models.checkpoint import find_checkpoint, licence_of
from prova.recognition.model import Model, Pretrained, Second
from prova.recognition.tune import calibrated, require_held_out
from prova.second_model.rescoring import TwoModelRecogniser, tune_rescoring
from prova.text.profile import load_profile


def second_for(model: Model, name: str, language: str, tagged: Dataset | None) -> Second:
    """`tagged` teaches a word identifier, for a model without a labeller of its own."""
    checkpoint, identifier = find_checkpoint(name), None
    if not (model.latents and model.latents.switches):
        if not tagged or not any(kind for u in tagged for _, kind in u.marked or ()):
            raise InputError(f"{model.name} cannot label switches; pass --train with speech that has tagged words")
        identifier = Identifier.from_tags(u.marked or [] for u in permitted(tagged, False, "make it another tier"))
    pretrained = Pretrained(name=checkpoint.name, revision=checkpoint.revision, languages=load_profile(language).codes)
    return Second(acoustic=pretrained, identifier=identifier)


def add_model(model: Model, second: Second, dev: Dataset, out: Path, calibration: CalibrationSettings) -> None:
    require_held_out(model.overlap(dev.transcribed("tuning")), model.name, dev)
    step = Step(out, "model", model.fingerprint, dev.fingerprint, second, calibration)
    if step.up_to_date():
        say(f"{out} is up to date")
        return
    recogniser, search = _with(model, second).recogniser, model.config.search
    assert isinstance(recogniser, TwoModelRecogniser)
    dev = replace(dev, utterances=[utterance for utterance in dev if utterance.clip.duration <= WINDOW_SECONDS])
    references = list(map(model.config.language.normalise, dev.transcribed("tuning, in clips of up to 30 s,").texts))
    cases = [
        case for encoded in recogniser.encode_batches(dev.clips) for case in recogniser.candidates(encoded, search)
    ]
    recogniser.rivalry = tune_rescoring(cases, references)
    say(f"the second model counts for {recogniser.rivalry}")
    both = _with(model, second.model_copy(update={"rivalry": recogniser.rivalry}))
    result = calibrated(both, dev, [recogniser.rescored(*case, search) for case in cases], calibration)
    credit = Credit("second model", *licence_of(find_checkpoint(second.acoustic.name, second.acoustic.revision)))
    with step.outputs() as stage:
        result.crediting([credit]).save(stage)


def _with(model: Model, second: Second) -> Model:
    return replace(model, config=model.config.model_copy(update={"second": second}))
