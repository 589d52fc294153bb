"""The points at which optional methods plug into the core. `prova.methods` says what goes where."""

from dataclasses import dataclass, is_dataclass
from pkgutil import resolve_name
from typing import Any, TypeVar, cast

Record = TypeVar("Record", bound=type)

# The plug-ins by point, each named `module:attribute`. None is imported until its point is first used.
REGISTERED: dict[str, list[str]] = {}


def plugins(point: str) -> list[Any]:
    """Return the plug-ins of a point, in the order in which they were registered."""
    return list(map(resolve_name, REGISTERED.get(point, ())))


def extensible(record: Record) -> Record:
    """Give a record the fields of the classes that are registered under its name, by inheriting from them."""
    bases = (*reversed(plugins(record.__name__)), record)
    extended = type(record.__name__, bases, {"__module__": record.__module__, "__doc__": record.__doc__})
    return cast(Record, dataclass(frozen=True)(extended) if is_dataclass(record) else extended)
