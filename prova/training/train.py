"""`prova train`: from transcribed speech, in one language or several, to a tuned model directory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from prova.confidence.fitting import CalibrationSettings
from prova.corpus.checks import report_overlap
from prova.corpus.data import Dataset, by_language
from prova.corpus.licences import data_credits, permitted
from prova.errors import InputError
from prova.io.progress import say
from prova.io.steps import Step
from prova.lm.fusion import Fusion
from prova.lm.query import LanguageModel
from prova.models import processes
from prova.models.checkpoint import find_checkpoint
from prova.models.network import Network
from prova.models.settings import ModelSettings
from prova.recognition.model import Model, save_models
from prova.recognition.tune import require_held_out, scorable, tuned
from prova.search.hypotheses import SearchSettings
from prova.text.profile import Profile
from prova.text.units import Units
from prova.text.wildcards import without
from prova.training.examples import Example, gold_examples
from prova.training.folds import folds_of
from prova.training.hooks import annotations, hooks, training_examples
from prova.training.loop import train_network
from prova.training.settings import LossSettings, TrainSettings


@dataclass(frozen=True)
class Language:
    data: Dataset
    dev: Dataset | None
    lms: Sequence[LanguageModel]


def new_network(
    settings: ModelSettings, sets: Sequence[Dataset], seed: int, examples: Sequence[Example] = ()
) -> Network:
    """Build a network for the languages of `sets`, with one vocabulary."""
    torch.manual_seed(seed)
    units = Units.from_texts(without(e.texts[0], e.wildcards) for data in sets for e in gold_examples(data))
    network = Network(settings, units, sets[0].profile.codes if len(sets) == 1 else ())
    for conditioner in network.conditioners:
        conditioner.fit(sets, examples)
    return network


def fit(
    network: Network,
    examples: Sequence[Example],
    profile: Profile,
    devs: Sequence[Dataset],
    settings: TrainSettings,
    checkpoint: Path,
    train_clips: frozenset[str] = frozenset(),
) -> Model:
    """Train a network, and return it as an untuned model. `train_clips` is what it was trained on before."""
    train_clips |= {example.clip.fingerprint() for example in examples}
    for dev in devs:
        require_held_out([u.id for u in dev.utterances if u.clip.fingerprint() in train_clips], checkpoint.parent, dev)
    held_out = [example for dev in devs for example in gold_examples(scorable(dev))]
    progress = train_network(network, examples, held_out, settings, checkpoint)
    origin = {"train": settings.model_dump(), "best_epoch": progress.best_epoch, "epochs": progress.history}
    return Model.of(network, profile, train_clips, **origin, steps=len(progress.losses))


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
    """Train a model, tune it on `devs` or with none by cross-validation, and save it.

    A `start` brings its own architecture and weights, and unless there are `lms` its decoding too.
    """
    languages = _languages([permitted(data, settings.restricted) for data in sets], devs, lms)
    if start and len(languages) > 1:
        raise InputError(f"{start.name} can be trained further on one language at a time; leave out the others")
    if start and Path(start.name).resolve() == out.resolve():
        raise InputError(f"{out} is the model to start from; choose another output directory")
    for hook in hooks():
        model = hook.resolve(model, [one.data for one in languages], start and start.settings)
    examples = [
        e for one in languages for e in training_examples(one.data, start.settings if start else model, settings)
    ]
    credits = data_credits(u for language in languages for u in language.data.utterances if u.text)
    inputs = [(one.data.fingerprint, one.dev and one.dev.fingerprint, [lm.file for lm in one.lms]) for one in languages]
    credits += start.credits if start else []
    origin = start.fingerprint if start else find_checkpoint(model.backbone, model.revision).revision
    ranks, sections = [example.rank for example in examples], (model, settings, search, calibration)
    step = Step(out, "model", inputs, ranks, credits, origin, *sections, *annotations(examples))
    if step.skipped():
        return
    for language in languages:
        _check(language)
    run = _Run(languages, model, settings, start, out)
    folds = [] if devs else run.folds(examples)
    trained = run.models(examples, "checkpoint")
    if not processes.is_first():
        return
    with TemporaryDirectory() as scratch:
        models = []
        for number, (language, own) in enumerate(zip(languages, trained, strict=True)):
            own = own.crediting(credits).noting(data=str(language.data.path), hours=language.data.hours)
            own = replace(own, folds=tuple(fold[number].crediting(credits) for fold in folds))
            held_out, folder = language.dev or language.data, Path(scratch) / str(number)
            if start and not language.lms:
                own = own.noting(start=start.name)
                models.append(tuned(own, held_out, start.lms, start.config.search, calibration, 1, folder))
            else:
                models.append(tuned(own, held_out, language.lms, search, calibration, scratch=folder))
        with step.outputs() as stage:
            save_models(models, stage)
    for checkpoint in run.temporary:
        Step(out, checkpoint.name).clear()


def train_untuned(data: Dataset, model: ModelSettings, settings: TrainSettings, scratch: Path) -> Model:
    """Train a new model of one language with nothing held out, keeping its checkpoints in `scratch`."""
    run = _Run([Language(data, None, ())], model, settings, None, scratch)
    return run.models(training_examples(data, model, settings), "checkpoint")[0]


@dataclass
class _Run:
    """Trains models that differ only in their examples."""

    languages: Sequence[Language]
    model: ModelSettings
    settings: TrainSettings
    start: Model | None
    out: Path
    temporary: list[Path] = field(default_factory=list)  # the checkpoints of all but the final training

    def folds(self, examples: Sequence[Example]) -> list[list[Model]]:
        """For each fold, the model of each language that was trained without it."""
        if self.start and (overlap := self.start.overlap(self.languages[0].data)):
            raise InputError(
                f"{self.start.name} was trained on {len(overlap)} of these utterances (first: {overlap[0]}), "
                "so they cannot be cross-validated; name held-out speech with --dev"
            )
        count, models = self.settings.folds, []
        for number, parts in enumerate(zip(*(folds_of(one.data, count) for one in self.languages), strict=True), 1):
            say(f"fold {number}/{count}: holding out {60 * sum(part.hours for part in parts):.1f} minutes")
            held_out = {clip.fingerprint() for part in parts for clip in part.clips}
            kept = [example for example in examples if example.clip.fingerprint() not in held_out]
            models.append(self.models(kept, f"checkpoint-fold{number}"))
            self.temporary.append(self.out / f"checkpoint-fold{number}.pt")
        say("training on all the transcripts")
        return models

    def models(self, examples: Sequence[Example], checkpoint: str) -> list[Model]:
        """Train one network, and return it as a model of each language."""
        network = self.start.network() if self.start else self._new_network(examples, checkpoint)
        profiles, devs = [one.data.profile for one in self.languages], [one.dev for one in self.languages if one.dev]
        train_clips = self.start.train_clips if self.start else frozenset()
        shared = fit(network, examples, profiles[0], devs, self.settings, self.out / f"{checkpoint}.pt", train_clips)
        return [Model.of(network, profile, shared.train_clips, **shared.config.origin) for profile in profiles]

    def _new_network(self, examples: Sequence[Example], checkpoint: str) -> Network:
        sets, settings = [language.data for language in self.languages], self.settings
        network = new_network(self.model, sets, settings.seed, examples)
        if len(network.upper) and not network.decoder and settings.head_epochs:
            # The gradients of a random head would only damage the encoder.
            say("training the head alone, before the encoder is adapted")
            frozen = new_network(self.model.model_copy(update={"cut": None, "cache": True}), sets, settings.seed)
            frozen.frozen.also += network.frozen.outputs.values() if network.frozen.cached else ()  # in one pass
            alone = {"epochs": settings.head_epochs, "steps": None, "loss": LossSettings(ctc=settings.loss.ctc)}
            self.temporary.append(self.out / f"{checkpoint}-head.pt")
            train_network(frozen, examples, [], settings.model_copy(update=alone), self.temporary[-1])
            network.load_weights(network.weights() | frozen.weights())
        return network


def _languages(sets: Sequence[Dataset], devs: Sequence[Dataset], lms: Sequence[LanguageModel]) -> list[Language]:
    merged = by_language(sets)
    for data in merged:
        if not any(data.texts):
            raise InputError(
                f"{data.path} holds no transcripts; train on transcribed speech, and give the rest to prova em"
            )
    devs = [dev.transcribed("dev") for dev in by_language(devs)]
    if len(merged) == 1 and len(devs) <= 1:
        return [Language(merged[0], devs[0] if devs else None, lms)]
    languages = []
    for data in merged:
        dev = next((dev for dev in devs if dev.profile.is_language(data.profile.code)), None)
        if devs and dev is None:
            raise InputError(f"{data.path} is in '{data.profile.code}', but no --dev is; give one for each language")
        own = [lm for lm in lms if data.profile.is_language((lm.record.get("language") or {}).get("code", ""))]
        languages.append(Language(data, dev and replace(dev, profile=data.profile), own))
    if spare := [lm for lm in lms if not any(lm in language.lms for language in languages)]:
        raise InputError(f"{spare[0].file} is in none of the training languages; make it with prova lm --language")
    if len(devs) > len(languages):
        raise InputError("a --dev is in a language with no training data; leave it out")
    return languages


def _check(language: Language) -> None:
    data, dev = language.data, language.dev
    if dev and any(data.profile.normalise(text) != text for text in dev.texts):
        raise InputError(
            f"{dev.path} is spelled by other rules than {data.path}; prepare both with the same --language"
        )
    Fusion(language.lms)  # a bad LM should fail now, not after training
    if dev:
        report_overlap(data, dev)
    if untranscribed := data.texts.count(""):
        say(f"{data.path}: skipped {untranscribed} utterances that have no transcript")
    if unspelled := [example for example in gold_examples(data) if example.wildcards]:
        say(
            f"{data.path}: {len(unspelled)} utterances have numbers or unclear words, which stand for any speech "
            f"(first: '{unspelled[0].wildcards[0]}' in {unspelled[0].id}); "
            "list digits that are spelling under the profile's `letters`"
        )
