"""The code-switching experiment: the config's `switching` section, and the systems that it compares."""

from typing import Any, get_args

from pydantic import Field

from prova.codeswitch.systems import SYSTEMS, System
from prova.config import Overrides, Teacher, merged
from prova.settings import Settings


class SwitchRecipe(Settings):
    """Every system goes on from one model, which is trained by the config's `model` and `train` sections."""

    train: dict[str, Any] = Field(default_factory=dict)  # changes to `train` for going on
    interest_weight: float = Field(default=2.0, gt=0)
    systems: tuple[System, ...] = get_args(System)
    ctc: Teacher | None = None  # changes that give a CTC model, to go on from as well
    ctc_train: dict[str, Any] = Field(default_factory=dict)
    second: str | None = None  # a checkpoint for the embedded language, to add to the best model

    @property
    def names(self) -> list[str]:
        return [name for name in dict.fromkeys(("ce", *self.systems)) if self.ctc or not SYSTEMS[name].ctc]

    def variants(self) -> dict[str, Overrides]:
        ctc = self.ctc.overrides() if self.ctc else {}
        found: dict[str, Overrides] = {"start": {}} | ({"ctc-start": ctc} if ctc else {})
        for name in self.names:
            system = SYSTEMS[name]
            train = self.ctc_train if system.ctc else self.train
            found[name] = merged(found[system.start], {"train": train}, system.changes(self.interest_weight))
            if system.rounds > 1 and isinstance(steps := found[name]["train"].get("steps"), int):
                found[name]["train"]["steps"] = max(1, steps // system.rounds)
        return found
