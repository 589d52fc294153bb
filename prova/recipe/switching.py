"""The code-switching experiment: the config's `switching` section, and the systems that it compares."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from pydantic import Field

from prova.config import Overrides, Teacher, merged
from prova.settings import Settings

System = Literal["ce", "wce", "mwer", "nbest", "llm", "gated", "generator", "hard", "remined", "ctc", "ctc-contrast"]


@dataclass(frozen=True)
class Variant:
    about: str
    weighted: bool = True
    loss: dict[str, Any] = field(default_factory=dict)
    near_miss: dict[str, Any] = field(default_factory=dict)
    rounds: int = 1  # of mining and training, which share the steps
    ctc: bool = False

    @property
    def start(self) -> str:
        return "ctc-start" if self.ctc else "start"

    @property
    def minings(self) -> int:
        return self.rounds if self.near_miss else 0


_PAPER = {"contrast": 0.1, "summed": False}
_SUMMED = {"contrast": 0.1, "summed": True}
_GATED, _OPEN = (dict.fromkeys(("textual", "phonetic", "acoustic"), on) for on in (True, False))
_LISTED, _ASKED, _MADE = ({"sources": ["nbest", *more]} for more in ([], ["llm"], ["confusions"]))
_HARD = _MADE | _GATED | {"textual": False, "margin": 12, "keep": 5}

SYSTEMS: dict[str, Variant] = {
    "ce": Variant("cross-entropy (CE)", weighted=False),
    "wce": Variant("CE weighted at points of interest (WCE)"),
    "mwer": Variant("MWER over the n-best, with CE", False, {"mwer": 10}, _LISTED | _OPEN),
    "nbest": Variant("WCE and InfoNCE; n-best negatives, no gates", True, _PAPER, _LISTED | _OPEN),
    "llm": Variant("the same with the LLM's too, no gates", True, _PAPER, _ASKED | _OPEN),
    "gated": Variant("the same through all three gates", True, _PAPER, _ASKED | _GATED),
    "generator": Variant("the generator in the LLM's place, all three gates", True, _PAPER, _MADE | _GATED),
    "hard": Variant("the generator's five likeliest, no textual gate, summed scores", True, _SUMMED, _HARD),
    "remined": Variant("the same, mined again half-way", True, _SUMMED, _HARD, rounds=2),
    "ctc": Variant("a CTC model", weighted=False, ctc=True),
    "ctc-contrast": Variant("the CTC model with InfoNCE, as in hard", False, _SUMMED, _HARD, ctc=True),
}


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
            loss = {"interest_weight": self.interest_weight if system.weighted else 1, "contrast": 0, "mwer": 0}
            own = {"train": {"loss": loss | system.loss}, "near_miss": system.near_miss}
            found[name] = merged(found[system.start], {"train": train}, own)
            if system.rounds > 1 and isinstance(steps := found[name]["train"].get("steps"), int):
                found[name]["train"]["steps"] = max(1, steps // system.rounds)
        return found
