"""Where a round's labels come from: the teachers and the student, or one of the two baselines."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from prova.corpus.data import Dataset, Manifest, Speech
from prova.corpus.licences import Credit
from prova.corpus.parts import Record, gathered, records_in_parts
from prova.errors import InputError
from prova.io.moves import located
from prova.io.progress import say_once
from prova.jobs.shards import Shard
from prova.recognition.model import Model
from prova.recognition.teach import nbests_of, teach
from prova.recognition.tune import scorable
from prova.search.lattices import Lattices
from prova.selftrain.calibrate import Calibration
from prova.selftrain.confidence_model import ConfidenceModel, fit_confidence_model
from prova.selftrain.constraints import Plausibility, confidence_floor
from prova.selftrain.ensemble import EnsembleRescorer, open_teacher, with_ensemble
from prova.selftrain.estep import EStep, PseudoLabel, PseudoLabels, settle
from prova.selftrain.history import ESTEP, TABLE, RoundHistory
from prova.selftrain.router import DISCARD
from prova.selftrain.settings import EmSettings
from prova.selftrain.teachers import TeacherLattices, TeacherNBests
from prova.settings import read_record

USELESS_WER = 90.0
Joining = Callable[[list[TeacherNBests]], list[TeacherNBests]]


@dataclass(frozen=True)
class Round:
    student: Model
    folder: Path
    key: str  # of all that its labels depend on
    earlier: Sequence[Path]  # the folders of the rounds before it


class TeacherLabels:
    """PROVA-MG. The student joins the teachers, and the confidence model is fitted again with it."""

    def __init__(self, routed: Path, settings: EmSettings, exempt: Container[str] = ()):
        record = read_record(routed / "route.json", "prova route")
        self.routed, self.settings, self.exempt = routed, settings, exempt
        calibrated = located(record["calibration"], routed)
        self.calibration = Calibration.load(calibrated)
        self.dev, teachers = Dataset.load(located(self.calibration.data, calibrated)), self.calibration.judge.teachers
        if settings.c3 and settings.min_teachers > len(teachers):
            raise InputError(
                f"`em.min_teachers` is {settings.min_teachers}, but there are {len(teachers)} teachers; lower it"
            )
        self.pool: Speech = Manifest.open(located(record["data"], routed))
        self.on_pool = TeacherLattices(self.pool, [located(one, routed) for one in record["lattices"]], teachers)
        self.on_dev = TeacherLattices(
            self.dev, [located(one, calibrated) for one in self.calibration.lattices], teachers
        )
        self.credits = self.on_pool.credits
        self.rescorers = [open_teacher(lattices) if settings.rescore else None for lattices in self.on_pool.lattices]
        files = [routed / TABLE, calibrated / "calibration.json", *self.on_pool.files]
        self.inputs: list[Any] = [*files, *map(bool, self.rescorers)]  # what the labels depend on, besides the pool

    def _held_out(self, student: Model) -> Dataset:
        """The calibration speech that the student was not trained on: a dev set, or a fold of the transcripts."""
        trained_on = set(student.overlap(self.dev))
        if not (rest := [u for u in scorable(self.dev) if u.id not in trained_on and (u.text or not trained_on)]):
            raise InputError(
                f"{student.name} was trained on {self.dev.path}, which the router was calibrated on; "
                "leave out --dev, or calibrate on that dev set"
            )
        return replace(self.dev, utterances=rest)

    def label(self, this: Round, shard: Shard | None = None) -> PseudoLabels | None:
        """Label the pool for a round. A shard only leaves its parts."""
        student, on_dev = this.student, self.on_dev
        if joins := student.fingerprint not in on_dev.teachers:
            teach(student, on_dev.partition, this.folder / "dev")
            on_dev = TeacherLattices(self.dev, [*on_dev.folders, this.folder / "dev"])
        dev, teachers = self._held_out(student), len(self.on_dev.teachers)
        ids = {utterance.id for utterance in dev}
        entries = [entry for entry in on_dev.entries() if entry.utterance.id in ids]
        # On a fold the teachers' own folds stand in for them, and on the pool each gives way to its teacher again.
        folds = [teacher and teacher.fold_for(dev.clips[0]) for teacher in self.rescorers]
        ensemble = EnsembleRescorer.tuned(
            student, [None if not fold or fold.overlap(dev) else fold for fold in folds], entries
        )
        whole = {fold.fingerprint: full for fold, full in zip(folds, self.rescorers, strict=True) if fold and full}
        on_pool = ensemble and replace(ensemble, members=tuple(whole.get(m.fingerprint, m) for m in ensemble.members))
        join = partial(with_ensemble, teachers=teachers, student=on_dev.teachers.index(student.fingerprint))
        fitted = fit_confidence_model(
            on_dev, self.calibration.settings, self.calibration.routing, join(entries, ensemble)
        )
        for name, rate in fitted.report["teacher_wer"].items():
            if rate >= USELESS_WER:
                say_once(f"{name} is of no use as a teacher: its WER on dev is {rate:.0f}")
        floor = confidence_floor(fitted.words.confidences, fitted.words.right, self.settings.precision)
        plausibility = (
            Plausibility.fit(student.lms, dev, self.settings.percentile, self.exempt) if student.lms else None
        )
        step = EStep(self.settings, teachers, floor, plausibility, ensemble is not None)

        def with_student(some: list[TeacherNBests]) -> list[TeacherNBests]:
            if joins:
                part = Dataset(self.pool.path, self.pool.profile, [entry.utterance for entry in some])
                nbests = nbests_of(student, part, student.config.search, skipping=False)[0]
                some = [replace(entry, nbests=(*entry.nbests, nbests[entry.utterance.id])) for entry in some]
            return join(some, on_pool)

        labels = self.filter_pool(this, fitted.estimator, step, with_student, shard)
        statistics = {
            "confidence_floor": floor,
            "consensus_dev_wer": fitted.report["consensus_wer"],
            "pooling": fitted.estimator.pooling.model_dump(),
            "committee": ensemble and {"weights": ensemble.weights, "lm_scale": ensemble.lm_scale},
        }
        return labels and replace(labels, statistics=labels.statistics | statistics)

    def filter_pool(
        self, this: Round, estimator: ConfidenceModel, step: EStep, with_student: Joining, shard: Shard | None
    ) -> PseudoLabels | None:
        """The E-step over the pool, with one part in memory at a time. `with_student` adds the student's lists."""
        pool, out = self.on_pool.partition, this.folder / ESTEP
        history = RoundHistory(pool, self.routed, this.earlier)

        def drafts(number: int, part: Dataset) -> Iterator[Record]:
            outcomes, earlier = history.part(number)
            pairs = zip(self.on_pool.batch(number, part), outcomes, strict=True)
            entries = [entry for entry, outcome in pairs if outcome != DISCARD]
            results = iter(estimator.route(with_student(entries)) if entries else ())
            for utterance, outcome in zip(part, outcomes, strict=True):
                yield step.draft(None if outcome == DISCARD else next(results), outcome, earlier.get(utterance.id))

        records_in_parts(pool, out, this.key, drafts, shard, "E-step on")
        return None if shard else settle(lambda: gathered(pool, out), step.settings)


class BaselineLabels:
    """One unfiltered text an utterance: the student's own best hypothesis, or the true transcript."""

    def __init__(self, pool: Path, settings: EmSettings):
        routed = (pool / "route.json").is_file()
        self.pool: Speech = Manifest.open(
            located(read_record(pool / "route.json", "prova route")["data"], pool) if routed else pool
        )
        self.oracle = settings.labels == "oracle"
        if self.oracle:
            Dataset.of(self.pool).transcribed("`em.labels: oracle`")
        self.inputs: list[Any] = []
        self.credits: list[Credit] = []

    def label(self, this: Round, shard: Shard | None = None) -> PseudoLabels | None:
        if not self.oracle:
            teach(this.student, self.pool, this.folder / "pool", shard=shard, skipping=True)
        if shard:
            return None
        texts = (
            (u.text for u in self.pool) if self.oracle else (nbest.text for _, nbest in Lattices(this.folder / "pool"))
        )
        return PseudoLabels(
            (PseudoLabel(u, {text: 1.0}) for u, text in zip(self.pool, texts, strict=True) if text), {}, iter(())
        )


Labeller = TeacherLabels | BaselineLabels
