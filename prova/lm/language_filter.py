"""Telling sentences of a language from those of any other, given only a sample of that language.

One sentence says little: a close relative's can look more like the sample than one that is full of names. So the
sentences are first clustered by their spelling, and each large cluster is judged by its commonest words, which differ
between relatives more than between topics. The clusters then train a model of the language and one of the rest, and
every sentence goes to the model that finds it likelier.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import csr_array

from prova.lm.vocabulary import Spelling

ORDER = 3
FEWEST_LETTERS, MOST_SAMPLED = 600, 20_000  # in a sample that can be compared with, and its sentences that are used
# The distance from a sample is 0 for a sentence like its own, and 1 for one as unlikely as its letters in random order.
NEAR, FAR = 0.9, 1.3
SEEDS = (0.01, 0.04, 0.12, 0.3, 0.5, 0.7, 0.85)  # the shares of the nearest sentences at which the first clusters end
ITERATIONS, SMOOTHING = 10, 0.1
FEWEST_SENTENCES, FEWEST_WORDS = 150, 400  # that can be clustered, and in a cluster that can be judged
MOST_MISMATCH = 0.35


class LanguageFilter:
    def __init__(self, sentences: Sequence[str]):
        """`sentences` are normalised, and known to be in the language."""
        sample = sentences[:: 1 + len(sentences) // MOST_SAMPLED]
        self.counts = _words_of(sample)
        first, second = sample[: len(sample) // 2], sample[len(sample) // 2 :]
        letters = np.array(list(Counter(" ".join(sample)).values()))
        self.shuffled = np.log(letters / letters.sum()) @ letters / letters.sum()
        self.usual = max(np.median(_Batch(second).per_letter(_words_of(first))), self.shuffled + 0.2)

    @classmethod
    def of(cls, sentences: Sequence[str]) -> "LanguageFilter | None":
        """A filter, or None if the sample is too small for one."""
        return cls(sentences) if len(sentences) > 1 and sum(map(len, sentences)) >= FEWEST_LETTERS else None

    def resembles(self, texts: Sequence[str]) -> np.ndarray:
        """Whether each normalised word or sentence, taken alone, is spelled like the sample."""
        return self._distances(_Batch(texts), self.counts) < 1

    def keeps(self, sentences: Sequence[str]) -> np.ndarray:
        """Whether each normalised sentence of a mixed text is in the language. The more there are, the surer it is."""
        batch = _Batch(sentences)
        distances = self._distances(batch, self.counts)
        clusters, own, foreign = batch.clusters(distances), *np.zeros((2, len(sentences)), bool)
        for members in (clusters == number for number in np.unique(clusters) if len(sentences) >= FEWEST_SENTENCES):
            if (counts := batch.counts(members)).total() >= FEWEST_WORDS:
                alike = np.median(distances[members]) < FAR and _mismatch(counts, self.counts) < MOST_MISMATCH
                (own if alike else foreign)[members] = True
        kept, odd = np.zeros(len(sentences), bool), np.arange(len(sentences)) % 2 == 1
        for half in (odd, ~odd):  # each half is judged by models of the other, so that no sentence vouches for itself
            known = self.counts + batch.counts(own & ~half)
            passes = self._distances(batch, known) < (1 if (own & ~half).any() else NEAR)
            if others := batch.counts(foreign & ~half):
                passes &= batch.scores(known) > batch.scores(others)
            kept[half] = passes[half]
        return kept

    def _distances(self, batch: "_Batch", counts: Counter[str]) -> np.ndarray:
        return (self.usual - batch.per_letter(counts)) / (self.usual - self.shuffled)


def _mismatch(first: Counter[str], second: Counter[str]) -> float:
    """The share of each text that is its commonest words, if they are eight times rarer in the other, summed."""
    mismatch = 0.0
    for own, other in ((first, second), (second, first)):
        shares = {word: count / own.total() for word, count in own.most_common(30) if count >= 4}
        mismatch += sum(share for word, share in shares.items() if share > 8 * (other[word] + 0.5) / other.total())
    return mismatch


def _words_of(sentences: Iterable[str]) -> Counter[str]:
    return Counter(word for sentence in sentences for word in sentence.split())


class _Batch:
    """Sentences as counts of their words, so that each distinct word is scored once."""

    def __init__(self, sentences: Sequence[str]):
        index: dict[str, int] = {}
        rows = [[index.setdefault(word, len(index)) for word in sentence.split()] for sentence in sentences]
        ends, numbers = np.cumsum([0, *map(len, rows)]), np.array([number for row in rows for number in row], int)
        self.words = list(index)
        self.matrix = csr_array((np.ones(len(numbers)), numbers, ends), shape=(len(rows), len(index)))

    def counts(self, chosen: np.ndarray) -> Counter[str]:
        totals = (chosen @ self.matrix).astype(int).tolist()
        return Counter({word: count for word, count in zip(self.words, totals, strict=True) if count})

    def clusters(self, distances: np.ndarray) -> np.ndarray:
        """Each sentence's cluster, by hard EM on its runs of four letters. The first clusters go by `distances`."""
        padded = (f"<{word}>" for word in self.words)
        runs = _Batch([" ".join(word[n : n + 4] for n in range(max(1, len(word) - 3))) for word in padded])
        features = self.matrix @ runs.matrix
        clusters = np.searchsorted(np.multiply(SEEDS, len(distances)), distances.argsort().argsort())
        for _ in range(ITERATIONS):
            members = np.eye(len(SEEDS) + 1)[clusters]
            counts = features.T @ members
            # In its own cluster, a sentence is scored without the one count that it gave to each of its runs.
            outside, inside = (features @ np.log(np.maximum(counts - own, 0) + SMOOTHING) for own in (0, 1))
            sizes = np.outer(features.sum(axis=1), np.log((counts + SMOOTHING).sum(axis=0)))
            clusters = (np.where(members, inside, outside) - sizes).argmax(axis=1)
        return clusters

    def scores(self, counts: Counter[str]) -> np.ndarray:
        """Each sentence's log-probability under these counts of words, smoothed by their spelling (Witten-Bell)."""
        spelled = np.log(len(counts)) + Spelling(counts, ORDER).whole(self.words)
        counted = np.log([counts.get(word, 1e-300) for word in self.words])
        return self.matrix @ (np.logaddexp(spelled, counted) - np.log(counts.total() + len(counts)))

    def per_letter(self, counts: Counter[str]) -> np.ndarray:
        return self.scores(counts) / np.maximum(1, self.matrix @ np.array([len(word) + 1 for word in self.words]))
