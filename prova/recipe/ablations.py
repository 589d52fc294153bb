"""The ablations of self-training: the config's `ablate` section, and the runs that it asks for."""

from dataclasses import dataclass, replace

from pydantic import Field, PositiveInt

from prova.config import Name
from prova.settings import Settings

CONSTRAINTS = ("c1", "c2", "c3", "c4")
OWN_LABELS = "em.labels=own"


@dataclass(frozen=True)
class Run:
    name: str
    about: str
    teachers: tuple[str, ...]  # the first is the student's start; plain self-training has no others and is not routed
    changes: tuple[str, ...] = ()


class AblationSettings(Settings):
    minutes: float = Field(default=60, gt=0)  # of the pool
    rounds: int = Field(default=2, ge=1, le=20)
    seeds: tuple[PositiveInt, ...] = (1, 2)  # other values of `train.seed`
    only: tuple[Name, ...] = ()  # the runs to make besides `final`; by default, all

    @property
    def seed_models(self) -> dict[str, int]:
        """The name of the seed model that is trained with each other random seed."""
        return {f"seed-{number}": number for number in self.seeds}

    def runs(self, others: tuple[str, ...]) -> list[Run]:
        """List the runs of EM. `others` are the teachers besides the seed."""
        everyone = ("seed", *others)
        runs = [
            Run("final", "the whole method", everyone),
            Run("plain", "plain self-training", ("seed",), (OWN_LABELS,)),
            *(Run(f"no-{c}", f"{c.upper()} off", everyone, (f"em.{c}=false",)) for c in CONSTRAINTS),
            Run("no-constraints", "C1 to C4 off", everyone, tuple(f"em.{c}=false" for c in CONSTRAINTS)),
        ]
        for count in range(1, len(everyone)):
            runs.append(Run(f"teachers-{count}", f"taught by {' and '.join(everyone[:count])}", everyone[:count]))
        for seed, number in self.seed_models.items():
            runs.append(Run(f"final-{number}", "", (seed, *others), (f"train.seed={number}",)))
            runs.append(Run(f"plain-{number}", "", (seed,), (OWN_LABELS, f"train.seed={number}")))
        wanted = [run for run in runs if not self.only or run.name in ("final", *self.only)]
        return [replace(run, changes=(f"em.rounds={self.rounds}", *run.changes)) for run in wanted]
