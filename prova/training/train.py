"""`prova train`: from transcribed speech, in one language or several, to a tuned model directory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from prova.confidence.fitting import CalibrationSettings
from prova.corpus.checks import report_overlap
from prova.corpus.data import Dataset, by_language
from prova.corpus.licences import data_credits, permitted
from prova.errors import InputError
from prova.jobs.progress import say
from prova.jobs.steps import Step
from prova.lm.fusion import Fusion
from prova.lm.query import LanguageModel
from prova.lm.varieties import Varieties
from prova.models import processes
from prova.models.checkpoint import find_checkpoint
from prova.models.network import Network
from prova.models.settings import ModelSettings
from prova.models.tone import ToneStatistics, f0_of, tonal_features
from prova.recognition.model import Model, save_models
from prova.recognition.tune import require_unheard, tuned
from prova.search.hypotheses import SearchSettings
from prova.text.profile import Profile
from prova.text.units import Units
from prova.training.curriculum import training_examples
from prova.training.examples import Example, gold_examples, notes
from prova.training.latents import found_in
from prova.training.loop import train_network
from prova.training.settings import TrainSettings


@dataclass(frozen=True)
class Language:
    data: Dataset
    dev: Dataset
    lms: Sequence[LanguageModel]


def new_network(settings: ModelSettings, sets: Sequence[Dataset], seed: int) -> Network:
    """A network for the languages of `sets`, with one vocabulary."""
    torch.manual_seed(seed)
    units = Units.from_texts(text for data in sets for text in data.texts)
    network = Network(settings, units, sets[0].profile.codes if len(sets) == 1 else ())
    for data in sets if network.hears_pitch else ():
        features = [tonal_features(f0_of(utterance.clip)) for utterance in data.utterances if utterance.text]
        if neutral := sum(row is None for row in features):
            say(f"{data.path}: {neutral} utterances have no pitch, and get neutral tonal features")
        network.statistics |= dict.fromkeys(data.profile.codes, ToneStatistics.fit(features))
    return network


def fit(
    network: Network,
    examples: Sequence[Example],
    profile: Profile,
    devs: Sequence[Dataset],
    settings: TrainSettings,
    checkpoint: Path,
    heard: frozenset[str] = frozenset(),
) -> Model:
    """`heard` is what the network has been trained on before."""
    heard |= {example.clip.fingerprint() for example in examples}
    for dev in devs:
        require_unheard([u.id for u in dev.utterances if u.clip.fingerprint() in heard], checkpoint.parent, dev)
    held_out = [example for dev in devs for example in gold_examples(dev)]
    progress = train_network(network, examples, held_out, settings, checkpoint)
    origin = {"train": settings.model_dump(), "best_epoch": progress.best_epoch, "epochs": progress.history}
    return Model.of(network, profile, heard, **origin, steps=len(progress.losses))


def train(
    sets: Sequence[Dataset],
    devs: Sequence[Dataset],
    out: Path,
    lms: Sequence[LanguageModel],
    model: ModelSettings,
    settings: TrainSettings,
    search: SearchSettings,
    calibration: CalibrationSettings,
    start: Model | None = None,
) -> None:
    """A `start` brings its own architecture and weights, and unless there are `lms` its decoding too."""
    languages = _languages([permitted(data, settings.restricted) for data in sets], devs, lms)
    if start and len(languages) > 1:
        raise InputError(f"{start.name} can be trained further on one language at a time; leave out the others")
    if start and Path(start.name).resolve() == out.resolve():
        raise InputError(f"{out} is the model to start from; choose another output directory")
    model = model.model_copy(
        update={"latents": start.latents if start else found_in(model.latents, [one.data for one in languages])}
    )
    examples = [
        example for language in languages for example in training_examples(language.data, settings, model.latents)
    ]
    credits = data_credits(u for language in languages for u in language.data.utterances if u.text)
    inputs = [(one.data.fingerprint, one.dev.fingerprint, [lm.file for lm in one.lms]) for one in languages]
    credits += start.credits if start else []
    origin = start.fingerprint if start else find_checkpoint(model.backbone, model.revision).revision
    step = Step(
        out,
        "model",
        inputs,
        [e.rank for e in examples],
        credits,
        origin,
        model,
        settings,
        search,
        calibration,
        *notes(examples),
    )
    if step.up_to_date():
        say(f"{out} is up to date")
        return
    for language in languages:
        _check(language)
    network = start.network() if start else new_network(model, [language.data for language in languages], settings.seed)
    if model.latents and not start:
        sizes = len(model.latents.dialects), len(model.latents.registers)
        network.varieties = Varieties.estimate([e.texts[0] for e in examples], [e.labels for e in examples], *sizes)
    devs = [language.dev for language in languages]
    shared = fit(
        network,
        examples,
        languages[0].data.profile,
        devs,
        settings,
        out / "checkpoint.pt",
        start.heard if start else frozenset(),
    )
    if not processes.is_first():
        return
    models = []
    for language in languages:
        own = Model.of(network, language.data.profile, shared.heard, **shared.card.origin).crediting(credits)
        own = own.noting(data=str(language.data.path), hours=language.data.hours)
        if start and not language.lms:
            models.append(
                tuned(own.noting(start=start.name), language.dev, start.lms, start.card.search, calibration, 1)
            )
        else:
            models.append(tuned(own, language.dev, language.lms, search, calibration))
    with step.outputs() as stage:
        save_models(models, stage)


def _languages(sets: Sequence[Dataset], devs: Sequence[Dataset], lms: Sequence[LanguageModel]) -> list[Language]:
    merged = by_language(sets)
    for data in merged:
        if not any(data.texts):
            raise InputError(
                f"{data.path} holds no transcripts; train on transcribed speech, and give the rest to prova em"
            )
    devs = [dev.transcribed("dev") for dev in by_language(devs)]
    if len(merged) == len(devs) == 1:
        return [Language(merged[0], devs[0], lms)]
    languages = []
    for data in merged:
        dev = next((dev for dev in devs if dev.profile.is_language(data.profile.code)), None)
        if dev is None:
            raise InputError(f"{data.path} is in '{data.profile.code}', but no --dev is; give one for each language")
        own = [lm for lm in lms if data.profile.is_language((lm.record.get("language") or {}).get("code", ""))]
        languages.append(Language(data, replace(dev, profile=data.profile), own))
    if spare := [lm for lm in lms if not any(lm in language.lms for language in languages)]:
        raise InputError(f"{spare[0].file} is in none of the training languages; make it with prova lm --language")
    if len(devs) > len(languages):
        raise InputError("a --dev is in a language with no training data; leave it out")
    return languages


def _check(language: Language) -> None:
    data, dev = language.data, language.dev
    if any(data.profile.normalise(text) != text for text in dev.texts):
        raise InputError(
            f"{dev.path} is spelled by other rules than {data.path}; prepare both with the same --language"
        )
    Fusion(language.lms)  # a bad LM should fail now, not after training
    report_overlap(data, dev)
    if untranscribed := data.texts.count(""):
        say(f"{data.path}: skipped {untranscribed} utterances that have no transcript")
