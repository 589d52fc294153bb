"""A first language profile, from a sample of the language's text."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from prova.text.letters import odd_letters, visible
from prova.text.normalise import MODIFIER_APOSTROPHE
from prova.text.profile import Profile
from prova.text.removed import named_symbols, removed_symbols
from prova.text.tags import TAG, UNSPACED
from prova.text.wildcards import UNINTELLIGIBLE

COMMON = 0.002  # a habit of spelling shows in at least this share of words
EXAMPLES = 3
TONED = 0.15  # where tone is written, at least this share of words or vowels shows it
VOWELS = "aeiou\u025b\u0254\u0259\u01dd\u0268\u0289\u026a\u028a\u0269\u028b\u026f\u0264\u028c\u0251\u00e6\u00f8\u0153"
TONE_LETTERS = dict(zip("\u02e5\u02e6\u02e7\u02e8\u02e9", ("top", "high", "mid", "low", "bottom"), strict=True))
TONE_NUMBERS = {sign: str(unicodedata.digit(sign)) for sign in "0123456789⁰¹²³⁴⁵⁶⁷⁸⁹"}
TONE_MARKS = {"\u030b": "top", "\u0301": "high", "\u0304": "mid", "\u0300": "low", "\u030f": "bottom"}
TONE_MARKS |= {"\u0302": "falling", "\u030c": "rising"}

_SPACED = rf"[\p{{L}}\p{{M}}\p{{Sk}}--{UNSPACED.pattern[1:-1]}]"
_MAY_BE_LETTER = regex.compile(
    r"[:!?\#%&*/@\\_\u00b7\u2032\u2033\u203f\p{S}\p{Co}--[<>\ufffd\p{Emoji_Presentation}]]", regex.V1
)
_MODIFIER_AT_EDGE = regex.compile(rf"(?<![\p{{L}}\p{{M}}]){MODIFIER_APOSTROPHE}|{MODIFIER_APOSTROPHE}(?!\p{{L}})")
_UNSEEN = regex.compile(r'(?<=")\p{M}|\p{C}')


def draft_profile(base: Profile, lines: Sequence[str]) -> Iterator[str]:
    """Lines of YAML, with the evidence for each choice beside it. `base` is the built-in profile, if there is one."""
    text = unicodedata.normalize("NFC", TAG.sub(r"\1", "\n".join(lines))).replace("\u2019", "'")
    words = max(1, len(text.split()))

    def found(pattern: str) -> tuple[bool, str]:
        hits = Counter(regex.findall(pattern, text))
        examples = ", ".join(word for word, _ in hits.most_common(EXAMPLES))
        return hits.total() >= max(3, COMMON * words), f"{hits.total()} words" + (
            f", such as {examples}" if hits else ""
        )

    word = r"[\p{L}\p{M}]+"
    opening, closing = (len(regex.findall(p, text)) for p in (r"(?<![\p{L}\p{M}])'\p{L}", r"[\p{L}\p{M}]'(?!\p{L})"))
    at_edges, edge_words = found(rf"(?<![\p{{L}}\p{{M}}'])(?:{word}'|'{word})(?![\p{{L}}\p{{M}}'])")
    # Quotation marks come in pairs. A glottal stop or an ejective does not.
    glottal = at_edges and max(opening, closing) > 3 * min(opening, closing)
    cased, capitals = found(r"\b\p{Ll}+\p{Lu}\p{Ll}*\b")
    symbols = _symbols_in_words(text, base, words)
    letters = "".join(dict.fromkeys(base.letters + "'" * glottal + "".join(symbols)))
    # The modifier apostrophe, if it only ever stands where the text also has plain ones, is one of them.
    plain = MODIFIER_APOSTROPHE in text and found(f"{word}'{word}")[0] and not _MODIFIER_AT_EDGE.search(text)
    changes = {"letters": letters, "replace": base.replace | ({MODIFIER_APOSTROPHE: "'"} if plain else {})}
    profile = base.model_copy(update=changes | {"dotless_i": base.dotless_i or {"\u0130", "\u0131"} <= set(text)})
    counts = Counter(spelled := profile.normalise(text))
    del counts[" "]
    if not (base.tones or base.aliases):  # a built-in profile knows whether its language's marks are tones
        profile = profile.model_copy(update=_tones(spelled))
    evidence = {
        "lowercase": f"Capitals inside {capitals}." + " If they are other sounds there, write false." * cased,
        "apostrophe": "Between letters in {}. One of keep, split and drop.".format(found(f"{word}'{word}")[1]),
        "hyphen": f"Between letters in {found(f'{word}-{word}')[1]}.",
        "marks": f"Accents or tone marks in {sum(map(_marked, text.split()))} words. If uneven, write drop.",
        "letters": f"Symbols that are letters anywhere in a word. An apostrophe is at the edge of {edge_words}."
        + "".join(f" {symbol} is in {count} words." for symbol, count in symbols.items()),
        "dotless_i": "The text has both a dotted capital I and a dotless small one, as Turkish does.",
        "tones": "The tone that each mark or letter writes, for the tone error rate. Remove any that writes none.",
        "vowels": "The letters that bear a tone even when unmarked.",
        "ignore": "Notes that are not speech. Check that each of these is one.",
        "replace": 'Spellings to make alike, as in {"q": "k"}.',
    }
    bracketed = regex.findall(r"\[[^\[\]\n]{1,20}\]|<[^<>\n]{1,20}>", text)
    notes = Counter(note.lower() for note in bracketed if base.normalise(note) != UNINTELLIGIBLE)
    ignored = dict.fromkeys([*base.ignore, *(note for note, count in notes.most_common(20) if count > 1)])
    yield f"# Drafted from {words} words. Run the recipe again after any change."
    yield f"# Alphabet, the commonest first: {' '.join(visible(letter) for letter, _ in counts.most_common(150))}"
    if odd := odd_letters(counts):
        yield f"# Digits, or rare enough to be slips: {' '.join(map(visible, odd[:50]))}"
    if removed := removed_symbols([text], profile.model_copy(update={"ignore": tuple(ignored)})):
        yield f"# Removed, unless you add them to letters: {named_symbols(removed)}"
    for key, value in (profile.model_dump() | {"ignore": list(ignored)}).items():
        if key in evidence:
            yield f"# {evidence[key]}"
        yield f"{key}: {_UNSEEN.sub(_escaped, json.dumps(value, ensure_ascii=False))}"


def _escaped(match: "regex.Match[str]") -> str:
    return f"\\u{ord(match[0]):04x}" if ord(match[0]) <= 0xFFFF else f"\\U{ord(match[0]):08x}"


def _symbols_in_words(text: str, base: Profile, words: int) -> dict[str, int]:
    """The symbols that `base` would remove but the text uses as letters, and how often each is in a word."""
    found = {}
    for symbol, count in removed_symbols([text], base).most_common():
        if not _MAY_BE_LETTER.match(symbol):
            continue
        escaped = regex.escape(symbol)
        before = len(regex.findall(f"{escaped}+{_SPACED}", text, regex.V1))
        attached = len(regex.findall(f"(?<={_SPACED}){escaped}|{escaped}(?={_SPACED})", text, regex.V1))
        if symbol.isascii():  # as punctuation it ends a word, but as a click or a length mark it also begins or splits
            is_letter = before >= max(3, COMMON * words, count / 4)
        else:
            is_letter = attached >= max(2, COMMON * words / 10, count / 2)
        if is_letter:
            found[symbol] = attached
    return found


def _tones(text: str) -> dict[str, object]:
    """`tones` and `vowels`, from tone letters, or numbers after syllables, or marks on many vowels of every kind."""
    words = len(text.split())
    for names in (TONE_LETTERS, TONE_NUMBERS):
        runs = regex.findall(rf"(?<=[\p{{L}}\p{{M}}])[{''.join(names)}]+", text)
        if len(runs) >= TONED * words > 0:
            return {"tones": {sign: name for sign, name in names.items() if sign in set("".join(runs))}}
    vowels = regex.findall(rf"([{VOWELS}])(\p{{M}}*)", unicodedata.normalize("NFD", text.lower()))
    kinds = {vowel for vowel, _ in vowels}
    bearers = {mark: {vowel for vowel, marks in vowels if mark in marks} for mark in TONE_MARKS}
    tones = {mark: name for mark, name in TONE_MARKS.items() if len(bearers[mark]) >= max(2, 0.6 * min(len(kinds), 6))}
    if not tones or sum(not tones.keys().isdisjoint(marks) for _, marks in vowels) < TONED * len(vowels):
        return {}
    return {"tones": tones | {"": "unmarked"}, "vowels": "".join(sorted(kinds))}


def _marked(word: str) -> bool:
    return any(map(unicodedata.combining, unicodedata.normalize("NFD", word)))
