"""`prova curve`: a model's error with less of its transcripts and of its text, and from that with more."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from prova.corpus.data import Dataset, Utterance, by_language, seconds_of
from prova.errors import InputError
from prova.io.atomic import write_json
from prova.io.progress import say
from prova.io.steps import Step
from prova.jobs.shards import by_seconds
from prova.lm.leave_out import other_words, without_sentences
from prova.lm.query import LanguageModel, unload_lms
from prova.recognition.model import Model
from prova.recognition.tune import require_held_out, scorable
from prova.scoring.edits import matches, total_edits, word_errors
from prova.settings import FORMAT, read_record
from prova.training.settings import TrainSettings
from prova.training.train import train_untuned

SPEECH_SHARES = (1, 1 / 2, 1 / 4)
TEXT_SHARES = (1, 1 / 4, 1 / 16)  # further apart, since doubling the text changes less
MULTIPLES = (2, 4)
HELD_OUT_SECONDS = 600.0  # the most that each point decodes
FLATTENING = 0.75  # a doubling gains this share of what the one before it gained

Point = dict[str, float]


@dataclass(frozen=True)
class Trial:
    """A model, the speech that it was trained on, and speech that it was not."""

    model: Model
    lms: Sequence[LanguageModel]  # as `prova lm` left them, with their texts
    trained_on: Dataset
    held_out: Dataset
    unseen: Sequence[Utterance]  # transcripts that are in the LMs, but that the model was not trained on

    @classmethod
    def of(cls, model: Model, data: Dataset, dev: Dataset | None, lms: Sequence[LanguageModel]) -> "Trial":
        """Hold out `dev`, or without one take the model's first fold and the speech that it left out."""
        if [lm.unit for lm in lms] != [lm.unit for lm in model.lms]:
            raise InputError(f"{model.name} has {len(model.lms)} LMs; name each with --lm, in the order of prova train")
        if not (dev or model.folds):
            raise InputError(f"{model.name} has no folds; name held-out speech with --dev")
        own = model if dev else model.folds[0]
        known = [u for u in data if u.text and u.clip.fingerprint() in model.train_clips]
        used = {u.id for u in known if u.clip.fingerprint() in own.train_clips}
        unseen = [u for u in known if u.id not in used]
        if not (used and (dev or unseen)):
            raise InputError(f"{model.name} was not trained on {data.path}; name the model's own transcripts")
        held_out = scorable(dev.transcribed("dev") if dev else replace(data, utterances=unseen))
        require_held_out(own.overlap(held_out), model.name, held_out)
        trained_on = replace(data, utterances=[u for u in known if u.id in used])
        return cls(own, lms, trained_on, _sample(held_out, HELD_OUT_SECONDS), unseen)

    def with_less_speech(self, share: float, scratch: Path) -> tuple[Model, float]:
        """Train the model, and estimate its LMs, on a share of its speech. Returns the minutes too."""
        part = _sample(self.trained_on, share * seconds_of(self.trained_on))
        settings = TrainSettings.parse(self.model.config.origin.get("train", {}), self.model.name)
        trained = train_untuned(part, self.model.settings, settings, scratch).changed(search=self.model.config.search)
        kept = {utterance.id for utterance in part}
        return replace(
            trained, lms=self._lms([u for u in self.trained_on if u.id not in kept], 1, scratch)
        ), 60 * part.hours

    def with_less_text(self, share: float, scratch: Path) -> Model:
        """Give the model LMs that have a share of the text besides the transcripts."""
        return replace(self.model, lms=self._lms([], share, scratch))

    def _lms(self, dropped: Sequence[Utterance], share: float, scratch: Path) -> tuple[LanguageModel, ...]:
        sentences = [utterance.text or "" for utterance in (*self.unseen, *dropped)]
        found = [without_sentences(lm, sentences, scratch / str(n), share) for n, lm in enumerate(self.lms)]
        if None in found:
            folder = self.lms[found.index(None)].file.parent
            raise InputError(f"{folder} does not hold its texts; name the LM that prova lm made, not a model's copy")
        return tuple(filter(None, found))

    def errors(self, model: Model) -> Point:
        """Decode the held-out speech, and measure the errors. Unknown words are those that no word LM has."""
        references = self.held_out.texts
        texts = [nbest.text for nbest in model.transcribe(self.held_out.clips, model.config.search)]
        point = {"wer": word_errors(references, texts).rate or 0.0, "cer": total_edits(references, texts).rate or 0.0}
        if vocabularies := [lm.model for lm in model.lms if lm.unit == "word"]:
            words = [word for reference in references for word in reference.split()]
            places = [
                n for ref, text in zip(references, texts, strict=True) for n in matches(ref.split(), text.split())
            ]
            unknown = np.array([not any(word in known for known in vocabularies) for word in words])
            wrong = np.array(places) < 0
            point |= {
                "unknown": float(unknown.mean()),
                "errors_unknown": float((unknown & wrong).sum() / max(1, wrong.sum())),
            }
        unload_lms()
        return point


