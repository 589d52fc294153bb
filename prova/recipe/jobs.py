"""What stage scripts and their jobs ask of a config, as the shell variables that `ask` in stage.sh sets."""

import shlex
from collections.abc import Collection, Mapping
from typing import Any

from prova.errors import InputError
from prova.recipe import suite
from prova.recipe.ablations import OWN_LABELS
from prova.recipe.config import RecipeConfig
from prova.recipe.prior import TEXTS
from prova.recipe.switching import SYSTEMS

Variables = dict[str, Any]
LISTS = (list, tuple, range)


def job_arrays(config: RecipeConfig) -> dict[str, dict[str, Variables]]:
    """Return each array of jobs, as the name and the variables of each job in it."""
    runs, seeds = config.ablation_runs(), config.ablate.seed_models if config.ablate else {}
    models = {"seed": "exp/seed"} | {name: f"exp/teachers/{name}" for name in config.teachers}
    arrays: dict[str, dict[str, Variables]] = {"priors": {}, "prior_texts": {}}
    arrays["teachers"] = {n: {"model": models[n], "checkpoint": config.teacher(n).checkpoint} for n in models}
    arrays["baselines"] = {
        "plain": {"pool": "data/pool", "labels": "own"},
        "oracle": {"pool": "data/pool_truth", "labels": "oracle"},
    }
    models |= {name: f"exp/ablation/{name}" for name in seeds}
    arrays["ablation_teachers"] = {
        name: {"model": models[name], "random_seed": seeds.get(name)} for run in runs for name in run.teachers
    }
    arrays["ablations"] = {
        run.name: vars(run) | {"start": models[run.teachers[0]], "routed": OWN_LABELS not in run.changes}
        for run in runs
    }
    if prior := config.prior:
        arrays["priors"] = {name: prior.job(name) for name in prior.systems}
        arrays["prior_texts"] = {t: {"text": t, "order": prior.order, "subwords": prior.own_subwords} for t in TEXTS}
    if tone := config.tone:
        arrays["systems"] = {n: {"curriculum": bool(own["train"]["curriculum"])} for n, own in tone.variants().items()}
    if switching := config.switching:
        arrays["switching"] = {n: {"start": SYSTEMS[n].start, "rounds": SYSTEMS[n].minings} for n in switching.names}
    return arrays


def stage_variables(config: RecipeConfig, names: Collection[str] = (), teacher: str | None = None) -> Variables:
    """Return the named variables, or else all. That of an array of jobs lists the jobs' names."""
    arrays = job_arrays(config)
    found: Variables = {name: list(jobs) for name, jobs in arrays.items()} | {
        "lms": config.lms,
        "curve": config.curve,
        "rounds": range(1, config.em.rounds + 1),
        "checkpoint": config.teacher(teacher).checkpoint,
        "seed_scores_frames": config.model.objective == "ctc",
        "latents": ["no_latents", "latents"] if config.latents else [],
        "suite": [*suite.SYSTEMS, *config.teachers],
    }
    if tone := config.tone:
        found |= {"plain": tone.candidates[0], "candidates": tone.candidates, "zero_shot": tone.zero_shot}
        found["any_curriculum"] = any(job["curriculum"] for job in arrays["systems"].values())
    if switching := config.switching:
        found["starts"] = list(dict.fromkeys(job["start"] for job in arrays["switching"].values()))
        found |= {"second": switching.second, "nbest": config.near_miss.nbest, "embedded": config.near_miss.embedded}
    return {name: _look_up(found, name) for name in names or found}


def job_variables(config: RecipeConfig, array: str, number: int, suite_jobs: Mapping[str, Variables]) -> Variables:
    """Return the variables of one job of an array, counting from 1."""
    jobs = [{"name": name} | own for name, own in _look_up(job_arrays(config) | {"suite": suite_jobs}, array).items()]
    if number > len(jobs):
        raise InputError(f"'{array}' has {len(jobs)} jobs, so there is no job {number}; run its stage again")
    return jobs[number - 1]


def shell_words(value: object) -> list[str]:
    """Spell a variable's value as the shell does: None is empty, and a truth value is the command of that name."""
    values = value if isinstance(value, LISTS) else [value]
    return ["" if one is None else str(one).lower() if isinstance(one, bool) else str(one) for one in values]


def assignment(name: str, value: object) -> str:
    """Write a quoted assignment for bash, in which a list becomes an array."""
    return ("{}=({})" if isinstance(value, LISTS) else "{}={}").format(name, shlex.join(shell_words(value)))


def _look_up(found: Mapping[str, Any], name: str) -> Any:
    if name not in found:
        raise InputError(f"the config has no section that gives '{name}'; add it, or choose from: {', '.join(found)}")
    return found[name]
