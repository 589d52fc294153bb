"""Interpolated modified Kneser-Ney, as lmplz estimates it, and linear mixtures of such models.

All texts share one numbering of n-grams, so each text's model is a set of arrays over that
numbering and a mixture is their weighted sum.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

UNK, BOS, EOS = 0, 1, 2
MARKERS = ("<unk>", "<s>", "</s>")
FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)

Sentences = Iterable[Sequence[str]]


@dataclass(frozen=True)
class Order:
    """The distinct n-grams of one length. `context` and `suffix` index the next shorter order."""

    context: np.ndarray
    word: np.ndarray
    suffix: np.ndarray
    opens_sentence: np.ndarray
    counts: list[np.ndarray]  # raw, one array a text


@dataclass(frozen=True)
class Estimate:
    """One text's model. `backoffs[n]` weighs order n's lower-order term, by context."""

    probabilities: list[np.ndarray]
    backoffs: list[np.ndarray]
    fallback_orders: list[int]


class NgramCounts:
    def __init__(
        self,
        texts: Sequence[Sentences],
        order: int,
        vocabulary: Iterable[str] = (),
        listed: Sequence[Mapping[str, int]] = (),
        ngrams: Sequence[np.ndarray] = (),
    ):
        """The tokens of `vocabulary` are numbered first, whether or not a text holds them.

        `listed` has for each text the counts of further tokens that come with no context, and so count as unigrams
        only. The rows of `ngrams`, in the numbers of `vocabulary`, are numbered with all their parts but not counted.
        """
        first = dict.fromkeys([*MARKERS, *vocabulary])
        index = defaultdict(count(len(first)).__next__, zip(first, count()))
        stream, ends = array("i"), [0]
        for text in texts:
            for sentence in text:
                stream.append(BOS)
                stream.extend(map(index.__getitem__, sentence))
                stream.append(EOS)
            ends.append(len(stream))
        numbers = [[index[token] for token in counts] for counts in listed]
        self.index, size = dict(index), len(index)
        self.listed = [np.zeros(size, np.int32) for _ in texts]
        for text_number, counts in enumerate(listed):
            self.listed[text_number][numbers[text_number]] = np.minimum(list(counts.values()), 10**9)
        self.sizes = np.diff(ends) + [np.count_nonzero(own) for own in self.listed]
        apart = (np.pad(rows, ((0, 0), (1, 0)), constant_values=-1).ravel() for rows in ngrams)
        tokens = np.concatenate([stream, *apart], dtype=np.int32)

        def per_text(ids: np.ndarray, kinds: int) -> list[np.ndarray]:
            parts = np.split(ids, ends[1:])[:-1]
            return [np.bincount(part[part >= 0], minlength=kinds).astype(np.int32) for part in parts]

        words, root = np.arange(size), np.zeros(size, np.int64)
        unigrams = [counted + own for counted, own in zip(per_text(tokens, size), self.listed, strict=True)]
        self.orders = [Order(root, words, root, words == BOS, unigrams)]
        ids = tokens.astype(np.int64)  # the n-gram that ends at each position, or -1
        for _ in range(1, order):
            at = np.flatnonzero((ids[:-1] >= 0) & (tokens[1:] != BOS) & (tokens[1:] >= 0)) + 1
            keys, inverse = np.unique(ids[at - 1] * size + tokens[at], return_inverse=True)
            suffix = np.empty(len(keys), np.int64)
            suffix[inverse] = ids[at]
            ids = np.full(len(tokens), -1)
            ids[at] = inverse
            context, word = np.divmod(keys, size)
            opens = self.orders[-1].opens_sentence[context]
            self.orders.append(Order(context, word, suffix, opens, per_text(ids, len(keys))))

    def estimate(self, text: int) -> Estimate:
        lower = np.array([1 / (len(self.index) - 1)])  # uniform over all but <s>
        model = Estimate([], [], [])
        last = 0
        for n, order in enumerate(self.orders):
            raw = order.counts[text]
            adjusted = raw.astype(np.int64)
            if n + 1 < len(self.orders):
                longer = self.orders[n + 1]
                continued = np.bincount(longer.suffix[longer.counts[text] > 0], minlength=len(raw))
                adjusted = np.where(order.opens_sentence, raw, continued)
            if n == 0:
                adjusted += self.listed[text]
                adjusted[BOS] = 0
            # lmplz tallies the last n-gram of its sort order by its raw count; on small texts that shows.
            tallied = adjusted.copy()
            if len(tail := np.flatnonzero((order.suffix == last) & (adjusted > 0))):
                last = int(tail[self.words_of(n, tail)[0].argmax()])
                tallied[last] = raw[last]
            else:
                last = -1
            discounts = _discounts(tallied)
            if discounts is None:
                model.fallback_orders.append(n + 1)
            taken = np.array(discounts or FALLBACK_DISCOUNTS)[np.minimum(adjusted, 3)]
            total = np.bincount(order.context, adjusted, len(lower))
            backoff = np.where(total > 0, np.bincount(order.context, taken, len(lower)) / np.maximum(total, 1), 1.0)
            own = (adjusted - taken) / np.maximum(total, 1)[order.context]
            lower = own + backoff[order.context] * lower[order.suffix]
            model.probabilities.append(lower)
            model.backoffs.append(backoff)
        return model

    def probabilities(self, model: Estimate, sentences: Sentences) -> tuple[np.ndarray, np.ndarray]:
        """The sentences' tokens, end to end with their markers, and the probability of each."""
        tokens = np.array([t for s in sentences for t in (BOS, *(self.index.get(word, UNK) for word in s), EOS)])
        size = len(self.index)
        ids, found = tokens, model.probabilities[0][tokens]
        for order, listed, backoff in zip(self.orders[1:], model.probabilities[1:], model.backoffs[1:], strict=True):
            if not len(listed):
                break
            context = np.where(tokens == BOS, -1, np.roll(ids, 1))
            keys, wanted = order.context * size + order.word, context * size + tokens
            at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
            ids = np.where(keys[at] == wanted, at, -1)
            found = np.where(ids >= 0, listed[at], np.where(context >= 0, backoff[context], 1.0) * found)
        return tokens, found

    def find(self, ngrams: np.ndarray) -> np.ndarray:
        """The place of each row of tokens among the n-grams of its length, all of which must be there."""
        places, size = ngrams[:, 0].astype(np.int64), len(self.index)
        for order, words in zip(self.orders[1:], ngrams.T[1:], strict=False):
            places = np.searchsorted(order.context * size + order.word, places * size + words)
        return places

    def words_of(self, n: int, ngrams: np.ndarray) -> list[np.ndarray]:
        """The first words of these n-grams of `orders[n]`, their second words, and so on."""
        columns = []
        for order in self.orders[n::-1]:
            columns.append(order.word[ngrams])
            ngrams = order.context[ngrams]
        return columns[::-1]


def _discounts(counts: np.ndarray) -> tuple[float, ...] | None:
    """Chen and Goodman's discounts for counts 0 to 3+, or None where the counts are too few or too even."""
    t = np.bincount(np.minimum(counts, 5), minlength=6).tolist()
    if not all(t[1:4]):
        return None
    y = t[1] / (t[1] + 2 * t[2])
    discounts = (0.0, *(k - (k + 1) * y * t[k + 1] / t[k] for k in (1, 2, 3)))
    return discounts if all(0 <= discount <= k for k, discount in enumerate(discounts)) else None


def fit_mixture(probabilities: np.ndarray) -> np.ndarray:
    """The weights of [models, tokens] that maximise held-out likelihood, by EM."""
    weights = np.full(len(probabilities), 1 / len(probabilities))
    for _ in range(200):
        shares = weights[:, None] * probabilities
        weights = (shares / shares.sum(axis=0)).mean(axis=1)
    return weights
