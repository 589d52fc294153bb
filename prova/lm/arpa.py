"""Writing a mixture of n-gram models as an ARPA file, and reading such a file back as a part of a larger mixture."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.compute import binary_join_element_wise as joined

from prova.lm.kneser_ney import BOS, EOS, UNK, Estimate, NgramCounts

LINES = 50_000  # formatted at a time


def write_arpa(path: Path, counts: NgramCounts, models: Sequence[Estimate], weights: Sequence[float]) -> None:
    """Write a mixture as ARPA. Listed n-grams are exact; back-offs make each context sum to one."""
    orders, vocabulary = counts.orders, pa.array(list(counts.index))
    mixed = [
        np.average([model.probabilities[n] for model in models], axis=0, weights=weights)
        if len(order.word)
        else np.zeros(0)
        for n, order in enumerate(orders)
    ]
    mixed[0][BOS] = 1.0
    with path.open("wb") as file:
        sizes = (f"ngram {n}={len(order.word)}\n" for n, order in enumerate(orders, 1))
        file.write("".join(["\\data\\\n", *sizes]).encode())
        for n, scores in enumerate(mixed):
            file.write(f"\n\\{n + 1}-grams:\n".encode())
            backoffs = []
            for longer in orders[n + 1 : n + 2]:
                left = 1 - np.bincount(longer.context, mixed[n + 1], len(scores))
                left_below = 1 - np.bincount(longer.context, scores[longer.suffix], len(scores))
                backoffs.append(np.maximum(left, 1e-15) / np.maximum(left_below, 1e-15))
            for start in range(0, len(scores), LINES):
                some = np.arange(start, min(start + LINES, len(scores)))
                names = joined(*map(vocabulary.take, counts.words_of(n, some)), " ")
                lines = joined(_log10(scores[some]), names, *(_log10(one[some]) for one in backoffs), "\t")
                file.write(pa.compute.binary_join(pa.ListArray.from_arrays([0, len(some)], lines), "\n")[0].as_buffer())
                file.write(b"\n")
        file.write(b"\n\\end\\\n")


@dataclass(frozen=True)
class Arpa:
    """What `write_arpa` wrote. Each list has an array for each order."""

    vocabulary: list[str]
    ngrams: list[np.ndarray]  # [n-grams, order], in the numbers of the vocabulary
    probabilities: list[np.ndarray]
    backoffs: list[np.ndarray]  # of all but the highest order

    @classmethod
    def read(cls, path: Path) -> "Arpa":
        from pyarrow import csv

        sections = path.read_bytes().split(b"-grams:\n")[1:]
        vocabulary, ngrams, probabilities, backoffs = None, [], [], []
        for n, section in enumerate(sections, 1):
            numbers, words = ["probability", "backoff"][: 1 + (n < len(sections))], list(map(str, range(n)))
            table = csv.read_csv(
                pa.BufferReader(section[: section.rindex(b"\n\\")].replace(b"\t", b" ") + b"\n"),
                csv.ReadOptions(column_names=[numbers[0], *words, *numbers[1:]]),
                csv.ParseOptions(delimiter=" ", quote_char=False),
                csv.ConvertOptions(column_types=dict.fromkeys(numbers, "float64") | dict.fromkeys(words, "string")),
            )
            vocabulary = table["0"].combine_chunks() if vocabulary is None else vocabulary
            ngrams.append(np.column_stack([pa.compute.index_in(table[name], vocabulary) for name in words]))
            probabilities.append(10 ** table["probability"].to_numpy())
            backoffs += [10 ** table[name].to_numpy() for name in numbers[1:]]
        return cls(
            vocabulary.to_pylist() if vocabulary else [], [n.astype(np.int32) for n in ngrams], probabilities, backoffs
        )

    def longest(self) -> list[np.ndarray]:
        """The n-grams of which all the others are parts: those of the highest order, and shorter whole sentences."""
        return [rows[(rows[:, 0] == BOS) & (rows[:, -1] == EOS)] for rows in self.ngrams[:-1]] + self.ngrams[-1:]

    def estimate(self, counts: NgramCounts) -> Estimate:
        """The model over the n-grams of `counts`, which has its vocabulary first and its `longest` n-grams.

        What it had spread evenly over its own words is spread over the new ones too, as if it had been estimated
        beside them. Each probability changes by the part of it that came from the order below.
        """
        model, places = Estimate([], [], []), list(map(counts.find, self.ngrams))
        old, new = (np.array([1 / (len(words) - 1)]) for words in (self.vocabulary, counts.index))
        for n, order in enumerate(counts.orders):
            backoff = np.ones(len(old)) if n else self.probabilities[0][UNK] / old
            if n:
                backoff[places[n - 1]] = self.backoffs[n - 1]
            before, after = (backoff[order.context] * lower[order.suffix] for lower in (old, new))
            old = before.copy()
            old[places[n]] = self.probabilities[n]
            new = old + np.minimum(before, old) * (after / before - 1)
            model.probabilities.append(new)
            model.backoffs.append(backoff)
        return model


def _log10(values: np.ndarray) -> Any:
    """As text, to six decimals."""
    millionths = np.rint(1e6 * np.log10(np.maximum(values, 1e-99))).astype(np.int64)
    return pa.array(millionths).view(pa.decimal64(18, 6)).cast(pa.string())
