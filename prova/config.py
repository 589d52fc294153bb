"""The recipe's YAML file: one section a stage, and named teachers that override them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, PositiveInt, StringConstraints, model_validator

from prova.codeswitch.settings import NearMissSettings
from prova.codeswitch.systems import SYSTEMS, System
from prova.confidence.fitting import CalibrationSettings
from prova.errors import InputError
from prova.models.settings import ModelSettings
from prova.search.hypotheses import SearchSettings
from prova.selftrain.router import RouteSettings
from prova.selftrain.settings import EmSettings
from prova.settings import Settings, parse_yaml, read_yaml
from prova.tone.systems import STRATEGIES, Strategy, changes_for
from prova.training.settings import TrainSettings

SECTIONS = {"model", "train", "search"}
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]  # it becomes a directory


class Teacher(Settings):
    """A checkpoint to use as it is, or else changes to the sections from which one is trained."""

    checkpoint: str | None = None
    language: str | None = None
    model: dict[str, Any] = Field(default_factory=dict)
    train: dict[str, Any] = Field(default_factory=dict)
    search: dict[str, Any] = Field(default_factory=dict)


class RecipeTeacher(Teacher):
    """A teacher, whose layers may be given in a way that suits any backbone."""

    depths: tuple[Annotated[float, Field(gt=0, le=1)], ...] = ()  # `model.layers`, as shares of the backbone's depth

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.depths and (self.checkpoint or "layers" in self.model):
            raise ValueError("`depths` stands in place of `model.layers`, for a teacher that is trained; remove one")
        return self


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


class PriorRecipe(Settings):
    """What the stage of the typological prior compares. Each relative's text is in data/relatives/CODE/text."""

    family: str
    relatives: tuple[Name, ...] = Field(min_length=1)
    order: int = Field(default=4, ge=2, le=10)
    subwords: PositiveInt = 8000
    own_subwords: PositiveInt = 1000  # of the language's own subword LM, which goes with its character LM
    beam: PositiveInt = 64

    @property
    def systems(self) -> dict[str, tuple[str, tuple[str, ...]]]:
        """By directory: whether the language's text is `all` or the `transcripts`, and the relatives."""
        variants = {
            "none": (),
            "unmapped": self.relatives,
            **{code: (code,) for code in self.relatives},
            "mapped": self.relatives,
        }
        names = {("transcripts", "none"): "no_prior", ("transcripts", "mapped"): "prior"}
        return {
            names.get((text, name), f"priors/{text}-{name}"): (text, codes)
            for text in ("transcripts", "all")
            for name, codes in variants.items()
        }


class SwitchRecipe(Settings):
    """What recipes/code_switch compares. Every system goes on from one model, trained by the sections above."""

    train: dict[str, Any] = Field(default_factory=dict)  # changes to that section for going on
    interest_weight: float = Field(default=2.0, gt=0)
    systems: tuple[System, ...] = get_args(System)
    ctc: Teacher | None = None  # changes that give a CTC model, to go on from as well
    ctc_train: dict[str, Any] = Field(default_factory=dict)
    second: str | None = None  # a checkpoint for the embedded language, to add to the best model

    @property
    def starts(self) -> list[str]:
        return list(dict.fromkeys(SYSTEMS[name].start for name in self.names))

    @property
    def names(self) -> list[str]:
        return [name for name in dict.fromkeys(("ce", *self.systems)) if self.ctc or not SYSTEMS[name].ctc]

    def changes(self) -> dict[str, dict[str, Any]]:
        ctc = self.ctc.model_dump(include=SECTIONS) if self.ctc else {}
        found: dict[str, dict[str, Any]] = {"start": {}} | ({"ctc-start": ctc} if ctc else {})
        for name in self.names:
            system = SYSTEMS[name]
            start = _merged(ctc, {"train": self.ctc_train}) if system.ctc else {"train": self.train}
            found[name] = _merged(start, system.changes(self.interest_weight))
            if system.rounds > 1 and isinstance(steps := found[name]["train"].get("steps"), int):
                found[name] = _merged(found[name], {"train": {"steps": max(1, steps // system.rounds)}})
        return found


class Config(Settings):
    lms: tuple[Literal["char", "subword", "word"], ...] = ("char", "word")
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    search: SearchSettings = SearchSettings()
    teachers: dict[Name, RecipeTeacher] = Field(default_factory=dict)  # besides the seed, which always teaches
    calibrate: CalibrationSettings = CalibrationSettings()
    route: RouteSettings = RouteSettings()
    em: EmSettings = EmSettings()
    ablate: AblationSettings | None = None
    tone: ToneRecipe | None = None
    prior: PriorRecipe | None = None
    latents: Teacher | None = None  # changes that give the model of the stage that tries latents
    near_miss: NearMissSettings = NearMissSettings()
    switching: SwitchRecipe | None = None

    def teacher(self, name: str | None) -> RecipeTeacher:
        return self.teachers.get(name or "seed", RecipeTeacher())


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
    variants = {
        name: Config.parse(
            _merged(values, own), f"{source}, {'teacher' if name in config.teachers else 'system'} {name}"
        )
        for name, own in _changes(config).items()
    }
    if teacher not in (None, "seed", *variants):
        raise InputError(
            f"{source} has no teacher or system '{teacher}'; choose from: {', '.join(['seed', *variants])}"
        )
    chosen = variants.get(teacher or "seed", config)
    if depths := config.teacher(teacher).depths:
        own = _merged(_changes(config)[str(teacher)], {"model": {"layers": _layers_at(depths, chosen.model)}})
        return Config.parse(_merged(values, own), f"{source}, teacher {teacher}")
    return chosen


def variant_names(config: Config) -> list[str]:
    """The teachers and systems that `load_config` can choose, besides the seed."""
    return list(_changes(config))


def _changes(config: Config) -> dict[str, dict[str, Any]]:
    """What each teacher and system changes in the file's sections."""
    changed = {name: own.model_dump(include=SECTIONS) for name, own in config.teachers.items()}
    if config.tone:
        for name, (backbone, strategy) in config.tone.systems.items():
            changed[name] = _merged(config.tone.backbones[backbone].model_dump(include=SECTIONS), changes_for(strategy))
    changed |= config.switching.changes() if config.switching else {}
    if config.latents:
        own = config.latents.model_dump(include=SECTIONS)
        changed |= {
            "latents": _merged({"model": {"latents": {}}}, own),
            "no_latents": _merged(own, {"model": {"latents": None}}),
        }
    return changed


def _layers_at(depths: Sequence[float], model: ModelSettings) -> list[int]:
    from prova.models.backbones import family_of  # which imports torch
    from prova.models.checkpoint import find_checkpoint

    checkpoint = find_checkpoint(model.backbone, model.revision)
    total = checkpoint.config[family_of(checkpoint).depth_key]
    return sorted({max(1, round(share * total)) for share in depths})


def _merged(base: Any, change: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(change, dict)):
        return change
    return base | {key: _merged(base.get(key), value) for key, value in change.items()}
