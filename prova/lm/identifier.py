"""Which of two languages a word is in, or whether it joins a root of one to an ending of the other."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from zlib import crc32

import numpy as np

from prova.lm.vocabulary import Spelling, word_scores
from prova.settings import Settings
from prova.text.tags import Kind, Marked

SHORTEST_ROOT, SHORTEST_ENDING = 3, 2
ENDING_COST = 2.0  # about the entropy of an ending's length
USUAL_SHARES = (0.8, 0.1, 0.1)  # of each kind, where no tags tell
SIFTINGS, UNTAGGED_ORDER = 3, 2  # a low order cannot learn the strays that it is to find
STEM = 4  # words that share so many first letters are judged together


class Identifier(Settings):
    words: tuple[dict[str, int], dict[str, int], dict[str, int]]  # the counts of each kind
    roots: tuple[str, ...] = ()  # further embedded words, known only by their spelling
    shares: tuple[float, float, float] = USUAL_SHARES
    order: int = 3

    @classmethod
    def from_tags(cls, sentences: Iterable[Marked], embedded: Iterable[str] = ()) -> "Identifier":
        """Estimate it from tagged transcripts. `embedded` is running text in that language, as words."""
        counts = [Counter[str]() for _ in Kind]
        for word, kind in (pair for sentence in sentences for pair in sentence):
            counts[kind][word] += 1
        sizes = np.array([1 + own.total() for own in counts])
        first = cls.model_validate({"words": counts, "roots": sorted({*embedded}), "shares": sizes / sizes.sum()})
        mixed = list(counts[Kind.MIXED])
        roots = {word[:length] for word, length in zip(mixed, first.root_lengths(mixed), strict=True)}
        return cls(words=first.words, roots=tuple(sorted({*first.roots, *roots})), shares=first.shares)

    @classmethod
    def from_texts(cls, matrix: Mapping[str, int], embedded: Mapping[str, int]) -> "Identifier":
        """Estimate it from untagged text. The matrix language's has switches too, so each half sifts the other."""
        halves = [[word for word in matrix if crc32(word[:STEM].encode()) % 2 == half] for half in (0, 1)]
        native = set(matrix)
        for _ in range(SIFTINGS):
            clean, native = native, set()
            for judged, others in (halves, halves[::-1]):
                known = {word: 1 for word in others if word in clean}
                judge = cls(words=(known, {}, {}), roots=tuple(embedded), order=UNTAGGED_ORDER)
                native |= {word for word, kind in judge.mark(judged) if not kind}
        # A common word of the embedded language is that language's, unless it is commoner still in the other.
        sizes = sum(matrix.values()), sum(embedded.values())
        common = [
            word
            for word, count in matrix.items()
            if count > 5 and count / sizes[0] > embedded.get(word, 0) / sizes[1] > 0
        ]
        return cls(
            words=({word: matrix[word] for word in sorted({*native, *common})}, dict(embedded), {}),
            order=UNTAGGED_ORDER,
        )

    @cached_property
    def _models(self) -> list[Spelling]:
        """Matrix words, embedded words, and matrix words backwards, which gives the probability of an ending."""
        matrix, embedded, _ = self.words
        vocabularies = (matrix, {*embedded, *self.roots}, [word[::-1] for word in matrix])
        return [Spelling(words, self.order) for words in vocabularies]

    @cached_property
    def _known(self) -> dict[str, tuple[np.ndarray, int]]:
        return {}

    @cached_property
    def _totals(self) -> list[int]:
        return [sum(counts.values()) for counts in self.words]

    def _judge(self, words: Sequence[str]) -> list[tuple[np.ndarray, int]]:
        if len(self._known) > 500_000:
            self._known.clear()
        if new := [word for word in dict.fromkeys(words) if word not in self._known]:
            matrix, embedded, backwards = self._models
            cuts = [range(SHORTEST_ROOT, min(len(word), 40) - SHORTEST_ENDING + 1) for word in new]
            roots = iter(
                embedded.running([word[:n] for word, own in zip(new, cuts, strict=True) for n in (len(word), *own)])
            )
            rows = zip(new, cuts, matrix.running(new), backwards.running([word[::-1] for word in new]), strict=True)
            for word, own, native, endings in rows:
                foreign = next(roots)[-1]
                joined = np.array([next(roots)[-1] + endings[len(word) - n] - ENDING_COST for n in own] or [-99.0])
                spelled = [native[-1], foreign, np.logaddexp.reduce(joined)]
                root = own[int(joined.argmax())] if own else len(word)
                self._known[word] = word_scores(word, spelled, self.words, self._totals), root
        return [self._known[word] for word in words]

    def log_likelihoods(self, words: Sequence[str]) -> np.ndarray:
        """Compute log p(word | kind), as [words, kinds]."""
        return np.array([scores for scores, _ in self._judge(words)]).reshape(len(words), len(Kind))

    def root_lengths(self, words: Sequence[str]) -> list[int]:
        """How many letters of each word are its root, supposing that it is mixed."""
        return [root for _, root in self._judge(words)]

    def posteriors(self, words: Sequence[str]) -> np.ndarray:
        scores = self.log_likelihoods(words) + np.log(self.shares)
        return np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))

    def mark(self, words: Sequence[str]) -> Marked:
        best = self.posteriors(words).argmax(axis=1)
        return [(word, Kind(kind)) for word, kind in zip(words, best.tolist(), strict=True)]
