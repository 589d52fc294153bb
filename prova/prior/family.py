"""Rewriting a relative's words to look like the target language's, by rules that are data."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from pydantic import Field

from prova.errors import InputError
from prova.settings import Settings, read_yaml
from prova.text.sounds import Rule, rewritten

BUILT_IN = Path(__file__).parent / "families"


class Group(Settings):
    """Relatives that share their affixes."""

    languages: tuple[str, ...]
    words: dict[str, str] = Field(default_factory=dict)
    prefixes: dict[str, str] = Field(default_factory=dict)
    suffixes: dict[str, str] = Field(default_factory=dict)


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
            prefix = max(filter(word[: -self.shortest_root].startswith, group.prefixes), key=len, default="")
            root = word[len(prefix) :]
            suffix = max(filter(root[self.shortest_root :].endswith, group.suffixes), key=len, default="")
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
