"""A first language profile, from a sample of the language's text."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from prova.text.letters import odd_letters, visible
from prova.text.profile import Profile

COMMON = 0.002  # a habit of spelling shows in at least this share of words
EXAMPLES = 3


def draft_profile(base: Profile, lines: Sequence[str]) -> Iterator[str]:
    """Lines of YAML, with the evidence for each choice beside it. `base` is the built-in profile, if there is one."""
    text = unicodedata.normalize("NFC", "\n".join(lines)).translate(str.maketrans("\u2019\u02bc", "''"))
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
    letters = "".join(dict.fromkeys(base.letters + "'" * glottal))
    profile = base.model_copy(update={"letters": letters})
    counts = Counter(profile.normalise(text).replace(" ", ""))
    evidence = {
        "lowercase": f"Capitals inside {capitals}." + " If they are other sounds there, write false." * cased,
        "apostrophe": "Between letters in {}. One of keep, split and drop.".format(found(f"{word}'{word}")[1]),
        "hyphen": f"Between letters in {found(f'{word}-{word}')[1]}.",
        "marks": f"Accents or tone marks in {sum(map(_marked, text.split()))} words. If uneven, write drop.",
        "letters": f"Symbols that are letters anywhere in a word. An apostrophe is at the edge of {edge_words}.",
        "ignore": "Notes that are not speech. Check that each of these is one.",
        "replace": 'Spellings to make alike, as in {"q": "k"}.',
    }
    notes = Counter(note.lower() for note in regex.findall(r"\[[^\[\]\n]{1,20}\]|<[^<>\n]{1,20}>", text))
    ignored = dict.fromkeys([*base.ignore, *(note for note, count in notes.most_common(20) if count > 1)])
    yield f"# Drafted from {words} words. Run the recipe again after any change."
    yield f"# Alphabet, the commonest first: {' '.join(visible(letter) for letter, _ in counts.most_common(150))}"
    if odd := odd_letters(counts):
        yield f"# Digits, or rare enough to be slips: {' '.join(map(visible, odd[:50]))}"
    for key, value in (profile.model_dump() | {"ignore": list(ignored)}).items():
        if key in evidence:
            yield f"# {evidence[key]}"
        yield f"{key}: {json.dumps(value, ensure_ascii=False)}"


def _marked(word: str) -> bool:
    return any(map(unicodedata.combining, unicodedata.normalize("NFD", word)))
