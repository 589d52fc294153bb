"""Where a round's labels come from: the teachers and the student, or one of the two baselines."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Protocol, cast

from prova.corpus.data import Dataset
from prova.corpus.licences import Credit
from prova.errors import InputError
from prova.jobs.progress import say_once, track
from prova.recognition.model import Model
from prova.recognition.teach import teach
from prova.search.consensus import Distribution
from prova.search.lattices import Lattices
from prova.selftrain.calibrate import Calibration
from prova.selftrain.committee import Committee, open_teacher, with_committee
from prova.selftrain.constraints import Plausibility, confidence_floor
from prova.selftrain.estep import EStep, Label
from prova.selftrain.judge import fit_judge
from prova.selftrain.panel import Panel
from prova.selftrain.router import Outcome
from prova.selftrain.settings import EmSettings
from prova.settings import read_record
from prova.text.files import read_table

USELESS_WER = 90.0


class Labeller(Protocol):
    pool: Dataset
    inputs: list[Any]  # what its labels depend on, besides the pool
    outcomes: dict[str, Outcome]
    credits: list[Credit]  # of its teachers

    def label(
        self, student: Model, earlier: Mapping[str, Distribution], work: Path
    ) -> tuple[list[Label], dict[str, Any]]: ...


class TeacherLabels:
    """PROVA-MG. The student joins the teachers' panel, and the judge is fitted again with it."""

    def __init__(self, routed: Path, settings: EmSettings):
        record = read_record(routed / "route.json", "prova route")
        self.settings, self.calibration = settings, Calibration.load(Path(record["calibration"]))
        self.pool, dev = Dataset.load(Path(record["data"])), Dataset.load(Path(self.calibration.data))
        teachers = self.calibration.judge.teachers
        if settings.c3 and settings.min_teachers > len(teachers):
            raise InputError(
                f"`em.min_teachers` is {settings.min_teachers}, but there are {len(teachers)} teachers; lower it"
            )
        self.on_pool = Panel(self.pool, list(map(Path, record["lattices"])), teachers)
        self.on_dev = Panel(dev, list(map(Path, self.calibration.lattices)), teachers)
        self.outcomes = cast(dict[str, Outcome], read_table(routed / "utt2outcome"))
        if self.outcomes.keys() != {utterance.id for utterance in self.pool.utterances}:
            raise InputError(
                f"{self.pool.path} has changed since {routed} was made; run prova teach and prova route again"
            )
        self.credits = self.on_pool.credits
        self.rescorers = [open_teacher(lattices) if settings.rescore else None for lattices in self.on_pool.lattices]
        files = [routed / "utt2outcome", Path(record["calibration"]) / "calibration.json", *self.on_pool.files]
        self.inputs: list[Any] = [*files, *map(bool, self.rescorers)]

    def _with(self, student: Model, panel: Panel, out: Path) -> Panel:
        if student.fingerprint in panel.teachers:
            return panel
        teach(student, panel.data, out)
        return Panel(panel.data, [*panel.folders, out])

    def label(
        self, student: Model, earlier: Mapping[str, Distribution], work: Path
    ) -> tuple[list[Label], dict[str, Any]]:
        on_dev, on_pool = (
            self._with(student, self.on_dev, work / "dev"),
            self._with(student, self.on_pool, work / "pool"),
        )
        cases = on_dev.cases()
        committee = Committee.tuned(student, self.rescorers, cases)
        join = partial(
            with_committee,
            committee=committee,
            teachers=len(self.on_dev.teachers),
            student=on_dev.teachers.index(student.fingerprint),
        )
        fitted = fit_judge(on_dev, self.calibration.settings, self.calibration.routing, join(cases))
        for name, rate in fitted.report["teacher_wer"].items():
            if rate >= USELESS_WER:
                say_once(f"{name} is of no use as a teacher: its WER on dev is {rate:.0f}")
        floor = confidence_floor(fitted.words.confidences, fitted.words.right, self.settings.precision)
        # A character model judges spelling, which is what tells a rare word from a wrong one.
        lm = min(student.lms, key=lambda lm: ("char", "subword", "word").index(lm.unit), default=None)
        plausibility = Plausibility.fit(lm, on_dev.data.texts, self.settings.percentile) if lm else None
        batches = track(on_pool.batches(), len(on_pool.lattices[0].stems), "E-step")
        verdicts = (verdict for batch in batches for verdict in fitted.judge.verdicts(join(batch)))
        step = EStep(self.settings, len(self.on_pool.teachers), floor, plausibility, committee is not None)
        labels, statistics = step.run(verdicts, self.outcomes, earlier)
        return labels, statistics | {
            "consensus_dev_wer": fitted.report["consensus_wer"],
            "pooling": fitted.judge.pooling.model_dump(),
            "committee": committee and {"weights": committee.weights, "lm_scale": committee.lm_scale},
        }


class BaselineLabels:
    """One unfiltered text an utterance: the student's own best hypothesis, or the true transcript."""

    def __init__(self, pool: Path, settings: EmSettings):
        routed = (pool / "route.json").is_file()
        self.pool = Dataset.load(Path(read_record(pool / "route.json", "prova route")["data"]) if routed else pool)
        self.oracle = settings.labels == "oracle"
        if self.oracle:
            self.pool.transcribed("`em.labels: oracle`")
        self.inputs: list[Any] = []
        self.outcomes: dict[str, Outcome] = {}
        self.credits: list[Credit] = []

    def label(
        self, student: Model, earlier: Mapping[str, Distribution], work: Path
    ) -> tuple[list[Label], dict[str, Any]]:
        texts = self.pool.texts
        if not self.oracle:
            teach(student, self.pool, work / "pool")
            texts = [nbest.text for _, nbest in Lattices(work / "pool")]
        return [
            Label(utterance, {text: 1.0}) for utterance, text in zip(self.pool.utterances, texts, strict=True) if text
        ], {}
