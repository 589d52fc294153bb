"""`prova add-model`: giving a model a second acoustic model, for the embedded language."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from prova.confidence.fitting import CalibrationSettings
from prova.corpus.data import Dataset
from prova.corpus.licences import Credit, permitted
from prova.errors import InputError
from prova.io.progress import say
from prova.io.steps import Step
from prova.latents.settings import latents_of
from prova.lm.identifier import Identifier
from prova.models.acoustic import WINDOW_SECONDS
from prova.models.checkpoint import find_checkpoint, licence_of
from prova.models.settings import Pretrained
from prova.recognition.model import Model
from prova.recognition.recognisers import FirstPass
from prova.recognition.tune import calibrated, require_held_out
from prova.second_model.rescoring import second_model_rescorer, tune_rescoring
from prova.second_model.settings import SecondModel
from prova.text.profile import load_profile


def second_for(model: Model, name: str, language: str, tagged: Dataset | None) -> SecondModel:
    """Describe a second model. `tagged` trains a word identifier, for a model that cannot label switches."""
    checkpoint, identifier = find_checkpoint(name), None
    if not ((latents := latents_of(model.config.acoustic)) and latents.switches):
        if not tagged or not any(kind for u in tagged for _, kind in u.marked or ()):
            raise InputError(f"{model.name} cannot label switches; pass --train with speech that has tagged words")
        identifier = Identifier.from_tags(u.marked or [] for u in permitted(tagged, False, "make it another tier"))
    pretrained = Pretrained(name=checkpoint.name, revision=checkpoint.revision, languages=load_profile(language).codes)
    return SecondModel(acoustic=pretrained, identifier=identifier)


def add_model(model: Model, second: SecondModel, dev: Dataset, out: Path, calibration: CalibrationSettings) -> None:
    require_held_out(model.overlap(dev.transcribed("tuning")), model.name, dev)
    step = Step(out, "model", model.fingerprint, dev.fingerprint, second, calibration)
    if step.skipped():
        return
    first, search = model.changed(second=None).recogniser, model.config.search
    rescorer = second_model_rescorer(model.changed(second=second).config, first)
    assert rescorer
    dev = replace(dev, utterances=[utterance for utterance in dev if utterance.clip.duration <= WINDOW_SECONDS])
    references = list(map(model.config.language.normalise, dev.transcribed("tuning, in clips of up to 30 s,").texts))
    offered = []
    for clips, encoded in first.encode_batches(dev.clips):
        batch = map(partial(FirstPass, first), clips, first.search(clips, encoded, search), encoded)
        offered += rescorer.candidates(list(batch), search)
    rescorer = replace(rescorer, weights=tune_rescoring(offered, references))
    say(f"the second model counts for {rescorer.weights}")
    both = model.changed(second=second.model_copy(update={"rivalry": rescorer.weights}))
    result = calibrated(both, dev, [rescorer.rescored(*pair, search) for pair in offered], calibration)
    credit = Credit("second model", *licence_of(find_checkpoint(second.acoustic.name, second.acoustic.revision)))
    with step.outputs() as stage:
        result.crediting([credit]).save(stage)
