"""The part of RESULTS.md that comes from the ablation stage."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

from prova.corpus.data import Dataset
from prova.io.markdown import ranged, table
from prova.recipe.config import RecipeConfig
from prova.recipe.tables import SETS, error_table, is_decoded, score_system, section
from prova.scoring.score import score_files
from prova.settings import read_record

WAYS = {
    "best-teacher": "chosen on dev",
    "rover": "SCTK's voting, its method and weights chosen on dev",
    "consensus": "the router's, from the mixed lists",
    "rescored": "the same after rescoring, as in EM's first round",
}


def ablation_sections(recipe: Path, config: RecipeConfig) -> Iterator[str]:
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
