"""Aligning the long transcripts that `prova prep field` finds, with models that it trains for the purpose.

Those models only choose times and stretches. They are not kept, so nothing that they learn reaches a recogniser.
"""

import os
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prova.align.settings import AlignSettings
from prova.corpus.audio_links import Cut
from prova.corpus.data import Dataset, Utterance, seconds_of
from prova.corpus.licences import is_permitted
from prova.errors import InputError
from prova.io.progress import say
from prova.jobs.shards import by_seconds
from prova.models.settings import ModelSettings
from prova.text.profile import Profile
from prova.training.settings import TrainSettings

if TYPE_CHECKING:
    from prova.recognition.model import Model

CHECKPOINTS = ".aligners"  # in the output, so that a stopped run resumes
LEAST_SECONDS = 60.0  # of speech from which a model is trained
LEAST_STEPS = 250


@dataclass(frozen=True)
class FieldAligner:
    """Replaces each utterance that is too long to train on with its stretches, and the rest of it as untranscribed."""

    settings: AlignSettings
    model: ModelSettings
    train: TrainSettings

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.settings, self._network, self.train.longest, self.train.restricted

    @property
    def _network(self) -> ModelSettings:
        """A plain head on the layers that the config's own model reads, so that both share the feature cache."""
        return ModelSettings(**self.model.model_dump(include={"backbone", "revision", "layers", "language"}))

    def __call__(
        self, cuts: Iterable[tuple[str, Cut]], texts: Mapping[str, str], profile: Profile, stage: Path, out: Path
    ) -> list[tuple[str, Cut]]:
        listed = [(split, Utterance.from_cut(cut)) for split, cut in cuts]
        splits = {u.id: split for split, u in listed if u.text and u.clip.duration > self.train.longest}
        kept = [(split, u.cut) for split, u in listed if u.id not in splits]
        if not splits:
            return kept
        long = Dataset(out, profile, [u for _, u in listed if u.id in splits])
        task = f"aligning {len(splits)} long transcripts with their {60 * long.hours:.1f} minutes of audio"
        if os.environ.get("PROVA_DRY_RUN") == "true":
            raise InputError(
                f"a full run begins by {task}, which trains a model with {self.model.backbone}, and the rest of the "
                "plan needs the result; to do only that, pass --stop-stage 0 in place of --dry-run"
            )
        say(task)
        from prova.align.outputs import AlignmentWriter  # only now, as these are slow to import
        from prova.align.speech import align_speech

        usable = [u for split, u in listed if split in ("", "train") and is_permitted(u, self.train.restricted)]
        timed = [u for u in usable if u.text and u.id not in splits]
        untimed = replace(long, utterances=_sample([u for u in usable if u.id in splits], 2 * self.settings.minutes))
        writer = AlignmentWriter(stage, out, subtitles=True)
        for one in writer.written(align_speech(self._best_model(timed, untimed, texts), long, texts)):
            kept += [(splits[one.utterance.id], cut) for cut in one.cuts()]
            kept += [("", cut) for cut in one.untranscribed_cuts() if not splits[one.utterance.id]]
        writer.report()
        return sorted(kept, key=lambda pair: pair[1]["id"])

    def _best_model(self, timed: Sequence[Utterance], untimed: Dataset, texts: Mapping[str, str]) -> "Model":
        """Start from a given, a trained or a stock model, and then train on what it aligns of `untimed`."""
        from prova.align.speech import align_speech
        from prova.recognition.model import Model

        settings = self.settings
        if not settings.model and seconds_of(timed) >= 60 * settings.timed_minutes:
            model = self._trained(replace(untimed, utterances=list(timed)), 0)
        else:
            model = Model.open(settings.model or settings.stock, profile=untimed.profile)
            say(f"the first alignment uses {model.name}")
        for number in range(1, settings.rounds + 1 if untimed.utterances else 0):
            stretches = [Utterance.from_cut(cut) for one in align_speech(model, untimed, texts) for cut in one.cuts()]
            say(f"round {number}: {seconds_of(stretches) / 60:.1f} of {60 * untimed.hours:.1f} minutes fit their text")
            if not stretches or seconds_of([*timed, *stretches]) < LEAST_SECONDS:
                say("that is too little to train a better model on; time a few minutes of transcript in ELAN")
                break
            model = self._trained(replace(untimed, utterances=[*timed, *stretches]), number)
        return model

    def _trained(self, data: Dataset, number: int) -> "Model":
        from prova.training.examples import gold_examples
        from prova.training.train import fit, new_network

        data = replace(data, utterances=_sample(data.utterances, self.settings.minutes))
        say(f"training a model to align with, on {60 * data.hours:.1f} minutes")
        settings = TrainSettings(speeds=(1.0,), longest=self.train.longest)
        batches = seconds_of(data) / settings.batch_seconds
        settings = settings.model_copy(update={"epochs": max(self.settings.epochs, round(LEAST_STEPS / batches))})
        network, checkpoint = new_network(self._network, [data], 0), data.path / CHECKPOINTS / f"checkpoint-{number}.pt"
        return fit(network, gold_examples(data), data.profile, [], settings, checkpoint)


def _sample(utterances: Sequence[Utterance], minutes: float) -> list[Utterance]:
    shuffled = random.Random(0).sample(utterances, len(utterances))
    return next(by_seconds(shuffled, 60 * minutes, lambda utterance: utterance.clip.duration), [])
