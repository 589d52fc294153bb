"""The tone experiment: the config's `tone` section, and the systems that it compares."""

from typing import Literal, get_args

from pydantic import Field, PositiveInt

from prova.config import Name, Overrides, Teacher, merged
from prova.settings import Settings

Strategy = Literal["plain", "tone", "curriculum", "both", "pitch", "control"]
ABOUT: dict[str, str] = {
    "plain": "no tone",
    "tone": "gated adapters",
    "curriculum": "WER-only curriculum",
    "both": "gated adapters, hybrid curriculum",
    "pitch": "frame-level pitch",
    "control": "the adapters with constant gates",
}


def changes_for(strategy: Strategy) -> Overrides:
    """Return a strategy's overrides. Each sets every switch, so none leaks in from the config."""
    tone = {
        "adapters": strategy in ("tone", "both", "control"),
        "constant_gate": strategy == "control",
        "frames": strategy == "pitch",
    }
    return {"model": {"tone": tone}, "train": {"curriculum": {"curriculum": "wer", "both": "hybrid"}.get(strategy)}}


class ToneRecipe(Settings):
    backbones: dict[Name, Teacher] = Field(min_length=1)  # `exp/plain` and `exp/final` come from the first
    strategies: tuple[Strategy, ...] = get_args(Strategy)
    select: Literal["first", "all"] = "first"  # the backbones whose systems may become `exp/final`
    difficulty_epochs: PositiveInt = 10  # for the models that give each utterance's WER
    zero_shot: tuple[str, ...] = ()  # stock checkpoints for the cross-corpus table

    @property
    def systems(self) -> dict[str, tuple[str, Strategy]]:
        strategies = dict.fromkeys(("plain", *self.strategies))
        return {
            f"{backbone}-{strategy}": (backbone, strategy) for backbone in self.backbones for strategy in strategies
        }

    @property
    def candidates(self) -> list[str]:
        """The systems that may become `exp/final`, which a control never does."""
        first = next(iter(self.backbones))
        return [
            name
            for name, (backbone, strategy) in self.systems.items()
            if strategy != "control" and (self.select == "all" or backbone == first)
        ]

    def variants(self) -> dict[str, Overrides]:
        return {
            name: merged(self.backbones[backbone].overrides(), changes_for(strategy))
            for name, (backbone, strategy) in self.systems.items()
        }
