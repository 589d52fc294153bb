"""The recipe's YAML file: one section a stage, and named teachers that override them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt, StringConstraints

from prova.confidence.fitting import CalibrationSettings
from prova.errors import InputError
from prova.models.settings import ModelSettings
from prova.search.hypotheses import SearchSettings
from prova.selftrain.router import RouteSettings
from prova.selftrain.settings import EmSettings
from prova.settings import Settings, parse_yaml, read_yaml
from prova.tone.systems import STRATEGIES, Strategy, changes_for
from prova.training.settings import TrainSettings

Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]  # it becomes a directory


class Teacher(Settings):
    """A checkpoint to use as it is, or else changes to the sections from which one is trained."""

    checkpoint: str | None = None
    language: str | None = None
    model: dict[str, Any] = Field(default_factory=dict)
    train: dict[str, Any] = Field(default_factory=dict)
    search: dict[str, Any] = Field(default_factory=dict)


class AblationSettings(Settings):
    minutes: float = Field(default=60, gt=0)  # of the pool
    rounds: int = Field(default=2, ge=1, le=20)
    seeds: tuple[PositiveInt, ...] = (1, 2)  # other values of `train.seed`
    only: tuple[Name, ...] = ()  # the runs to make besides `final`; by default, all


class ToneRecipe(Settings):
    """What recipes/tone compares."""

    backbones: dict[Name, Teacher] = Field(min_length=1)  # `exp/plain` and `exp/final` come from the first
    strategies: tuple[Strategy, ...] = STRATEGIES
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
        """A control is there to be beaten, and is never chosen."""
        first = next(iter(self.backbones))
        return [
            name
            for name, (backbone, strategy) in self.systems.items()
            if strategy != "control" and (self.select == "all" or backbone == first)
        ]


class Config(Settings):
    lms: tuple[Literal["char", "subword", "word"], ...] = ("char", "word")
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    search: SearchSettings = SearchSettings()
    teachers: dict[Name, Teacher] = Field(default_factory=dict)  # besides the seed, which always teaches
    calibrate: CalibrationSettings = CalibrationSettings()
    route: RouteSettings = RouteSettings()
    em: EmSettings = EmSettings()
    ablate: AblationSettings | None = None
    tone: ToneRecipe | None = None

    def teacher(self, name: str | None) -> Teacher:
        return self.teachers.get(name or "seed", Teacher())


def load_config(path: Path | None, changes: Sequence[str] = (), teacher: str | None = None) -> Config:
    """`changes` are `section.key=value`. Every teacher is checked now, so a mistake cannot wait hours to show."""
    values = read_yaml(path) if path else {}
    Config.parse(values, path)
    for change in changes:
        key, equals, text = change.partition("=")
        if not equals:
            raise InputError(f"--set {change}: write section.key=value, as in train.epochs=10")
        value = parse_yaml(text, f"--set {change}")
        for part in reversed(key.split(".")):
            value = {part: value}
        values = _merged(values, value)
        Config.parse(values, f"--set {change}")
    config = Config.parse(values, path)
    source = path or "--set"
    if "seed" in config.teachers:
        raise InputError(f"{source}: the seed always teaches; give the teacher called 'seed' another name")
    sections = {"model", "train", "search"}
    changed = {name: own.model_dump(include=sections) for name, own in config.teachers.items()}
    if config.tone:
        for name, (backbone, strategy) in config.tone.systems.items():
            changed[name] = _merged(config.tone.backbones[backbone].model_dump(include=sections), changes_for(strategy))
    variants = {
        name: Config.parse(
            _merged(values, own), f"{source}, {'teacher' if name in config.teachers else 'system'} {name}"
        )
        for name, own in changed.items()
    }
    if teacher not in (None, "seed", *variants):
        raise InputError(
            f"{source} has no teacher or system '{teacher}'; choose from: {', '.join(['seed', *variants])}"
        )
    return variants.get(teacher or "seed", config)


def _merged(base: Any, change: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(change, dict)):
        return change
    return base | {key: _merged(base.get(key), value) for key, value in change.items()}
