"""Passes each command's inputs, known by their parameters' names, to the overwrite checks of `prova.io.outputs`."""

from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from pathlib import Path
from typing import Any

import typer

from prova.io.outputs import Command, running, with_origins

MODELS = ("model", "models", "seed", "init", "baseline")
CORPORA = ("src",)  # a corpus may hold the data directory that is made from it
SOURCES = ("src", "data", "input", "texts", "hyps", "pool", "matched")  # what results are of; the rest are settings
OF_A_MODEL = ("tune", "add-model", "add-text", "bundle")  # the commands whose results are of their model


def guard(app: typer.Typer, group: str = "") -> None:
    """Wrap every command of `app` in the checks."""
    for command in app.registered_commands:
        assert command.callback
        name = command.name or command.callback.__name__.replace("_", "-")
        command.callback = _guarded(command.callback, group + name)
    for inner in app.registered_groups:
        assert inner.typer_instance
        guard(inner.typer_instance, f"{group}{inner.name}-")


def _guarded(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    @wraps(function)
    def call(**arguments: Any) -> Any:
        inputs, sources = set[Path](), []
        for parameter, path in _paths(arguments):
            inputs |= {file.resolve() for file in _files(parameter, path)}
            if parameter in (("model",) if name in OF_A_MODEL else SOURCES) and not _is_added(name, path):
                sources.append(path)
        with running(Command(name, inputs, with_origins(sources))):
            return function(**arguments)

    return call


def _paths(arguments: Mapping[str, Any]) -> Iterator[tuple[str, Path]]:
    for parameter, given in arguments.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            named = isinstance(value, Path) or (isinstance(value, str) and parameter in MODELS)
            if parameter != "out" and named and Path(value).exists():
                yield parameter, Path(value)


def _files(parameter: str, path: Path) -> list[Path]:
    """List the file itself, or those without which a folder would no longer be the input that it is."""
    if parameter in MODELS:
        return [path / "model.json", path / "languages.json"]
    return [path] if parameter in CORPORA else [path, path / "cuts.jsonl.gz"]


def _is_added(command: str, path: Path) -> bool:
    """Tell whether this decodes loose recordings, whose results are added to earlier ones and overwrite none."""
    return command == "decode" and not any((path / name).is_file() for name in ("cuts.jsonl.gz", "wav.scp"))