def learning_curve(
    model: Model, sets: Sequence[Dataset], dev: Dataset | None, lms: Sequence[LanguageModel], out: Path
) -> dict[str, Any]:
    """Measure both curves, with the model's own decoding weights at every point. Returns what `curve.json` holds."""
    data, *others = by_language(sets)
    if others:
        raise InputError(f"{others[0].path} is in another language than {data.path}; give one language at a time")
    trial = Trial.of(model, data, dev, lms)
    inputs = trial.model.fingerprint, data.fingerprint, trial.held_out.fingerprint, [lm.file for lm in lms]
    if (step := Step(out, "curve", *inputs)).skipped():
        return read_record(out / "curve.json", "prova curve")
    step.check(["curve.json"])
    words = max(map(other_words, lms), default=0)
    with TemporaryDirectory() as folder:
        say("learning curve: all the transcripts and text")
        whole = trial.errors(trial.with_less_text(1, Path(folder, "whole")))
        speech, text = [whole | {"size": 60 * trial.trained_on.hours}], [whole | {"size": float(words)}]
        for share in SPEECH_SHARES[1:]:
            say(f"learning curve: {share:.0%} of the transcripts")
            smaller, minutes = trial.with_less_speech(share, Path(folder, f"speech-{share}"))
            speech.append(trial.errors(smaller) | {"size": minutes})
        for share in TEXT_SHARES[1:] if words else ():
            say(f"learning curve: {share:.0%} of the text")
            text.append(
                trial.errors(trial.with_less_text(share, Path(folder, f"text-{share}"))) | {"size": share * words}
            )
    minutes = seconds_of([*trial.trained_on, *trial.unseen]) / 60
    record = {
        "format": FORMAT,
        "held_out_minutes": 60 * trial.held_out.hours,
        "transcripts": _curve(speech, minutes),
        "text": _curve(text, words) if words else None,
    }
    with step.outputs() as stage:
        write_json(stage / "curve.json", record)
    return read_record(out / "curve.json", "prova curve")


def expected_wer(points: Sequence[Point], size: float) -> float:
    """Extend a curve from its first point, which is its largest.

    A straight line through the logarithms gives the gain of a doubling. Real curves flatten, so each further doubling
    is expected to gain less. More data is never expected to do harm.
    """
    sizes, rates = (np.log2([max(point[key], 0.01) for point in points]) for key in ("size", "wer"))
    gain = max(0.0, -np.polyfit(sizes, rates, 1)[0]) if np.ptp(sizes) else 0.0
    doublings = np.log2(size) - sizes[0]
    return float(points[0]["wer"] * 2 ** (-gain * FLATTENING * (1 - FLATTENING**doublings) / (1 - FLATTENING)))


def curve_lines(record: dict[str, Any]) -> list[str]:
    lines = []
    for kind, unit in (("transcripts", "{:.1f} minutes"), ("text", "{:,.0f} words")):
        for key, verb in (("points", "WER"), ("expected", "expected WER")) if record[kind] else ():
            points = sorted(record[kind][key], key=lambda point: point["size"])
            lines += [f"{kind}, {unit.format(point['size'])}: {verb} {point['wer']:.1f}" for point in points]
    return lines


def _curve(points: Sequence[Point], size: float) -> dict[str, Any]:
    """The points, and what is expected with all that there is, which is `size`, and with each multiple of that."""
    expected = [{"size": times * size, "wer": expected_wer(points, times * size)} for times in (1, *MULTIPLES)]
    return {"points": points, "expected": expected}


def _sample(data: Dataset, seconds: float) -> Dataset:
    """Draw a fixed sample of about that length, which holds every shorter one."""
    shuffled = random.Random(0).sample(data.utterances, len(data.utterances))
    return replace(data, utterances=next(by_seconds(shuffled, seconds, lambda utterance: utterance.clip.duration)))
