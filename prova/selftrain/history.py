"""What earlier rounds said of the pool, read a part at a time."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np

from prova.corpus.data import read_json_lines
from prova.corpus.parts import Record
from prova.errors import InputError
from prova.io.files import table_rows
from prova.search.consensus import Distribution
from prova.selftrain.router import OUTCOMES, Outcome
from prova.selftrain.teachers import Partition

LABELS, TABLE, ESTEP = "labels.jsonl.gz", "utt2outcome", "estep"  # in a round's folder


class RoundHistory:
    def __init__(self, pool: Partition, routed: Path, rounds: Sequence[Path]):
        """Open the earlier rounds. Of the outcomes it holds one byte for each utterance."""
        self._ids, self._starts = pool.lattices.ids, [0, *accumulate(pool.sizes)]
        self._outcomes = self._read((rounds[-1] if rounds else routed) / TABLE, pool)
        self._labels = enumerate(self._by_part([read_json_lines(folder / LABELS) for folder in rounds]))

    def _read(self, file: Path, pool: Partition) -> np.ndarray:
        def rows() -> Iterator[tuple[int, int]]:
            for number, key, outcome in table_rows(file):
                if outcome not in OUTCOMES:
                    raise InputError(
                        f"{file}, line {number}: '{outcome}' is no outcome; write one of {', '.join(OUTCOMES)}"
                    )
                yield hash(key), OUTCOMES.index(outcome)

        table = np.fromiter(rows(), [("id", np.int64), ("outcome", np.uint8)])
        wanted = np.fromiter((hash(key) for number in range(len(pool.sizes)) for key in self._ids(number)), np.int64)
        theirs, ours = table["id"].argsort(), wanted.argsort()
        if not np.array_equal(table["id"][theirs], wanted[ours]):
            raise InputError(
                f"{pool.path} has changed since {file.parent} was made; run prova teach and prova route again"
            )
        return table["outcome"][theirs][ours.argsort()]

    def _by_part(self, streams: Sequence[Iterator[Record]]) -> Iterator[dict[str, Distribution]]:
        """Each round's labels are in the pool's order. An utterance that a round left out keeps its older ones."""
        heads = [next(stream, None) for stream in streams]
        for number in range(len(self._starts) - 1):
            ids, found = set(self._ids(number)), {}
            for place, stream in enumerate(streams):
                while (head := heads[place]) and head["id"] in ids:
                    found[head["id"]], heads[place] = head["texts"], next(stream, None)
            yield found

    def part(self, number: int) -> tuple[list[Outcome], dict[str, Distribution]]:
        """A part's outcomes, and its latest labels. Parts must be asked for in rising order."""
        outcomes = [OUTCOMES[n] for n in self._outcomes[self._starts[number] : self._starts[number + 1]]]
        return outcomes, next(found for place, found in self._labels if place == number)
