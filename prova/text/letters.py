"""A text's letters: showing them, removing their marks, and finding those that do not belong."""

import unicodedata
from collections import Counter

RARE = 2e-4  # a letter with a smaller share of the text is more likely a slip than spelling


def visible(letter: str) -> str:
    """A combining mark gets a dotted circle to sit on."""
    return f"\u25cc{letter}" if unicodedata.combining(letter) else letter


def without_marks(text: str) -> str:
    bare = (letter for letter in unicodedata.normalize("NFD", text) if unicodedata.category(letter) != "Mn")
    return unicodedata.normalize("NFC", "".join(bare))


def odd_letters(counts: Counter[str]) -> list[str]:
    """Digits, letters of a second script and, in an alphabet, very rare letters; the rarest first."""
    script = {letter: unicodedata.name(letter, "?").split()[0] for letter in counts if letter.isalpha()}
    totals = Counter[str]()
    for letter, name in script.items():
        totals[name] += counts[letter]
    strays = {letter for letter, name in script.items() if totals[name] < 0.01 * totals.total()}
    least = RARE * counts.total() if len(counts) <= 150 else 0
    odd = [letter for letter, count in counts.items() if letter.isdigit() or letter in strays or count < least]
    return sorted(odd, key=lambda letter: (counts[letter], letter))
