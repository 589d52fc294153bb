"""Checking a recipe's config against its checkpoints and this machine, before any stage starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prova.config import Config
from prova.errors import InputError
from prova.grouping import grouped
from prova.libraries import require_libraries
from prova.models.checkpoint import find_checkpoint
from prova.models.network import frozen_layers
from prova.models.pretrained import require_ctc_head
from prova.models.whisper import WhisperTokens
from prova.prior.family import load_family
from prova.recipe.config import load_config
from prova.recognition.model import LANGUAGES
from prova.text.profile import load_profile


def shared_sums(path: Path) -> list[str]:
    """List the layers' sums that one pass through a backbone should store together, for the seed and its teachers."""
    config = load_config(path)
    names = ["seed", *(name for name, teacher in config.teachers.items() if not teacher.checkpoint)]
    encoders = [frozen_layers(load_config(path, teacher=name).model) for name in names if len(names) > 1]
    heads = (one for one in encoders if one.cached and one.outputs[one.taps[-1]].summed)
    labels = ({one.label for one in group} for group in grouped(heads, lambda one: one.name).values())
    return sorted(label for group in labels if len(group) > 1 for label in group)


def check_config(path: Path) -> None:
    """Refuse a config on which a later stage would fail. It downloads the checkpoints' settings, but no weights."""
    config = load_config(path)
    require_libraries()
    for run in config.ablation_runs():
        load_config(path, run.changes)
    for name in [*(() if config.tone else ["seed"]), *config.variants()]:
        with _naming(path, config.describe(name)):
            if checkpoint := config.teacher(name).checkpoint:
                _check_pretrained(checkpoint)
            else:
                _check_trained(load_config(path, teacher=name))
    if config.tone:
        with _naming(path, "tone.zero_shot"):
            for checkpoint in config.tone.zero_shot:
                _check_pretrained(checkpoint)
    if config.prior:
        with _naming(path, "prior.family"):
            load_family(config.prior.family)
    if config.switching:
        with _naming(path, "near_miss.embedded"):
            load_profile(config.near_miss.embedded)
        if config.switching.second:
            with _naming(path, "switching.second"):
                if not config.near_miss.embedded:
                    raise InputError("it needs the embedded language; set `near_miss.embedded` to its code")
                _check_pretrained(config.switching.second)


@contextmanager
def _naming(path: Path, part: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}, {part}: {error}") from None


def _check_pretrained(name: str) -> None:
    if any((Path(name) / file).is_file() for file in ("model.json", LANGUAGES)):
        return
    if (checkpoint := find_checkpoint(name)).model_type != "whisper":
        require_ctc_head(checkpoint)


def _check_trained(config: Config) -> None:
    model = config.model
    checkpoint = frozen_layers(model).checkpoint
    if model.objective == "attention" and model.language and not WhisperTokens(checkpoint).language([model.language]):
        raise InputError(f"{checkpoint.name} has no language '{model.language}'; set `model.language` to one it has")
