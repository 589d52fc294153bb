"""What a model gets wrong most: words, letters and tones."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import regex

from prova.scoring.edits import Pair, align, total_edits, word_errors
from prova.text.profile import Profile

SHOWN = 10


def mistakes(references: Sequence[str], hypotheses: Sequence[str], profile: Profile) -> dict[str, Any]:
    """Count the commonest confusions of words and of letters, and where the language writes tone, its errors."""
    texts = list(zip(references, hypotheses, strict=True))
    words = [pair for reference, hypothesis in texts for pair in align(reference.split(), hypothesis.split())]
    letters = (pair for both in texts for pair in align(*(regex.findall(r"\X", text) for text in both)))
    toned = profile.tones and profile.marks == "keep"
    return {
        "words": _commonest(words),
        "letters": _commonest(letters),
        "tones": toned and _tones(texts, words, profile),
    }


def _commonest(pairs: Iterable[Pair]) -> list[tuple[Pair, int]]:
    counts = Counter(pair for pair in pairs if pair[0] != pair[1])
    return [(pair, count) for pair, count in counts.most_common(SHOWN) if count > 1]


def _tones(texts: Sequence[tuple[str, str]], words: Sequence[Pair], profile: Profile) -> dict[str, Any]:
    """Measure the tone errors. Tones are compared one by one only in words whose other letters are right."""

    def toneless(text: str) -> str:
        return "".join(sign for sign in unicodedata.normalize("NFD", text) if sign not in profile.tones)

    alike = [(said, written) for said, written in words if said and written and toneless(said) == toneless(written)]
    confusions = Counter(pair for both in alike for pair in align(*map(profile.tones_of, both)))
    references, hypotheses = zip(*texts, strict=True)
    return {
        "rate": total_edits(map(profile.tones_of, references), map(profile.tones_of, hypotheses)).rate,
        "share": sum(said != written for said, written in alike) / max(1, sum(a != b for a, b in words)),
        "wer": word_errors(map(toneless, references), map(toneless, hypotheses)).rate,
        "confusions": _commonest(confusions.elements()),
    }
