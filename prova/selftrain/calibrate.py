"""`prova calibrate`: fit the confidence model on transcribed speech, and check that the pool is like that speech."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from prova.confidence.calibrators import Calibrator, out_of_fold
from prova.confidence.fitting import CalibrationSettings
from prova.corpus.data import Dataset
from prova.errors import InputError
from prova.io.atomic import write_json
from prova.io.moves import located
from prova.io.steps import Step
from prova.prep.prepare import open_speech
from prova.search.lattices import Lattices
from prova.selftrain.confidence_model import ConfidenceFit, ConfidenceModel, fit_confidence_model
from prova.selftrain.plots import draw_reliability
from prova.selftrain.router import RouteSettings
from prova.selftrain.teachers import TeacherLattices
from prova.settings import FORMAT, Settings, read_record

SHIFT_SAMPLE = 600  # about how many of the pool's utterances are compared with dev
SHIFT_PARTS = 100  # from about this many of its parts
SHIFTED_AUC = 0.7


class Calibration(Settings):
    """What `calibration.json` holds."""

    format: int = FORMAT
    data: str
    lattices: tuple[str, ...]
    settings: CalibrationSettings
    routing: RouteSettings
    judge: ConfidenceModel

    @classmethod
    def load(cls, folder: Path) -> "Calibration":
        return cls.parse(read_record(folder / "calibration.json", "prova calibrate"), folder / "calibration.json")


def calibrate(
    dev: Dataset,
    lattices: Sequence[Path],
    out: Path,
    settings: CalibrationSettings,
    routing: RouteSettings,
    pool_lattices: Sequence[Path] = (),
) -> dict[str, Any]:
    """Fit and save the confidence model. Returns the report, whose figures are all out of fold."""
    outputs, pool = TeacherLattices(dev, lattices), None
    if pool_lattices:
        pool = TeacherLattices(open_speech(Lattices(pool_lattices[0]).source("data")), pool_lattices, outputs.teachers)
    folders = _as_recorded(outputs.folders, out)
    inputs = dev.fingerprint, folders, outputs.teachers, outputs.files, pool and pool.files, settings, routing
    if not (step := Step(out, "calibrate", *inputs)).skipped():
        fitted = fit_confidence_model(outputs, settings, routing)
        result = Calibration(
            data=str(dev.path.absolute()), lattices=folders, settings=settings, routing=routing, judge=fitted.estimator
        )
        with step.outputs() as stage:
            write_json(stage / "calibration.json", result.model_dump(mode="json"))
            shift = pool and measure_shift(fitted, pool)
            write_json(stage / "report.json", {"format": FORMAT, **fitted.report, "shift": shift})
            fits = {"Words": fitted.words, "Utterances": fitted.utterances}
            curves = {
                f"{name} ({len(fit.right)}, out of fold)": (fit.held_out, fit.right) for name, fit in fits.items()
            }
            draw_reliability(curves, stage / "reliability.png")
    return read_record(out / "report.json", "prova calibrate")


def _as_recorded(folders: Sequence[Path], out: Path) -> tuple[str, ...]:
    """Lattices that have moved along with `out` keep their old names, so that nothing is redone for the move."""
    with suppress(InputError):
        recorded = Calibration.load(out).lattices
        if [located(one, out) for one in recorded] == list(folders):
            return recorded
    return tuple(map(str, folders))


def measure_shift(fitted: ConfidenceFit, pool: TeacherLattices) -> dict[str, Any]:
    """How well a classifier tells the pool from dev by the router's features: at an AUC of 0.5, not at all.

    Calibrated confidences are left out. Dev's are out of fold and the pool's are not, which alone tells them apart.
    """
    from scipy.stats import ks_2samp, mannwhitneyu

    extent = pool.partition.extent
    spacing = max(1, extent.parts // SHIFT_PARTS)
    parts = islice(enumerate(pool.partition.parts()), 0, None, spacing)
    stride = max(1, extent.utterances // spacing // SHIFT_SAMPLE)
    sample = list(islice((entry for number, part in parts for entry in pool.batch(number, part)), 0, None, stride))
    rows = [result.features for result in fitted.estimator.route(sample)]
    names = [name for name in rows[0] if "confidence" not in name or name == "vad_confidence"]
    seen, unseen = (np.array([[row[name] for name in names] for row in side]) for side in (fitted.features, rows))
    order = np.random.default_rng(0).permutation(len(seen) + len(unseen))
    features, in_pool = np.concatenate([seen, unseen])[order], order >= len(seen)
    scores = out_of_fold(
        np.arange(len(order)), lambda a, b: Calibrator.fit("lightgbm", features[a], in_pool[a]).predict(features[b])
    )
    test = mannwhitneyu(scores[in_pool], scores[~in_pool], alternative="greater")
    auc = float(test.statistic / len(seen) / len(unseen))
    distances = dict(zip(names, ks_2samp(seen, unseen, method="asymp").statistic.tolist(), strict=True))
    means = [float(np.mean([row["mean_word_confidence"] for row in side])) for side in (fitted.features, rows)]
    return {
        "auc": auc,
        "shifted": bool(auc > SHIFTED_AUC and test.pvalue < 0.01),
        "dev_confidence": means[0],
        "pool_confidence": means[1],
        "most_shifted": dict(sorted(distances.items(), key=lambda item: -item[1])[:3]),
    }


def report_lines(report: dict[str, Any]) -> list[str]:
    lines = [f"teacher {name}: WER {rate:.2f}" for name, rate in report["teacher_wer"].items()]
    lines.append(f"consensus: WER {report['consensus_wer']:.2f}")
    for level in ("words", "utterances"):
        for method, scores in report[level]["methods"].items():
            nce = "undefined" if scores["nce"] is None else f"{scores['nce']:.3f}"
            chosen = " (chosen)" if method == report[level]["chosen"] else ""
            lines.append(f"{level}, {method}: ECE {scores['ece']:.3f}, NCE {nce}{chosen}")
    lines.append(f"router: accuracy {report['router_accuracy']:.3f}")
    if shift := report["shift"]:
        finding = "no marked shift"
        if shift["shifted"]:
            finding = (
                f"the pool differs, most in {next(iter(shift['most_shifted']))}; add a transcribed sample of it to dev"
            )
        confidences = (
            f"mean word confidence {shift['dev_confidence']:.3f} on dev, {shift['pool_confidence']:.3f} on the pool"
        )
        lines.append(f"shift: AUC {shift['auc']:.3f}, {confidences}: {finding}")
    return lines
