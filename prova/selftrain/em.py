"""`prova em`: rounds of labelling the pool and training on it, keeping the best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from prova.confidence.fitting import CalibrationSettings
from prova.corpus.checks import audio_test, sharing_audio
from prova.corpus.data import Dataset, Utterance, seconds_of, write_json_lines
from prova.corpus.licences import Credit, data_credits, is_permitted, require_permitted
from prova.corpus.parts import clear_parts
from prova.errors import InputError
from prova.io.atomic import write_json
from prova.io.files import table_writer
from prova.io.progress import say
from prova.io.steps import Step, digest, modified
from prova.jobs.shards import Shard
from prova.lm.texts import word_counts
from prova.models import processes
from prova.recognition.model import Model
from prova.recognition.tune import require_held_out, scorable, tuned
from prova.scoring.edits import word_errors
from prova.selftrain.estep import PseudoLabel, PseudoLabels
from prova.selftrain.history import ESTEP, LABELS, TABLE
from prova.selftrain.labellers import BaselineLabels, Labeller, Round, TeacherLabels
from prova.selftrain.plots import draw_rounds
from prova.selftrain.settings import EmSettings
from prova.settings import FORMAT, read_record
from prova.text.wildcards import wildcards_in
from prova.training.examples import Example, gold_examples
from prova.training.hooks import Source, annotated, annotations, training_examples
from prova.training.loop import evaluate, usable_dev
from prova.training.settings import TrainSettings
from prova.training.train import fit

Row = dict[str, Any]
TIE = 0.02  # WERs closer than this share are less than chance apart on a dev set of minutes; its loss is steadier


@dataclass(frozen=True)
class SelfTraining:
    gold: Dataset
    dev: Dataset
    settings: EmSettings
    train: TrainSettings
    calibration: CalibrationSettings
    truth: Dataset | None = None  # the pool's transcripts, read only to report the labels' accuracy
    exempt: Sequence[Path] = ()  # text whose words C4 lets through
    whole: tuple[Model, Dataset] | None = None  # where dev is a fold: the seed of all the transcripts, and those

    def on_a_fold(self, seed: Model) -> tuple["SelfTraining", Model]:
        """Make the seed's first fold the dev set. Returns that run, and the model that left the fold out."""
        if not seed.folds:
            raise InputError(
                f"{seed.name} has no folds; name held-out speech with --dev, or train the seed without one"
            )
        held_out = [u for u in self.gold if u.text and seed.fold_for(u.clip) is seed.folds[0]]
        if not (ids := {utterance.id for utterance in held_out}):
            raise InputError(
                f"{seed.name} was not trained on {self.gold.path}; --train names the seed's own transcripts"
            )
        gold = replace(self.gold, utterances=[utterance for utterance in self.gold if utterance.id not in ids])
        dev = replace(self.gold, utterances=held_out)
        return replace(self, gold=gold, dev=dev, whole=(seed, self.gold)), seed.folds[0]

    def run(self, seed: Model, source: Path, out: Path, shard: Shard | None = None, one_round: bool = False) -> None:
        """Self-train, and save the best round. `source` is route's output, or for a baseline the pool itself.

        A shard only does its share of the next round's E-step. With `one_round` no second round is trained.
        """
        settings, exempt = self.settings, word_counts(self.exempt, self.gold.profile)
        taught = settings.labels == "teachers"
        labeller = TeacherLabels(source, settings, exempt) if taught else BaselineLabels(source, settings)
        student = seed.crediting(self._credits(seed, labeller))
        whole = Step(out, "model", key := self._key(student, labeller), settings)
        if whole.skipped():
            return
        rows = [self._seed_row(seed, Step(out / "rounds" / "0", "round", key))]
        folders, stopped, trained = list[Path](), None, False
        while not stopped:
            step = Step(out / "rounds" / str(len(rows)), "model", key, len(rows), student.fingerprint)
            if not step.up_to_date():
                this = Round(student, step.out, step.key, tuple(folders))
                if shard:
                    labeller.label(this, shard)
                if shard or (one_round and trained):
                    return
                if not (trained := self._round(step, this, labeller)):
                    stopped = (
                        "no utterance of the pool passed routing and the constraints, so the teachers are of no use"
                    )
                    break
            student = Model.open(step.out)
            folders.append(step.out)
            rows.append(read_record(step.out / "round.json", "prova em"))
            say(round_line(rows[-1]))
            stopped = stopping_reason(rows, settings)
        if shard:
            return
        best = best_round(rows)
        seed = self.whole[0] if self.whole else seed
        kept = self._completed(Model.open(folders[best - 1]), out) if best else seed
        if not processes.is_first():
            return
        say(f"stopped after {len(rows) - 1} rounds: {stopped}")
        say(f"keeping round {best}" if best else "self-training did not improve on the seed, so the seed is kept")
        record = {"format": FORMAT, "best_round": best, "stopped": stopped, "settings": settings.model_dump()}
        with whole.outputs() as stage:
            kept.noting(seed=seed.name, pool=str(labeller.pool.path), round=best).save(stage)
            write_json(stage / "em.json", record | {"rounds": rows})
            draw_rounds(rows, stage / "rounds.png")

    def _completed(self, student: Model, out: Path) -> Model:
        """The student, trained last on the fold that served as dev too, and with the LMs that have its sentences."""
        if not self.whole:
            return student
        (seed, gold), checkpoint = self.whole, out / "checkpoint.pt"
        examples, closing = training_examples(gold, student.settings, self.train), self._closing(0)
        trained = fit(
            student.network(), examples, student.config.language, [], closing, checkpoint, student.train_clips
        )
        processes.wait_for_all()
        if processes.is_first():
            Step(out, checkpoint.name).clear()
        return replace(student, weights=trained.weights, train_clips=trained.train_clips, lms=seed.lms).noting(
            hours=gold.hours
        )

    def _credits(self, seed: Model, labeller: Labeller) -> list[Credit]:
        """Of all that will be trained on, once that is known to leave dev out."""
        require_held_out(seed.overlap(self.dev.transcribed("dev")), seed.name, self.dev)
        if not gold_examples(self.gold):
            raise InputError(f"{self.gold.path} holds no transcripts; --train names the seed's transcribed speech")
        pool = labeller.pool
        in_pool = {u.clip.fingerprint() for u in sharing_audio(pool, self.dev)}
        require_held_out([u.id for u in self.dev if u.clip.fingerprint() in in_pool], f"EM, {pool.path}", self.dev)
        require_permitted(pool, self.train.restricted)
        return [*labeller.credits, *data_credits(chain((u for u in self.gold if u.text), filter(self._allowed, pool)))]

    def _key(self, student: Model, labeller: Labeller) -> str:
        """More rounds, or other stopping rules, leave the earlier rounds as they were."""
        constant = self.settings.model_dump(exclude={"rounds", "min_rounds", "min_step"})
        data = [one and one.fingerprint for one in (self.gold, self.dev, self.truth)]
        examples = training_examples(self.gold, student.settings, self.train)
        ranks = [example.rank for example in examples]
        # Reading a large pool's audio in every job would take longer than the jobs.
        files = (modified(path) for path, _ in groupby(utterance.clip.path for utterance in labeller.pool))
        inputs = labeller.pool.listing, files, labeller.inputs, self.exempt, ranks, annotations(examples)
        return digest(student.fingerprint, student.credits, data, *inputs, constant, self.train, self.calibration)

    @cached_property
    def _transcribed(self) -> Callable[[Utterance], bool]:
        return audio_test(utterance for utterance in self.gold if utterance.text is not None)

    def _allowed(self, utterance: Utterance) -> bool:
        """Whether it may be trained on, and no person has transcribed it since."""
        return is_permitted(utterance, self.train.restricted) and not self._transcribed(utterance)

    def _seed_row(self, seed: Model, step: Step) -> Row:
        if step.up_to_date():
            return read_record(step.out / "round.json", "prova em")
        network, dev = seed.network(), scorable(self.dev)
        loss = evaluate(network, usable_dev(network, gold_examples(dev), self.train))["dev_loss"]
        texts = (nbest.text for nbest in seed.transcribe(dev.clips, seed.config.search))
        row = {"format": FORMAT, "round": 0, "dev_loss": loss, "dev_wer": word_errors(dev.texts, texts).rate}
        with step.outputs() as stage:
            write_json(stage / "round.json", row)
        return row

    def _round(self, step: Step, this: Round, labeller: Labeller) -> bool:
        """Label, train and tune. False if there is nothing to train on."""
        student, number = this.student, len(this.earlier) + 1
        if processes.place().count > 1:
            labeller.label(this, processes.place())
            processes.wait_for_all()
        found = labeller.label(this)
        labels = [label for label in found.labels if self._allowed(label.utterance)] if found else []
        if not (found and labels):
            return False
        trained = replace(self._train(student, labels, number, step.out), name=f"round {number}")
        if processes.is_first():
            self._save(step, trained.crediting(student.credits), this, labels, found)
        processes.wait_for_all()
        return True

    def _save(
        self, step: Step, trained: Model, this: Round, labels: Sequence[PseudoLabel], found: PseudoLabels
    ) -> None:
        trained = trained.noting(hours=self.gold.hours, pool_hours=_hours(labels))
        model = tuned(trained, self.dev, this.student.lms, this.student.config.search, self.calibration)
        origin = model.config.origin
        confidences = [label.confidence for label in labels if label.confidence is not None]
        row = {
            "format": FORMAT,
            "round": len(this.earlier) + 1,
            "utterances": len(labels),
            "hours": _hours(labels),
            **found.statistics,
            "confidence": sum(confidences) / len(confidences) if confidences else None,
            "label_wer": self._label_wer(labels),
            "dev_loss": origin["epochs"][origin["best_epoch"] - 1]["dev_loss"],
            "dev_wer": origin["dev_wer"],
        }
        records = ({"id": label.utterance.id, "weight": label.weight, "texts": label.texts} for label in labels)
        with step.outputs() as stage:
            model.save(stage)
            write_json_lines(stage / LABELS, records)
            with table_writer(stage / TABLE) as add:
                for key, outcome in found.outcomes:
                    add(key, outcome)
            write_json(stage / "round.json", row)
        for name in ("checkpoint.pt", "checkpoint-gold.pt"):
            Step(step.out, name).clear()
        clear_parts(step.out / ESTEP, 0)

    def _train(self, student: Model, labels: Sequence[PseudoLabel], number: int, folder: Path) -> Model:
        """The M-step. Pseudo-labels lean towards what the LM likes, so it ends on the transcribed speech alone."""
        settings, network, profile = self.settings, student.network(), student.config.language
        gold = training_examples(self.gold, student.settings, self.train)
        repeats = max(1, round(settings.gold_share / (1 - settings.gold_share) * _hours(labels) / self.gold.hours))
        pseudo = [
            Example(x.utterance.id, x.utterance.clip, tuple(x.texts), tuple(x.texts.values()), x.weight) for x in labels
        ]
        pseudo = [replace(e, wildcards=wildcards_in(" ".join(e.texts), profile.letters)) for e in pseudo]
        pool = replace(self.gold, utterances=[label.utterance for label in labels])
        pseudo = annotated(pseudo, Source(pool, student.settings, self.train, [label.confidence for label in labels]))
        mixed = self._mixed(number)
        model = fit(
            network, gold * repeats + pseudo, profile, [self.dev], mixed, folder / "checkpoint.pt", student.train_clips
        )
        if not settings.gold_epochs:
            return model
        closing = self._closing(number)
        return fit(network, gold, profile, [self.dev], closing, folder / "checkpoint-gold.pt", model.train_clips)

    def _mixed(self, number: int) -> TrainSettings:
        """How a round trains on pseudo-labels and transcripts together."""
        masks = {name: self.settings.masking * getattr(self.train, name) for name in ("time_mask", "channel_mask")}
        run = {"epochs": self.settings.epochs, "steps": None, "balance": 0.0, "seed": 1000 * self.train.seed + number}
        return self.train.model_copy(update=run | masks)

    def _closing(self, number: int) -> TrainSettings:
        """How it then trains on the transcripts alone."""
        mixed, epochs = self._mixed(number), max(1, self.settings.gold_epochs)
        rates = {name: self.settings.gold_rate * getattr(mixed, name) for name in ("head_lr", "lora_lr")}
        return mixed.model_copy(update={"epochs": epochs, "curriculum": None, **rates})

    def _label_wer(self, labels: Sequence[PseudoLabel]) -> float | None:
        truth = {u.id: u.text for u in scorable(self.truth) if u.text} if self.truth else {}
        known = [label for label in labels if label.utterance.id in truth]
        return word_errors(
            (truth[label.utterance.id] for label in known), (next(iter(label.texts)) for label in known)
        ).rate


