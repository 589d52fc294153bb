"""The part of RESULTS.md that comes from the ablation stage."""

from collections.abc import Iterator
from pathlib import Path

from prova.corpus.data import Dataset
from prova.io.markdown import ranged, table
from prova.recipe.config import RecipeConfig
from prova.recipe.tables import error_table
from prova.scoring.score import Score, score_files
from prova.settings import read_record

SETS = ("dev", "test")
WAYS = {
    "best-teacher": "chosen on dev",
    "rover": "SCTK's voting, its method and weights chosen on dev",
    "consensus": "the router's, from the mixed lists",
    "rescored": "the same after rescoring, as in EM's first round",
}


def ablation_sections(recipe: Path, config: RecipeConfig) -> Iterator[str]:
    home = recipe / "exp" / "ablation"
    runs = config.ablation_runs()
    if not config.ablate or not all((home / run.name / "decode" / "test" / "text").is_file() for run in runs):
        return

    def scores(folders: dict[str, Path], s: str) -> dict[str, Score]:
        return {name: score_files(recipe / "data" / s, folder / s) for name, folder in folders.items()}

    minutes, about = 60 * Dataset.load(home / "pool").hours, {run.name: run.about for run in runs if run.about}
    yield from ("## Ablations", "")
    yield f"Each is {config.ablate.rounds} rounds of EM on the same {minutes:.0f} minutes of the pool, from `exp/seed`."
    yield from ("Differences have paired intervals, with no correction for their number.", "")
    for s in SETS:
        yield from error_table(s, scores({name: home / name / "decode" for name in about}, s), about, "final")

    folders = {f"seed, {config.train.seed}": recipe / "exp" / "seed"}
    folders |= {f"{name}, {config.train.seed}": home / name for name in ("plain", "final") if name in about}
    for seed, number in config.ablate.seed_models.items():
        for name in (seed, f"plain-{number}", f"final-{number}"):
            if name in {one for run in runs for one in (run.name, *run.teachers)}:
                folders[name.replace("-", ", ")] = home / name
    yield from ("## Random seeds", "")
    yield from ("The same minutes and rounds, by `train.seed`. The teachers other than the seed stay the same.", "")
    for s in SETS:
        yield from error_table(s, scores({name: folder / "decode" for name, folder in folders.items()}, s))

    record = read_record(home / "combined" / "calibrators.json", "prova recipe combine")
    yield from ("## Combining the teachers", "")
    for s in SETS:
        yield from error_table(
            s, scores({way: home / "combined" / way for way in record["ways"]}, s), WAYS, "best-teacher"
        )
    yield from ("The consensus's word confidences on test, with each calibrator fitted on dev:", "")
    rows = [
        (method, *(ranged(*found[metric], digits=3) if found[metric] else None for metric in ("ece", "nce")))
        for method, found in record["methods"].items()
    ]
    yield from table(["calibrator", "ECE", "NCE"], rows)
