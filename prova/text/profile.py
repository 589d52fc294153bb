"""Language profiles, and the one place where text is normalised."""

import re
import unicodedata
from functools import cache
from pathlib import Path
from typing import Literal

import regex

from prova.errors import InputError
from prova.settings import Settings, optional, read_record, read_yaml
from prova.text.letters import without_marks
from prova.text.sounds import Sounds

BUILT_IN = Path(__file__).parent / "profiles"
UNDETERMINED = "und"
Joiner = Literal["keep", "split", "drop"]

_FOLDED = str.maketrans(dict.fromkeys("\u2019\u2018\u02bc`\u00b4", "'") | dict.fromkeys("\u2010\u2011", "-"))
_INVISIBLE = regex.compile(r"[\p{Cf}--[\u200b\u200c\u200d]]", regex.V1)  # the three left are spelling, or a space
_LETTERS = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d]*"


class Profile(Settings):
    """How a language is written. The defaults suit most alphabetic scripts."""

    code: str = UNDETERMINED
    aliases: tuple[str, ...] = ()  # other codes, tried in turn when a teacher does not know `code`
    lowercase: bool = True
    apostrophe: Joiner = "keep"  # between letters; elsewhere it is punctuation
    hyphen: Joiner = "keep"
    marks: Literal["keep", "drop"] = "keep"
    letters: str = ""  # symbols that count as letters anywhere in a word, such as ' for a glottal stop
    ignore: tuple[str, ...] = ("<unk>", "<noise>", "<spoken_noise>", "<sil>", "[noise]", "[laughter]")  # not speech
    replace: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    family: str = optional("")  # results are averaged over the languages that share one
    tones: dict[str, str] = optional({})  # the tone that each combining mark writes; "" for an unmarked vowel
    vowels: str = optional("")  # the letters that bear a tone even when unmarked
    sounds: Sounds | None = optional(None)

    def normalise(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text.lower() if self.lowercase else text)
        if not text.isascii() or "`" in text:
            text = _INVISIBLE.sub("", text.translate(_FOLDED))
        text = f" {text} "  # so that a replacement can ask for a whole word, by the spaces around it
        for old, new in (dict.fromkeys(self.ignore, " ") | self.replace).items():
            text = text.replace(old, new)
        if self.marks == "drop":
            text = without_marks(text)
        text = " ".join(_word_pattern(self.letters).findall(text))
        for joiner, rule in (("'", self.apostrophe), ("-", self.hyphen)):
            if rule != "keep" and joiner not in self.letters:
                text = text.replace(joiner, " " if rule == "split" else "")
        return unicodedata.normalize("NFC", text)

    @property
    def codes(self) -> tuple[str, ...]:
        return (self.code, *self.aliases)

    def is_language(self, code: str) -> bool:
        return code in self.codes

    def tones_of(self, text: str) -> list[str]:
        """The tone of each vowel, and of each other letter that has a tone mark."""
        found = []
        for letter, *marks in regex.findall(r"\X", unicodedata.normalize("NFD", text)):
            mark = next((mark for mark in marks if mark in self.tones), "" if letter.lower() in self.vowels else None)
            found += [] if mark is None else [self.tones.get(mark, "")]
        return found


@cache
def _word_pattern(letters: str) -> "regex.Pattern[str]":
    piece = _LETTERS.replace(r"\p{N}", r"\p{N}" + regex.escape(letters, special_only=False))
    return regex.compile(rf"{piece}(?:['-]{piece})*")


def load_profile(language: str | None) -> Profile:
    """The profile for a language code, in a YAML file, or of a data directory."""
    if not language:
        return Profile()
    path = Path(language)
    if path.suffix.lower() in (".yaml", ".yml"):
        return Profile.parse(read_yaml(path), path)
    if (path / "data.json").is_file():
        return Profile.parse(read_record(path / "data.json", "prova prep")["language"], path / "data.json")
    if not re.fullmatch(r"[A-Za-z]{2,3}([-_]\w+)*", language):
        raise InputError(f"'{language}' is no language code, profile or data directory; give a code such as mg")
    if profile := _built_in(language.lower()):
        # The code as given comes first: a teacher may know both it and its macrolanguage.
        others = tuple(code for code in profile.codes if code != language.lower())
        return profile.model_copy(update={"code": language.lower(), "aliases": others, "sounds": None})
    return Profile(code=language)


@cache
def _built_in(code: str) -> Profile | None:
    files = sorted(BUILT_IN.glob("*.yaml"), key=lambda file: (file.stem != code, file))
    profiles = (Profile.parse(read_yaml(file), file) for file in files)
    return next((profile for profile in profiles if code in profile.codes), None)


def sounds_of(profile: Profile) -> Sounds:
    """Built-in sounds are looked up, not stored with data and models, so that those gain from better rules."""
    return profile.sounds or (_built_in(profile.code) or profile).sounds or Sounds()
