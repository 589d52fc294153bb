"""Writing a mixture of n-gram models as an ARPA file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.compute import binary_join_element_wise as joined

from prova.lm.kneser_ney import BOS, Estimate, NgramCounts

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


def _log10(values: np.ndarray) -> Any:
    """As text, to six decimals."""
    millionths = np.rint(1e6 * np.log10(np.maximum(values, 1e-99))).astype(np.int64)
    return pa.array(millionths).view(pa.decimal64(18, 6)).cast(pa.string())
