"""`prova train`: from transcribed speech to a tuned model directory."""

from collections.abc import Sequence
from pathlib import Path

import torch

from prova.confidence.fitting import CalibrationSettings
from prova.corpus.data import Dataset
from prova.corpus.prep import report_overlap
from prova.errors import InputError
from prova.jobs.progress import say
from prova.jobs.steps import Step
from prova.lm.fusion import Fusion
from prova.lm.query import LanguageModel
from prova.models.checkpoint import find_checkpoint
from prova.models.network import Network
from prova.models.settings import ModelSettings
from prova.recognition.model import Model
from prova.recognition.tune import require_unheard, tuned
from prova.search.hypotheses import SearchSettings
from prova.text.profile import Profile
from prova.text.units import Units
from prova.training.examples import Example, gold_examples
from prova.training.loop import train_network
from prova.training.settings import TrainSettings


def new_network(settings: ModelSettings, units: Units, profile: Profile, seed: int) -> Network:
    torch.manual_seed(seed)
    return Network(settings, units, profile.codes)


def fit(
    network: Network,
    examples: Sequence[Example],
    profile: Profile,
    dev: Dataset,
    settings: TrainSettings,
    checkpoint: Path,
    heard: frozenset[str] = frozenset(),
) -> Model:
    """`heard` is what the network has been trained on before."""
    heard |= {example.clip.fingerprint() for example in examples}
    require_unheard([u.id for u in dev.utterances if u.clip.fingerprint() in heard], checkpoint.parent, dev)
    progress = train_network(network, examples, gold_examples(dev), settings, checkpoint)
    origin = {"train": settings.model_dump(), "best_epoch": progress.best_epoch, "epochs": progress.history}
    return Model.of(network, profile, heard, **origin)


def train(
    data: Dataset,
    dev: Dataset,
    out: Path,
    lms: Sequence[LanguageModel],
    model: ModelSettings,
    settings: TrainSettings,
    search: SearchSettings,
    calibration: CalibrationSettings,
) -> None:
    examples = gold_examples(data, settings.speeds)
    if not examples:
        raise InputError(
            f"{data.path} holds no transcripts; train on transcribed speech, and give the rest to prova em"
        )
    revision = find_checkpoint(model.backbone, model.revision).revision
    inputs = (data.fingerprint, dev.transcribed("dev").fingerprint, revision, [lm.file for lm in lms])
    step = Step(out, "model", *inputs, model, settings, search, calibration)
    if step.up_to_date():
        say(f"{out} is up to date")
        return
    if any(data.profile.normalise(text) != text for text in dev.texts):
        raise InputError(
            f"{dev.path} is spelled by other rules than {data.path}; prepare both with the same --language"
        )
    Fusion(lms)  # a bad LM should fail now, not after training
    report_overlap(data, dev)
    if len(examples) < len(data.utterances):
        say(f"{data.path}: skipped {len(data.utterances) - len(examples)} utterances that have no transcript")
    network = new_network(model, Units.from_texts(data.texts), data.profile, settings.seed)
    trained = fit(network, examples, data.profile, dev, settings, out / "checkpoint.pt")
    result = tuned(trained, dev, lms, search, calibration)
    with step.outputs() as stage:
        result.noting(data=str(data.path), hours=data.hours).save(stage)