def _hours(labels: Sequence[PseudoLabel]) -> float:
    return seconds_of(label.utterance for label in labels) / 3600


def best_round(rows: Sequence[Row]) -> int:
    """Choose the round with the lowest loss, of those whose dev WER is about the lowest and not above the seed's."""
    limit = min(rows[0]["dev_wer"], (1 + TIE) * min(row["dev_wer"] for row in rows))
    return min((n for n, row in enumerate(rows) if row["dev_wer"] <= limit), key=lambda n: rows[n]["dev_loss"])


def stopping_reason(rows: Sequence[Row], settings: EmSettings) -> str | None:
    """Say why EM should stop after these rounds, if it should. `rows[0]` is the seed's."""
    if len(rows) > settings.rounds:
        return "that was the last round"
    if len(rows) <= settings.min_rounds:
        return None
    if rows[-1]["dev_loss"] >= min(row["dev_loss"] for row in rows[:-1]):
        return "the held-out loss stopped improving"
    return "the drift bound saturated" if rows[-1].get("step", 1.0) < settings.min_step else None


def round_line(row: Row) -> str:
    parts = [f"kept {row['hours']:.2f} h in {row['utterances']} utterances"]
    if "drops" in row:
        parts += [f"{row['routed_out']} routed out", f"{row['rerouted']} left the reserve"]
        parts += [
            f"{name.upper()} dropped {d['utterances']} utterances and {d['alternatives']} alternatives "
            f"and doubted {d['words']} words"
            for name, d in row["drops"].items()
        ]
        parts += [f"KL drift {row['drift']:.3f} at step {row['step']:.2f}", f"mean confidence {row['confidence']:.3f}"]
    if row["label_wer"] is not None:
        parts.append(f"label WER {row['label_wer']:.2f}")
    return f"round {row['round']}: " + ", ".join(
        [*parts, f"held-out loss {row['dev_loss']:.3f}", f"dev WER {row['dev_wer']:.2f}"]
    )
