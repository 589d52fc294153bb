"""What the training transcripts say of dialects, registers and switches: p(c | d, r), and an LM for each value."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from prova.latents.settings import LatentLabels
from prova.lm.identifier import Identifier
from prova.lm.vocabulary import Spelling, word_scores
from prova.settings import Settings, optional
from prova.text.tags import Kind, Marked

ORDER = 3
SMOOTHING = 20.0  # words of the overall shares that are added to each pair of a dialect and a register


class Lexicons(Settings):
    counts: tuple[dict[str, int], ...]  # one for each value of a latent

    @cached_property
    def _spellings(self) -> list[Spelling]:
        return [Spelling(words, ORDER) for words in self.counts]

    @cached_property
    def _totals(self) -> list[int]:
        return [sum(words.values()) for words in self.counts]

    def log_ratios(self, words: Sequence[str]) -> np.ndarray:
        """How much likelier than on average each word is under each value, halfway to even: [words, values]."""
        if len(self.counts) < 2 or not words:
            return np.zeros((len(words), max(1, len(self.counts))))
        spelled = np.array([[row[-1] for row in spelling.running(words)] for spelling in self._spellings]).T
        scores = np.array(
            [word_scores(w, own, self.counts, self._totals) for w, own in zip(words, spelled, strict=True)]
        )
        average = np.logaddexp.reduce(scores, axis=1, keepdims=True) - np.log(len(self.counts))
        return np.logaddexp(scores - average, 0) - np.log(2)


class Varieties(Settings):
    dialects: Lexicons
    registers: Lexicons
    identifier: Identifier | None
    switching: tuple[tuple[tuple[float, ...], ...], ...]  # p(kind | dialect, register)

    @classmethod
    def estimate(
        cls, texts: Sequence[str], labels: Sequence[LatentLabels], dialects: int, registers: int
    ) -> "Varieties":
        """Count the labels. An utterance with no dialect or register counts for all of them equally."""
        words = [[Counter[str]() for _ in range(size)] for size in (dialects, registers)]
        counts = np.zeros((max(1, dialects), max(1, registers), len(Kind)))
        tagged: list[Marked] = []
        for text, known in zip(texts, labels, strict=True):
            for own, value in zip(words, (known.dialect, known.register), strict=True):
                if value is not None:
                    own[value].update(text.split())
            if known.kinds:
                tagged.append(list(zip(text.split(), known.kinds, strict=True)))
                rows, columns = (slice(None) if v is None else slice(v, v + 1) for v in (known.dialect, known.register))
                cells = counts[rows, columns]
                cells += np.bincount(known.kinds, minlength=len(Kind)) / cells[..., 0].size
        overall = 1 + counts.sum(axis=(0, 1))
        counts += SMOOTHING * overall / overall.sum()
        return cls(
            dialects=Lexicons(counts=tuple(words[0])),
            registers=Lexicons(counts=tuple(words[1])),
            identifier=Identifier.from_tags(tagged) if tagged else None,
            switching=(counts / counts.sum(axis=2, keepdims=True)).tolist(),
        )


class SavedFields(Settings):
    varieties: Varieties | None = optional(None)
