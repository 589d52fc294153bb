"""Rewriting a relative's words to look like the target language's, by rules that are data."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from prova.errors import InputError
from prova.settings import Settings, read_yaml
from prova.text.sounds import Rule, rewritten

BUILT_IN = Path(__file__).parent / "families"


def _longest_first(affixes: dict[str, str]) -> dict[str, str]:
    return dict(sorted(affixes.items(), key=lambda pair: -len(pair[0])))


Affixes = Annotated[dict[str, str], AfterValidator(_longest_first)]


class Group(Settings):
    """Relatives that share their affixes."""

    languages: tuple[str, ...]
    words: dict[str, str] = Field(default_factory=dict)
    prefixes: Affixes = Field(default_factory=dict)
    suffixes: Affixes = Field(default_factory=dict)


class Family(Settings):
    sounds: tuple[Rule, ...] = ()  # for roots
    spelling: tuple[Rule, ...] = ()  # for whole words
    shortest_root: int = Field(default=4, ge=1)  # an affix is stripped only if so many letters are left
    groups: tuple[Group, ...] = ()

    def mapping(self, language: str) -> Callable[[str], str]:
        group = next((group for group in self.groups if language in group.languages), None)
        if group is None:
            known = ", ".join(code for group in self.groups for code in group.languages)
            raise InputError(f"the family has no rules for '{language}'; add it to a group, or choose from: {known}")

        @cache
        def mapped(word: str) -> str:
            if word in group.words:
                return group.words[word]
            prefix = next(
                (a for a in group.prefixes if word.startswith(a) and len(word) - len(a) >= self.shortest_root), ""
            )
            root = word[len(prefix) :]
            suffix = next(
                (a for a in group.suffixes if root.endswith(a) and len(root) - len(a) >= self.shortest_root), ""
            )
            root, ending = rewritten(root[: len(root) - len(suffix)], self.sounds), group.suffixes.get(suffix, "")
            return rewritten(group.prefixes.get(prefix, "") + root + ending, self.spelling)

        return lambda sentence: " ".join(" ".join(map(mapped, sentence.split())).split())


def load_family(name: str) -> Family:
    """A YAML file, or the name of one that comes with prova."""
    path = BUILT_IN / f"{name}.yaml" if re.fullmatch(r"\w+", name) else Path(name)
    if not path.is_file():
        known = ", ".join(sorted(file.stem for file in BUILT_IN.glob("*.yaml")))
        raise InputError(f"'{name}' is no family; name a YAML file of rules, or one of: {known}")
    return Family.parse(read_yaml(path), path)
