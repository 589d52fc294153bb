"""How a language sounds: rules from letters to one broad inventory of phones, and the shapes of its words."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator

from prova.settings import Settings
from prova.text.letters import without_marks

Graphone = tuple[str, tuple[str, ...]]  # letters, and their phones


def _compiles(pattern: str) -> str:
    try:
        re.compile(f"(?:{pattern})")
    except re.error as error:
        raise ValueError(f"'{pattern}' is no regular expression ({error})") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]


def _applies(rule: tuple[str, str]) -> tuple[str, str]:
    try:
        re.sub(*rule, "")
    except (re.error, IndexError) as error:
        raise ValueError(f"{list(rule)} is no regular expression with its replacement ({error})") from None
    return rule


Rule = Annotated[tuple[str, str], AfterValidator(_applies)]


def rewritten(word: str, rules: Iterable[Rule]) -> str:
    for pattern, replacement in rules:
        word = re.sub(pattern, replacement, word)
    return word


class Sounds(Settings):
    phones: dict[Pattern, str] = {}  # noqa: RUF012 (at each place the first that matches; other letters are their own)
    pinyin: bool = False  # whether Han characters are first spelled in pinyin
    unheard: str = ""  # combining marks that the rules ignore, such as those of tone
    onsets: tuple[str, ...] = ()  # with `nuclei`, what a native word is made of
    nuclei: str = ""
    dialects: tuple[Rule, ...] = ()  # from the dialects' spellings towards the standard's

    @cached_property
    def _rules(self) -> re.Pattern[str]:
        return re.compile("".join(f"(?P<r{n}>{rule})|" for n, rule in enumerate(self.phones)) + "(?P<other>.)")

    def graphones(self, word: str) -> list[Graphone]:
        if self.pinyin:
            from pypinyin import lazy_pinyin

            return [graphone for syllable in lazy_pinyin(word) for graphone in self._read(syllable)]
        return self._read(word)

    def _read(self, word: str) -> list[Graphone]:
        marked = unicodedata.normalize("NFD", word.lower()).translate(dict.fromkeys(map(ord, self.unheard)))
        readings, found = list(self.phones.values()), []
        for match in self._rules.finditer(unicodedata.normalize("NFC", marked)):
            if match.lastgroup == "other":
                found.append((match[0], tuple(filter(str.isalnum, without_marks(match[0])))))
            else:
                found.append((match[0], tuple(readings[int(str(match.lastgroup)[1:])].split())))
        return found

    def pronounce(self, word: str) -> list[str]:
        return [phone for _, phones in self.graphones(word) for phone in phones]

    @cached_property
    def _native(self) -> re.Pattern[str]:
        onset = f"(?:{'|'.join(map(re.escape, self.onsets))})?"
        syllable = f"{onset}[{re.escape(self.nuclei)}]"
        return re.compile(f"(?:(?:{syllable})*{onset}['-])*(?:{syllable})+" if self.nuclei else ".*")

    def is_native(self, word: str) -> bool:
        """Whether it is all open syllables, but for a consonant before an apostrophe or hyphen."""
        return bool(self._native.fullmatch(without_marks(word.lower())))
