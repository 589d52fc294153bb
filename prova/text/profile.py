"""Language profiles: how a language is written, and so how its text is normalised."""

import re
import unicodedata
from functools import cache
from pathlib import Path
from typing import Any, Literal

import regex
from pydantic import Field, model_validator

from prova.errors import InputError
from prova.settings import Settings, optional, read_record, read_yaml
from prova.text.normalise import FirstNormaliser, Joiner, Normaliser
from prova.text.sounds import Sounds

BUILT_IN = Path(__file__).parent / "profiles"
UNDETERMINED = "und"
VERSION = 2  # of the normalisation
RECORDS = ("data.json", "model.json", "language.json")  # in which data, a model and a decode store their profile
# What every stored profile lists. One that has these and no `version` was stored before there were versions.
_ALWAYS_STORED = {"code", "aliases", "lowercase", "apostrophe", "hyphen", "marks", "letters", "ignore", "replace"}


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
    dotless_i: bool = optional(False)  # whether I is the capital of a dotless i, in a language not known to have one
    family: str = optional("")  # results are averaged over the languages that share one
    tones: dict[str, str] = optional({})  # the tone that each mark or tone letter writes; "" for an unmarked vowel
    vowels: str = optional("")  # the letters that bear a tone even when unmarked
    sounds: Sounds | None = optional(None)
    version: int = Field(default=VERSION, ge=1, le=VERSION, exclude_if=lambda version: version == 1)

    @model_validator(mode="before")
    @classmethod
    def _stored_without_version(cls, values: Any) -> Any:
        return {"version": 1} | values if isinstance(values, dict) and values.keys() >= _ALWAYS_STORED else values

    @property
    def normaliser(self) -> Normaliser:
        language = "tr" if self.dotless_i else self.code
        joiners, replace = (self.apostrophe, self.hyphen), tuple(self.replace.items())
        return _normaliser(
            self.version, language, self.lowercase, *joiners, self.marks == "keep", self.letters, self.ignore, replace
        )

    def normalise(self, text: str) -> str:
        return self.normaliser(text)

    @property
    def codes(self) -> tuple[str, ...]:
        return (self.code, *self.aliases)

    def is_language(self, code: str) -> bool:
        return code in self.codes

    def tones_of(self, text: str) -> list[str]:
        """The tone of each vowel, of each other letter that has a tone mark, and of each run of tone letters."""
        found: list[str] = []
        in_run = False
        for letter, *marks in regex.findall(r"\X", unicodedata.normalize("NFD", text)):
            follows, in_run = in_run, letter in self.tones
            if in_run:
                found.append(f"{found.pop()} {self.tones[letter]}" if follows else self.tones[letter])
                continue
            mark = next((mark for mark in marks if mark in self.tones), "" if letter.lower() in self.vowels else None)
            found += [] if mark is None else [self.tones.get(mark, "")]
        return found


@cache
def _normaliser(version: int, *rules: Any) -> Normaliser:
    return (FirstNormaliser if version == 1 else Normaliser)(*rules)


def _read_profile(path: Path) -> Profile:
    if not (values := read_yaml(path, as_text=True)):
        raise InputError(f"{path} is empty; give at least the language's code, as in 'code: mg'")
    return Profile.parse({"version": VERSION} | values, path)


def load_profile(language: str | None) -> Profile:
    """The profile for a language code, in a YAML file, or of a directory of data, a model or a decode."""
    if not language:
        return Profile()
    path = Path(language)
    if path.suffix.lower() in (".yaml", ".yml"):
        return _read_profile(path)
    for file in (path / name for name in RECORDS):
        if file.is_file():
            return Profile.parse(read_record(file, "the command that wrote it").get("language"), file)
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
    profiles = map(_read_profile, files)
    return next((profile for profile in profiles if code in profile.codes), None)


def sounds_of(profile: Profile) -> Sounds:
    """Look up a profile's sounds. Built-in ones are not stored with data and models, so that rules can improve."""
    return profile.sounds or (_built_in(profile.code) or profile).sounds or Sounds()
