"""A recipe's RESULTS.md, from what its stages left in data/ and exp/."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from prova.corpus.data import CUTS, Dataset
from prova.io.atomic import staged_file, write_lines
from prova.io.markdown import cell, table
from prova.recipe.ablation_results import SETS, ablation_sections
from prova.recipe.confidences import judged_words
from prova.recipe.config import RecipeConfig
from prova.recipe.tables import difference, error_table, heading, p_value
from prova.scoring.confidence import ece, nce
from prova.scoring.score import Score, score_files
from prova.scoring.statistics import compare
from prova.settings import read_record

SYSTEMS = {
    "seed": "trained on the transcribed speech alone",
    "plain": "self-trained on its own best hypotheses, unfiltered",
    "final": "routed, constrained self-training",
    "oracle": "trained on the pool's true transcripts",
}


def write_results(recipe: Path, out: Path, config: RecipeConfig) -> None:
    exp = recipe / "exp"
    sets = [s for s in SETS if (recipe / "data" / s / CUTS).is_file()]
    names = [
        name
        for name in SYSTEMS
        if name in ("seed", "final") or all((exp / name / "decode" / s / "text").is_file() for s in sets)
    ]
    scores = {s: {name: score_files(recipe / "data" / s, exp / name / "decode" / s) for name in names} for s in sets}
    lines = heading()
    lines += _data(recipe)
    if sets:
        lines += _systems(scores, names)
    if "test" in sets:
        lines += _confidences(recipe, names)
    lines += _teachers(exp, "dev" if "dev" in sets else "train")
    lines += _rounds(exp)
    lines += ablation_sections(recipe, config)
    write_lines(out, lines[:-1])
    with staged_file(out.with_name("rounds.png")) as staged:
        shutil.copyfile(exp / "final" / "rounds.png", staged)


def _data(recipe: Path) -> Iterator[str]:
    folders = (recipe / "data" / name for name in ("train", "reviewed", "pool", *SETS))
    sets = [Dataset.load(folder) for folder in folders if folder.is_dir()]
    sizes = [(d.path.name, len(d.utterances), cell(60 * d.hours, 1), len(d.speakers) or "not named") for d in sets]
    yield from ("## Data", "", *table(["set", "utterances", "minutes", "speakers"], sizes))


def _systems(scores: dict[str, dict[str, Score]], names: list[str]) -> Iterator[str]:
    chosen = "on dev" if "dev" in scores else "by cross-validation on the transcribed speech"
    yield from (
        "## Systems",
        "",
        f"Settings were chosen {chosen}. Intervals are 95%, from a bootstrap over utterances.",
        "",
    )
    for name, systems in scores.items():
        yield from error_table(name, systems, SYSTEMS)
    rivals = [name for name in names if name in ("seed", "plain")]
    tests = [
        (s, rival, compare(scores[s][rival], scores[s]["final"], comparisons=len(rivals)))
        for s in scores
        for rival in rivals
    ]
    if len(rivals) > 1:
        yield from (f"The p-values carry Bonferroni's correction for {len(rivals)} comparisons a set.", "")
    yield from table(
        ["set", "final against", "WER difference", "p, bootstrap", "p, MAPSSWE", "p, Wilcoxon"],
        [
            (
                s,
                rival,
                difference(t),
                *map(p_value, (t.bootstrap_p, t.mapsswe_p, t.wilcoxon_p)),
            )
            for s, rival, t in tests
        ],
    )
    if "oracle" in names:
        yield from ("Recovery is the share of the gap from seed to oracle that a system closes.", "")
        closed = [(name, *(recovery(scores[s], name) for s in scores)) for name in names if name in ("plain", "final")]
        yield from table(["recovery", *scores], closed)


def recovery(systems: dict[str, Score], name: str) -> str | None:
    seed, oracle, system = (systems[key].wer.errors for key in ("seed", "oracle", name))
    return f"{(seed - system) / (seed - oracle):.0%}" if seed > oracle else None


def _confidences(recipe: Path, names: list[str]) -> Iterator[str]:
    test, rows = Dataset.load(recipe / "data" / "test"), []
    for name in names:
        confidences, right = judged_words(test, recipe / "exp" / name / "decode" / "test")
        rows.append((name, len(right), cell(ece(confidences, right), 3), cell(nce(confidences, right), 3)))
    yield from ("## Word confidences in test's ctm", "", *table(["system", "words", "ECE", "NCE"], rows))


def _teachers(exp: Path, calibration_set: str) -> Iterator[str]:
    report = read_record(exp / "calibrate" / "report.json", "prova calibrate")
    rates = [*report["teacher_wer"].items(), ("their consensus", report["consensus_wer"])]
    yield from ("## Teachers, calibration and routing", "", *table(["teacher", f"{calibration_set} WER"], rates))
    yield from (f"Calibration of the consensus on {calibration_set}, out of fold:", "")
    levels = ("words", "utterances")
    rows = [
        (method, *(cell(report[level]["methods"][method][metric], 3) for level in levels for metric in ("ece", "nce")))
        for method in report["words"]["methods"]
    ]
    yield from table(["calibrator", "word ECE", "word NCE", "utterance ECE", "utterance NCE"], rows)
    if shift := report["shift"]:
        verdict = "a marked shift" if shift["shifted"] else "no marked shift"
        yield from (
            f"A classifier tells the pool from {calibration_set} with an AUC of {shift['auc']:.2f}: {verdict}.",
            "",
        )
    routed = read_record(exp / "route" / "route.json", "prova route")["outcomes"]
    shares = [
        (
            outcome,
            share["utterances"],
            cell(60 * share["hours"], 1),
            *(report["outcomes"][outcome][key] for key in ("routed", "wer")),
        )
        for outcome, share in routed.items()
    ]
    yield from table(
        ["outcome", "pool utterances", "pool minutes", f"{calibration_set} utterances", "their consensus's WER"], shares
    )


def _rounds(exp: Path) -> Iterator[str]:
    record = read_record(exp / "final" / "em.json", "prova em")
    yield from (
        "## Rounds of EM",
        "",
        f"It kept round {record['best_round']}, and stopped because {record['stopped']}.",
    )
    yield from ("Each constraint's column gives utterances dropped / alternatives removed / words doubted.", "")
    header = [
        "round",
        "hours kept",
        "C1",
        "C3",
        "C4",
        "KL drift",
        "step",
        "confidence",
        "label WER",
        "held-out loss",
        "dev WER",
    ]
    rows = []
    for row in record["rounds"]:
        drops = ["{utterances} / {alternatives} / {words}".format(**counts) for counts in row.get("drops", {}).values()]
        figures = [row.get(key) for key in ("drift", "step", "confidence", "label_wer")]
        rows.append(
            [
                row["round"],
                row.get("hours"),
                *(drops or ["n/a"] * 3),
                *figures,
                cell(row["dev_loss"], 3),
                row["dev_wer"],
            ]
        )
    yield from table(header, rows)
    yield from ("![Confidence and accuracy by round](rounds.png)", "")
