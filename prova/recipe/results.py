"""A self-training recipe's RESULTS.md, from what its stages left in data/ and exp/."""

import shutil
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from prova.corpus.data import CUTS, Dataset
from prova.io.atomic import staged_file
from prova.io.markdown import cell, ranged, table
from prova.recipe.confidences import judged_words
from prova.recipe.config import RecipeConfig
from prova.recipe.final import choose_way
from prova.recipe.tables import SETS, difference, error_table, is_decoded, p_value, score_system, section, write_page
from prova.scoring.confidence import ece, nce
from prova.scoring.score import Score, score_files
from prova.scoring.statistics import compare
from prova.settings import read_record

SYSTEMS = {
    "seed": "trained on the transcribed speech alone",
    "plain": "self-trained on its own best hypotheses, unfiltered",
    "final": "routed, constrained self-training",
    "oracle": "trained on the pool's true transcripts",
    "previous": "`exp/final` before the transcripts last changed",
}
WAYS = {
    "best-teacher": "chosen on dev",
    "rover": "SCTK's voting, its method and weights chosen on dev",
    "consensus": "the router's, from the mixed lists",
    "rescored": "the same after rescoring, as in EM's first round",
}


def write_results(recipe: Path, out: Path, config: RecipeConfig) -> None:
    """Write the page, for the sets and the baselines that exist, with the plot of the rounds beside it."""
    exp = recipe / "exp"
    sets = [s for s in SETS if (recipe / "data" / s / CUTS).is_file()]
    names = [name for name in SYSTEMS if name == "final" or all(is_decoded(recipe, name, s) for s in sets)]
    self_trained, lines = (exp / "final" / "em.json").is_file(), _data(recipe)
    updated = choose_way(recipe, config) == "update"
    final = "the last model, trained further with the corrections" if updated else SYSTEMS["seed"]
    about = SYSTEMS if self_trained else SYSTEMS | {"final": final}
    if sets:
        lines += _systems({s: {name: score_system(recipe, name, s) for name in names} for s in sets}, names, about)
    if "test" in sets:
        lines += _confidences(recipe, names)
    if self_trained:
        lines += [*_teachers(exp, "dev" if "dev" in sets else "train"), *_rounds(exp)]
    write_page(out, [*lines, *_ablations(recipe, config)])
    if self_trained:
        with staged_file(out.with_name("rounds.png")) as staged:
            shutil.copyfile(exp / "final" / "rounds.png", staged)


def _data(recipe: Path) -> list[str]:
    folders = (recipe / "data" / name for name in ("train", "reviewed", "pool", *SETS))
    sets = [Dataset.load(folder) for folder in folders if folder.is_dir()]
    sizes = [(d.path.name, len(d.utterances), cell(60 * d.hours, 1), len(d.speakers) or "not named") for d in sets]
    return section("Data") + table(["set", "utterances", "minutes", "speakers"], sizes)


def _systems(scores: dict[str, dict[str, Score]], names: list[str], about: dict[str, str]) -> Iterator[str]:
    chosen = "on dev" if "dev" in scores else "by cross-validation on the transcribed speech"
    yield from section(
        "Systems", f"Settings were chosen {chosen}. Intervals are 95%, from a bootstrap over utterances."
    )
    for name, systems in scores.items():
        yield from error_table(name, systems, about)
    rivals = [name for name in names if name in ("seed", "plain", "previous")]
    if not rivals:
        return
    if len(rivals) > 1:
        yield from (f"The p-values carry Bonferroni's correction for {len(rivals)} comparisons a set.", "")
    rows = []
    for s, rival in product(scores, rivals):
        test = compare(scores[s][rival], scores[s]["final"], comparisons=len(rivals))
        rows.append([s, rival, difference(test), *map(p_value, (test.bootstrap_p, test.mapsswe_p, test.wilcoxon_p))])
    yield from table(["set", "final against", "WER difference", "p, bootstrap", "p, MAPSSWE", "p, Wilcoxon"], rows)
    if "oracle" in names:
        yield from ("Recovery is the share of the gap from seed to oracle that a system closes.", "")
        closed = [(name, *(_recovery(scores[s], name) for s in scores)) for name in names if name in ("plain", "final")]
        yield from table(["recovery", *scores], closed)


def _recovery(systems: dict[str, Score], name: str) -> str | None:
    seed, oracle, system = (systems[key].wer.errors for key in ("seed", "oracle", name))
    return f"{(seed - system) / (seed - oracle):.0%}" if seed > oracle else None


def _confidences(recipe: Path, names: list[str]) -> Iterator[str]:
    test, rows = Dataset.load(recipe / "data" / "test"), []
    for name in names:
        confidences, right = judged_words(test, recipe / "exp" / name / "decode" / "test")
        rows.append((name, len(right), cell(ece(confidences, right), 3), cell(nce(confidences, right), 3)))
    yield from section("Word confidences in test's ctm") + table(["system", "words", "ECE", "NCE"], rows)


