"""The runs of a recipe's ablation stage."""

from dataclasses import dataclass

from prova.config import Config

CONSTRAINTS = ("c1", "c2", "c3", "c4")


@dataclass(frozen=True)
class Run:
    name: str
    about: str
    teachers: tuple[str, ...]  # the first is the student's start; plain self-training has no others and is not routed
    changes: tuple[str, ...] = ()

    def line(self) -> str:
        return f"{self.name} {','.join(self.teachers)} {' '.join(self.changes)}"


def seed_name(number: int) -> str:
    return f"seed-{number}"


def ablation_runs(config: Config) -> list[Run]:
    if not (settings := config.ablate):
        return []
    others = tuple(config.teachers)
    everyone, own = ("seed", *others), ("em.labels=own",)
    runs = [
        Run("final", "the whole method", everyone),
        Run("plain", "plain self-training", ("seed",), own),
        *(Run(f"no-{c}", f"{c.upper()} off", everyone, (f"em.{c}=false",)) for c in CONSTRAINTS),
        Run("no-constraints", "C1 to C4 off", everyone, tuple(f"em.{c}=false" for c in CONSTRAINTS)),
        *(
            Run(f"teachers-{n}", f"taught by {' and '.join(everyone[:n])}", everyone[:n])
            for n in range(1, len(everyone))
        ),
    ]
    for number in settings.seeds:
        seed, change = seed_name(number), f"train.seed={number}"
        runs.append(Run(f"final-{number}", "", (seed, *others), (change,)))
        runs.append(Run(f"plain-{number}", "", (seed,), (*own, change)))
    return [
        Run(run.name, run.about, run.teachers, (f"em.rounds={settings.rounds}", *run.changes))
        for run in runs
        if run.name in ("final", *(settings.only or [run.name]))
    ]
