"""The one place where text is normalised, by the rules of a profile."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import regex

from prova.text.letters import without_marks
from prova.text.tags import UNSPACED
from prova.text.wildcards import UNINTELLIGIBLE

Joiner = Literal["keep", "split", "drop"]

MODIFIER_APOSTROPHE = "\u02bc"
APOSTROPHES = "'\u2019\u2018`\u00b4" + MODIFIER_APOSTROPHE
# Tone letters, length marks and the other modifiers, of which Unicode classes many as symbols.
MODIFIERS = r"\u02b0-\u02ff\ua700-\ua721\ua788-\ua78a\uab5b\uab6a\uab6b"
DOTLESS_I = {"tr", "tur", "az", "aze", "azj", "crh", "gag"}  # the languages in which I is the capital of a dotless i
IRISH = {"ga", "gle"}

_HYPHENS = str.maketrans("\u2010\u2011", "--")
_INVISIBLE = regex.compile(r"[\p{Cf}--[\u200b\u200c\u200d]]", regex.V1)  # the three left are spelling, or a space
_IRISH_PREFIX = regex.compile(r"\b([nt])(?=[AEIOUÁÉÍÓÚ])")
_UNINTELLIGIBLE = regex.compile(
    r"""[\[({<]+\s*(?:\?[?\s]*|x{2,}|unintelligible|inaudible|unclear|incomprehensible)\s*[\])}>]+ | \(\(\s*\)\)
    | (?<![\p{L}\p{M}\p{N}])x{3,}(?![\p{L}\p{M}\p{N}])""",
    regex.I | regex.X,
)
_MAY_BE_UNINTELLIGIBLE = regex.compile(r"[\[({<]|[xX]{3}")


@dataclass(frozen=True)
class Normaliser:
    """Turns a text into its words, with single spaces between them. The fields are those of a `Profile`."""

    code: str
    lowercase: bool
    apostrophe: Joiner
    hyphen: Joiner
    marks: bool
    letters: str
    ignore: tuple[str, ...]
    replace: tuple[tuple[str, str], ...]

    def __call__(self, text: str) -> str:
        text = " ".join(self._word.findall(self._rewritten(text)))
        for joiner, rule in (("'", self.apostrophe), ("-", self.hyphen)):
            if rule != "keep" and joiner not in self._letters:
                text = text.replace(joiner, " " if rule == "split" else "")
        return unicodedata.normalize("NFC", text)

    def removed(self, text: str) -> str:
        """The symbols that are lost as no part of a word. What a rule asks to remove is not among them."""
        return "".join(self._word.sub("", self._rewritten(text)).replace("\u200b", "").split())

    def _rewritten(self, text: str) -> str:
        text = f" {self._folded(text)} "  # so that a replacement can ask for a whole word, by the spaces around it
        if self._ignored:
            text = self._ignored.sub(" ", text)
        for old, new, is_mark in self._replacements:
            if is_mark:
                text = unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).replace(old, new))
            else:
                text = text.replace(old, new)
        if _MAY_BE_UNINTELLIGIBLE.search(text):
            text = _UNINTELLIGIBLE.sub(f" {UNINTELLIGIBLE} ", text)
        return text if self.marks else without_marks(text)

    def _folded(self, text: str) -> str:
        """The text in one letter case and normal form, with one apostrophe and one hyphen."""
        if not text.isascii() or "`" in text or "'" in text:
            text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text).translate(self._punctuation))
        return self._lower(text) if self.lowercase else text

    def _lower(self, text: str) -> str:
        if self._language in DOTLESS_I:
            text = text.replace("I", "\u0131")
        elif self._language in IRISH:
            text = _IRISH_PREFIX.sub(r"\1-", text)
        return unicodedata.normalize("NFC", text.replace("\u0130", "i").lower())

    @cached_property
    def _language(self) -> str:
        return self.code.lower().replace("_", "-").partition("-")[0]

    @cached_property
    def _punctuation(self) -> dict[int, str | int]:
        """U+02BC is a letter of its own, unless the profile says what apostrophes are."""
        if MODIFIER_APOSTROPHE in self.letters:
            return _HYPHENS | dict.fromkeys(map(ord, APOSTROPHES), MODIFIER_APOSTROPHE)
        stated = self.apostrophe != "keep" or not set(self.letters).isdisjoint(APOSTROPHES)
        return _HYPHENS | dict.fromkeys(map(ord, APOSTROPHES if stated else APOSTROPHES[:-1]), "'")

    @cached_property
    def _letters(self) -> str:
        return self._folded(self.letters)

    @cached_property
    def _word(self) -> "regex.Pattern[str]":
        return _word_pattern(MODIFIERS + regex.escape(self._letters, special_only=False))

    def _spellings(self, rule: str) -> list[str]:
        """The forms that a rule's text has in folded text, whichever apostrophe either was typed with."""
        folded = self._folded(rule).replace(MODIFIER_APOSTROPHE, "'")
        return list(dict.fromkeys(filter(None, [folded, folded.replace("'", MODIFIER_APOSTROPHE)])))

    @cached_property
    def _ignored(self) -> "regex.Pattern[str] | None":
        """A note that begins or ends with a letter matches only at a word's edge: `um` is not in `umuntu`."""

        def edge(letter: str, look: str) -> str:
            spaced = letter.isalnum() and unicodedata.category(letter) != "Lm" and not UNSPACED.match(letter)
            return rf"(?{look}[\p{{L}}\p{{M}}\p{{N}}--{UNSPACED.pattern[1:-1]}])" if spaced else ""

        notes = sorted({one for note in self.ignore for one in self._spellings(note)}, key=lambda n: (-len(n), n))
        patterns = [
            edge(note[0], "<!") + regex.escape(note, special_only=False) + edge(note[-1], "!") for note in notes
        ]
        flags = regex.V1 if self.lowercase else regex.V1 | regex.I
        return regex.compile("|".join(patterns), flags) if notes else None

    @cached_property
    def _replacements(self) -> list[tuple[str, str, bool]]:
        """A rule that begins with a combining mark also finds it inside a precomposed letter."""
        return [
            (old, self._folded(new), unicodedata.category(old[0]) == "Mn")
            for rule, new in self.replace
            for old in self._spellings(rule)
        ]


class FirstNormaliser(Normaliser):
    """Version 1, which the data and models that were made with it keep."""

    def _rewritten(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text.lower() if self.lowercase else text)
        if not text.isascii() or "`" in text:
            text = _INVISIBLE.sub("", text.translate(self._punctuation))
        text = f" {text} "
        for old, new in (dict.fromkeys(self.ignore, " ") | dict(self.replace)).items():
            text = text.replace(old, new)
        return text if self.marks else without_marks(text)

    @cached_property
    def _punctuation(self) -> dict[int, str | int]:
        return _HYPHENS | dict.fromkeys(map(ord, APOSTROPHES), "'")

    @cached_property
    def _letters(self) -> str:
        return self.letters

    @cached_property
    def _word(self) -> "regex.Pattern[str]":
        return _word_pattern(regex.escape(self.letters, special_only=False))


def _word_pattern(letters: str) -> "regex.Pattern[str]":
    piece = rf"[\p{{L}}\p{{N}}{letters}][\p{{L}}\p{{N}}{letters}\p{{M}}\u200c\u200d]*"
    return regex.compile(rf"{piece}(?:['-]{piece})*")