def _teachers(exp: Path, held_out: str) -> Iterator[str]:
    report = read_record(exp / "calibrate" / "report.json", "prova calibrate")
    rates = [*report["teacher_wer"].items(), ("their consensus", report["consensus_wer"])]
    yield from section("Teachers, calibration and routing") + table(["teacher", f"{held_out} WER"], rates)
    yield from (f"Calibration of the consensus on {held_out}, out of fold:", "")
    levels = ("words", "utterances")
    rows = [
        (method, *(cell(report[level]["methods"][method][metric], 3) for level in levels for metric in ("ece", "nce")))
        for method in report["words"]["methods"]
    ]
    yield from table(["calibrator", "word ECE", "word NCE", "utterance ECE", "utterance NCE"], rows)
    if shift := report["shift"]:
        verdict = "a marked shift" if shift["shifted"] else "no marked shift"
        yield from (f"A classifier tells the pool from {held_out} with an AUC of {shift['auc']:.2f}: {verdict}.", "")
    shares = []
    for outcome, pool in read_record(exp / "route" / "route.json", "prova route")["outcomes"].items():
        known = report["outcomes"][outcome]
        shares.append([outcome, pool["utterances"], cell(60 * pool["hours"], 1), known["routed"], known["wer"]])
    header = ["outcome", "pool utterances", "pool minutes", f"{held_out} utterances", "their consensus's WER"]
    yield from table(header, shares)


def _rounds(exp: Path) -> Iterator[str]:
    record = read_record(exp / "final" / "em.json", "prova em")
    kept = f"It kept round {record['best_round']}, and stopped because {record['stopped']}."
    legend = "Each constraint's column gives utterances dropped / alternatives removed / words doubted."
    yield from section("Rounds of EM", kept, legend)
    figures = {"KL drift": "drift", "step": "step", "confidence": "confidence", "label WER": "label_wer"}
    rows = []
    for row in record["rounds"]:
        drops = ["{utterances} / {alternatives} / {words}".format(**counts) for counts in row.get("drops", {}).values()]
        measured = [*map(row.get, figures.values()), cell(row["dev_loss"], 3), row["dev_wer"]]
        rows.append([row["round"], row.get("hours"), *(drops or ["n/a"] * 3), *measured])
    yield from table(["round", "hours kept", "C1", "C3", "C4", *figures, "held-out loss", "dev WER"], rows)
    yield from ("![Confidence and accuracy by round](rounds.png)", "")


def _ablations(recipe: Path, config: RecipeConfig) -> Iterator[str]:
    home, runs = recipe / "exp" / "ablation", config.ablation_runs()
    if not config.ablate or not all(is_decoded(recipe, f"ablation/{run.name}", "test") for run in runs):
        return

    minutes, about = 60 * Dataset.load(home / "pool").hours, {run.name: run.about for run in runs if run.about}
    size = (
        f"Each is {config.ablate.rounds} rounds of EM on the same {minutes:.0f} minutes of the pool, from `exp/seed`."
    )
    yield from section("Ablations", size, "Differences have paired intervals, with no correction for their number.")
    for s in SETS:
        yield from error_table(s, {name: score_system(recipe, f"ablation/{name}", s) for name in about}, about, "final")

    systems = {f"seed, {config.train.seed}": "seed"}
    systems |= {f"{name}, {config.train.seed}": f"ablation/{name}" for name in ("plain", "final") if name in about}
    built = {name for run in runs for name in (run.name, *run.teachers)}
    for number, kind in product(config.ablate.seeds, ("seed", "plain", "final")):
        if f"{kind}-{number}" in built:
            systems[f"{kind}, {number}"] = f"ablation/{kind}-{number}"
    same = "The same minutes and rounds, by `train.seed`. The teachers other than the seed stay the same."
    yield from section("Random seeds", same)
    for s in SETS:
        yield from error_table(s, {label: score_system(recipe, system, s) for label, system in systems.items()})

    record = read_record(home / "combined" / "calibrators.json", "prova recipe combine")
    yield from section("Combining the teachers")
    for s in SETS:
        scores = {way: score_files(recipe / "data" / s, home / "combined" / way / s) for way in record["ways"]}
        yield from error_table(s, scores, WAYS, "best-teacher")
    yield from ("The consensus's word confidences on test, with each calibrator fitted on dev:", "")
    rows = [
        (method, *(ranged(*found[metric], digits=3) if found[metric] else None for metric in ("ece", "nce")))
        for method, found in record["methods"].items()
    ]
    yield from table(["calibrator", "ECE", "NCE"], rows)
