"""Settings as checked records, read from YAML or JSON with one clear message for a mistake."""

import difflib
import json
from itertools import chain
from pathlib import Path
from typing import Any, Self, get_args

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from prova.errors import InputError, first_line
from prova.io.files import read_lines

FORMAT = 1  # of every artefact that prova stores
LONGEST_YAML, DEEPEST_YAML = 200_000, 40  # in characters, with every alias written out, and in levels


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Any, source: object) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"]))
            if problem["type"] == "extra_forbidden":
                close = difflib.get_close_matches(str(problem["loc"][-1]), keys_of(cls), 1)
                remedy = f"did you mean '{close[0]}'?" if close else "remove it"
                raise InputError(f"{source}: unknown key '{key}'; {remedy}") from None
            reason = problem["msg"].removeprefix("Value error, ")
            raise InputError(f"{source}: bad value{f' for {key!r}' if key else ''}: {reason}") from None


def optional(default: Any) -> Any:
    """A field that is not stored while it has its default, so that adding it changes no stored thing's identity."""
    return Field(default=default, exclude_if=lambda value: value == default)


def newer(default: Any, earlier: Any, **limits: Any) -> Any:
    """A field whose default differs from how things worked before it existed. It is not stored while it has
    that `earlier` value, which `as_stored` gives back, so older things keep their behaviour and their identity."""
    return Field(
        default=default, exclude_if=lambda value: value == earlier, json_schema_extra={"earlier": earlier}, **limits
    )


def as_stored(kind: type[Settings], values: dict[str, Any]) -> dict[str, Any]:
    """Stored values, with the earlier value of each `newer` field that they lack."""
    extras = {name: field.json_schema_extra for name, field in kind.model_fields.items()}
    return {name: extra["earlier"] for name, extra in extras.items() if isinstance(extra, dict)} | values


def keys_of(kind: Any) -> list[str]:
    """The keys of a settings class, and of those nested in it."""
    if isinstance(kind, type) and issubclass(kind, Settings):
        return [key for name, field in kind.model_fields.items() for key in (name, *keys_of(field.annotation))]
    return [key for argument in get_args(kind) for key in keys_of(argument)]


class _Loader(yaml.SafeLoader):
    """Refuses a key that appears twice, and a document that its aliases or its nesting make too large."""

    def __init__(self, text: str):
        super().__init__(text)
        self.depth = 0
        self.extents: dict[yaml.Node, tuple[int, int]] = {}  # each node's size and depth with its aliases written out

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        mark, is_alias = self.peek_event().start_mark, self.check_event(yaml.AliasEvent)
        self.depth += 1
        node = super().compose_node(parent, index) if self.depth <= DEEPEST_YAML else None
        self.depth -= 1
        if node and not is_alias:
            children = chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
            parts = [(len(node.value), 0)] if isinstance(node, yaml.ScalarNode) else map(self.extents.get, children)
            sizes, depths = zip((0, 0), *parts, strict=True)
            self.extents[node] = 1 + sum(sizes), 1 + max(depths)
        if node and node not in self.extents:
            raise yaml.MarkedYAMLError(problem="an alias lies inside its own anchor", problem_mark=mark)
        if not node or self.extents[node][1] > DEEPEST_YAML:
            raise yaml.MarkedYAMLError(problem=f"it is nested more than {DEEPEST_YAML} deep", problem_mark=mark)
        if self.extents[node][0] > LONGEST_YAML:
            problem = f"its aliases expand to more than {LONGEST_YAML:,} characters"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"key '{key.value}' appears twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


class _TextLoader(_Loader):
    """Takes `no`, `55` and `=` for the text that they are."""

    yaml_implicit_resolvers = {  # noqa: RUF012 (PyYAML's own attribute)
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in _Loader.yaml_implicit_resolvers.items()
    }


def parse_yaml(text: str, source: object, as_text: bool = False) -> Any:
    """Parse YAML. With `as_text`, every scalar but null is a string, for a record's own types to interpret."""
    if len(text) > LONGEST_YAML:
        raise InputError(f"{source} has more than {LONGEST_YAML:,} characters; check that it is the YAML file meant")
    try:
        return yaml.load(text, _TextLoader if as_text else _Loader)
    except (ValueError, OverflowError) as error:  # a date or number that cannot exist
        raise InputError(f"{source}: {first_line(error)}; correct the value, or put it in quotes") from None
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        where = f"{source}, line {mark.line + 1}" if mark else source
        remedy = "type a plain space for each no-break space" if ":\u00a0" in text else "correct the YAML"
        raise InputError(f"{where}: {problem or first_line(error)}; {remedy}") from None


def read_yaml(path: Path, as_text: bool = False) -> dict[str, Any]:
    lines, length = [], 0
    for line in read_lines(path):
        lines.append(line)
        if (length := length + len(line) + 1) > LONGEST_YAML + 1:
            break
    values = parse_yaml("\n".join(lines), path, as_text) or {}
    if not isinstance(values, dict):
        raise InputError(f"{path} should hold 'key: value' lines; correct the YAML")
    return values


def read_record(path: Path, made_by: str) -> dict[str, Any]:
    """A JSON file that prova wrote, checked for its format version."""
    if not path.is_file():
        raise InputError(f"{path.parent} has no {path.name}; check the path, or make it with {made_by}")
    try:
        record = json.loads(path.read_bytes())
        newer = record["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged; make it again with {made_by}") from None
    if newer:
        raise InputError(f"{path} has format {record['format']}, from a later prova; upgrade prova")
    return dict(record)
