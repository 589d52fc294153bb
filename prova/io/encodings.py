"""Telling apart the encodings in which Excel and Praat save text."""

import codecs

import regex

UTF_8, UTF_16, WINDOWS, MAC = "utf-8", "utf-16", "cp1252", "mac_roman"
NAMES = {UTF_8: "UTF-8", UTF_16: "UTF-16", WINDOWS: "Windows-1252", MAC: "Mac Roman"}  # the third includes Latin-1
MOST_GARBLED = 0.1  # the share of the characters outside ASCII that may stand where no spelling puts them

_HIGH = r"[^\x00-\x7f]"
_GARBLED = regex.compile(
    rf"""(?<=\p{{Ll}})[\p{{Lu}}&&{_HIGH}] | (?<=\p{{Lu}}\p{{Lu}})[\p{{Ll}}&&{_HIGH}--ßºª]
    | (?<=[\p{{L}}&&{_HIGH}]{{2}})[\p{{L}}&&{_HIGH}]
    | [\u02c6\u02c7\u02d8-\u02dd\u0192\ufb01\ufb02\uf8ff\u2020\u2021\u2030\u00a4\u00a6\u00a8\u00ac\u00af\u00b8]
    | (?<=\p{{L}})[{_HIGH}--\p{{L}}--[\u2018\u2019\u00b4\u2013\u2014\u2026\u00a0\u00ad\u00b7]](?=\p{{L}})
    | [\p{{Sm}}\p{{No}}&&{_HIGH}](?=\p{{L}}) | (?<=\p{{L}})[\u2039\u201a\u201e\u2022] | \u017d(?![aeiou])
    | (?<={_HIGH}{{3}}){_HIGH} | \b[\p{{L}}&&{_HIGH}]{{2}}\b
    | [\p{{Sm}}&&{_HIGH}](?={_HIGH}) | (?<![aeiou])\B\u0161(?![aeiou])""",
    regex.V1 | regex.X,
)
# Mac Roman's ñ, ó and ô are the dashes and the trade mark sign of Windows-1252.
_IN_DOUBT = regex.compile(r"(?:\p{Ll}|^|[\s,;])\u2013\p{Ll}|\p{Ll}[\u2014\u2122]")
_SURELY_WINDOWS = regex.compile(r"[\u00e0-\u00ff]|\B\u201c[^\u201c\u201d]*\u201d\B")


def detect(sample: bytes, whole: bool) -> str | None:
    """The encoding of some text, which may end in mid-character unless `whole`. None if it is another, or in doubt."""
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return UTF_16
    if sample.startswith(codecs.BOM_UTF8) or _is_utf_8(codecs.utf_8_decode(sample, "surrogateescape", whole)[0]):
        return UTF_8
    from charset_normalizer import from_bytes

    # Its own scores are noise on a few words, so a reading must also look like spelling.
    matches = from_bytes(sample, cp_isolation=[WINDOWS, MAC], threshold=10, preemptive_behaviour=False)
    readings = {name: str(match) for match in matches if _spelled(str(match)) for name in match.could_be_from_charset}
    if len(readings) == 2 and _IN_DOUBT.search(readings[WINDOWS]) and not _SURELY_WINDOWS.search(readings[WINDOWS]):
        return None
    return next((name for name in (WINDOWS, MAC) if name in readings), None)


def _is_utf_8(text: str) -> bool:
    """True also of damaged UTF-8, which must be refused and not read as something else."""
    bad = len(text) - len(text.encode(UTF_8, "ignore").decode())
    return bad <= 2 * (_high(text) - bad)


def _high(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))


def _spelled(text: str) -> bool:
    return len(_GARBLED.findall(text)) <= MOST_GARBLED * _high(text)
