"""The YAML config: a section of settings for each command, and named teachers that override them."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from prova.align.settings import AlignSettings
from prova.codeswitch.settings import NearMissSettings
from prova.confidence.fitting import CalibrationSettings
from prova.errors import InputError
from prova.models.settings import ModelSettings
from prova.search.hypotheses import SearchSettings
from prova.selftrain.router import RouteSettings
from prova.selftrain.settings import EmSettings
from prova.settings import Settings, parse_yaml, read_yaml
from prova.training.settings import TrainSettings

Overrides = dict[str, Any]  # values by section, to merge into those of the file
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]  # it becomes a directory


class Teacher(Settings):
    """A checkpoint to use as it is, or else changes to the sections from which one is trained."""

    checkpoint: str | None = None
    language: str | None = None
    model: dict[str, Any] = Field(default_factory=dict)
    train: dict[str, Any] = Field(default_factory=dict)
    search: dict[str, Any] = Field(default_factory=dict)

    def overrides(self) -> Overrides:
        return self.model_dump(include={"model", "train", "search"})


class RecipeTeacher(Teacher):
    """A teacher, whose layers may be given in a way that suits any backbone."""

    depths: tuple[Annotated[float, Field(gt=0, le=1)], ...] = ()  # `model.layers`, as shares of the backbone's depth

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.depths and (self.checkpoint or "layers" in self.model):
            raise ValueError("`depths` stands in place of `model.layers`, for a teacher that is trained; remove one")
        return self


class Config(Settings):
    """The sections that the commands read. `prova.recipe.config` adds those of the recipes' experiments."""

    lms: tuple[Literal["char", "subword", "word"], ...] = ("char", "word")
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    search: SearchSettings = SearchSettings()
    teachers: dict[Name, RecipeTeacher] = Field(default_factory=dict)  # besides the seed, which always teaches
    align: AlignSettings = AlignSettings()
    calibrate: CalibrationSettings = CalibrationSettings()
    route: RouteSettings = RouteSettings()
    em: EmSettings = EmSettings()
    near_miss: NearMissSettings = NearMissSettings()

    @classmethod
    def load(cls, path: Path | None, changes: Sequence[str] | None = None, teacher: str | None = None) -> Self:
        """Read the file, apply each `section.key=value` of `changes`, and then one teacher's or system's overrides.

        Every teacher and system is checked now, so a mistake cannot wait hours to show.
        """
        values, source = read_yaml(path) if path else {}, path or "--set"
        config = cls.parse(values, path)
        for change in changes or ():
            values = merged(values, _parse_change(change))
            config = cls.parse(values, f"--set {change}")
        if "seed" in config.teachers:
            raise InputError(f"{source}: the seed always teaches; give the teacher called 'seed' another name")
        variants = {name: merged(values, own) for name, own in config.variants().items()}
        choices = {"seed": config} | {n: cls.parse(v, f"{source}, {config.describe(n)}") for n, v in variants.items()}
        if (name := "seed" if teacher is None else teacher) not in choices:
            raise InputError(f"{source} has no teacher or system '{name}'; choose from: {', '.join(choices)}")
        if depths := config.teacher(name).depths:
            layers = {"model": {"layers": _layers_at(depths, choices[name].model)}}
            return cls.parse(merged(variants[name], layers), f"{source}, teacher {name}")
        return choices[name]

    def variants(self) -> dict[str, Overrides]:
        """Return the overrides of each name that `--teacher` or `--system` can choose, besides the seed."""
        return {name: teacher.overrides() for name, teacher in self.teachers.items()}

    def teacher(self, name: str | None) -> RecipeTeacher:
        return self.teachers.get(name or "seed", RecipeTeacher())

    def describe(self, name: str) -> str:
        return f"{'teacher' if name in self.teachers else 'system'} {name}"


def merged(*layers: Any) -> Any:
    """Merge nested dictionaries. A later value replaces an earlier one, unless both are dictionaries."""

    def merge(base: Any, change: Any) -> Any:
        if not (isinstance(base, dict) and isinstance(change, dict)):
            return change
        return base | {key: merge(base.get(key), value) for key, value in change.items()}

    return reduce(merge, layers)


def _parse_change(change: str) -> Overrides:
    key, equals, text = change.partition("=")
    if not equals:
        raise InputError(f"--set {change}: write section.key=value, as in train.epochs=10")
    return reduce(lambda value, part: {part: value}, reversed(key.split(".")), parse_yaml(text, f"--set {change}"))


def _layers_at(depths: Sequence[float], model: ModelSettings) -> list[int]:
    from prova.models.backbones import family_of  # which imports torch
    from prova.models.checkpoint import find_checkpoint

    checkpoint = find_checkpoint(model.backbone, model.revision)
    total = checkpoint.config[family_of(checkpoint).depth_key]
    return sorted({max(1, round(share * total)) for share in depths})
