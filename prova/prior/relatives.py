"""Related languages' text in a language model, which makes that model a prior."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prova.lm.query import LanguageModel
from prova.prior.family import Family


@dataclass
class Relatives:
    """The `ExtraTexts` of a prior."""

    sources: Sequence[tuple[str, Path]]  # each with its language's code
    family: Family | None = None  # maps their words
    subwords: int = 8000

    def mapping(self, name: str) -> Callable[[str], str]:
        return self.family.mapping(name) if self.family else str

    def identity(self) -> Any:
        return self.family

    def record(self) -> dict[str, Any]:
        return {"relatives": list(dict(self.sources))}


def is_prior(lm: LanguageModel) -> bool:
    return bool(lm.record.get("relatives"))


def prior_feature(lms: Sequence[LanguageModel], text: str) -> dict[str, float]:
    """Score a text under the first prior among the LMs, if there is one."""
    prior = next(filter(is_prior, lms), None)
    return {"prior": round(prior.mean_score(text.split()), 4)} if prior else {}
