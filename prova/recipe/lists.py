"""What stage scripts need to know of a config, as lines."""

from collections.abc import Iterable

from prova.codeswitch.systems import SYSTEMS
from prova.config import Config
from prova.recipe.ablations import ablation_runs


def lists_of(config: Config, teacher: str | None) -> dict[str, Iterable[object]]:
    runs = ablation_runs(config)
    lists: dict[str, Iterable[object]] = {
        "lms": config.lms,
        "rounds": range(1, config.em.rounds + 1),
        "teachers": ["seed", *config.teachers],
        "checkpoint": [config.teacher(teacher).checkpoint or ""],
        "ablations": [run.line() for run in runs],
        "ablation-teachers": dict.fromkeys(name for run in runs for name in run.teachers),
        "latents": ["no_latents", "latents"] * bool(config.latents),
        "priors": [],
    }
    if prior := config.prior:
        lists["prior-settings"] = [f"{prior.family} {prior.order} {prior.subwords} {prior.own_subwords} {prior.beam}"]
        lists["priors"] = [" ".join([name, text, *codes]) for name, (text, codes) in prior.systems.items()]
    if tone := config.tone:
        lists |= {"systems": tone.systems, "candidates": tone.candidates, "zero-shot": tone.zero_shot}
    if switching := config.switching:
        lists |= {
            "starts": switching.starts,
            "nbest": [config.near_miss.nbest],
            "switching": [f"{name} {SYSTEMS[name].start} {SYSTEMS[name].minings}" for name in switching.names],
            "second": [f"{switching.second} {config.near_miss.embedded}"] * bool(switching.second),
        }
    return lists
