"""Telling a corrected transcript from one that was damaged by being saved in the wrong encoding."""

import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from prova.io.files import encoding_of
from prova.io.workbooks import WORKBOOK_SUFFIXES
from prova.text.letters import without_marks


def is_unicode(file: Path) -> bool:
    """Whether the file is known to be in an encoding that has every letter. Plain ASCII is not."""
    return file.suffix.lower() in (".eaf", *WORKBOOK_SUFFIXES) or encoding_of(file).startswith("UTF")


def lost_letters(prefilled: str, typed: str, unicode: bool) -> bool:
    """Whether `typed` shows a code page's damage: `?` for its missing letters, their accents gone, or `Ã©` for é."""
    typed = unicodedata.normalize("NFC", typed)
    if typed == prefilled:
        return False
    with suppress(UnicodeError):
        if typed.encode("cp1252").decode() != typed:
            return True
    words = set(typed.split())
    for word in set(prefilled.split()) - words:
        questioned = "".join(re.escape(c) if c.isascii() else rf"(?:{re.escape(c)}|\?\??)" for c in word)
        if any(re.fullmatch(questioned, other) for other in words):
            return True
    if "\ufffd" in typed or unicode:
        return "\ufffd" in typed
    beyond = {letter for letter in prefilled if not letter.encode("cp1252", "ignore")}
    if beyond and not beyond & set(typed) and ("?" in typed or without_marks(typed) == without_marks(prefilled)):
        return True
    return bool(re.search(r"\?[^\W\d]", typed))  # a letter that the person added
