"""The systems that a code-switching recipe compares."""

from dataclasses import dataclass, field
from typing import Any, Literal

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

    def changes(self, interest_weight: float) -> dict[str, Any]:
        loss = {"interest_weight": interest_weight if self.weighted else 1, "contrast": 0, "mwer": 0} | self.loss
        return {"train": {"loss": loss}, "near_miss": self.near_miss}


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
