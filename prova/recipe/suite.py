"""The suite: the systems that it compares in every language, and the data and code that each is built with."""

from pathlib import Path
from typing import Any

SYSTEMS = {
    "release": "commit 08e7332's defaults, with 15 minutes as train and 5 as dev",
    "with_dev": "today's defaults, with the same 15 and 5 minutes",
    "seed": "today's defaults, with all 20 minutes and cross-validation",
}


def suite_jobs(system: str, config: Path) -> dict[str, dict[str, Any]]:
    """Return one system's job for each language under data/.

    The first release runs its own code and defaults, on copies of the data that it can read.
    """
    release, jobs = system == "release", {}
    options = {"release": ["--set", "train.seed=0"], "with_dev": ["--config", config]}
    for language in sorted(cuts.parts[1] for cuts in Path().glob("data/*/train/cuts.jsonl.gz")):
        data = f"exp/release/data/{language}" if release else f"data/{language}"
        divided = system in ("release", "with_dev")
        jobs[language] = {
            "held_out": data,
            "transcripts": f"{data}/split/train" if divided else f"{data}/train",
            "dev_set": f"{data}/split/dev" if divided else None,
            "code": "exp/release/code" if release else None,
            "options": options.get(system, ["--config", config, "--system", system]),
        }
    return jobs
