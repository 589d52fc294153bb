"""N-best lists on disk, as k2 lattices.

A directory holds numbered parts. Part N is `N.pt.gz` (k2's FsaVec dictionary), `N.ids` (one
utterance a line, in the FSAs' order), `N.words` (the symbol table) and `N.json` (where it came from).
A model whose lists have features or notes adds `N.notes.gz`, with a line of JSON for each utterance.
Each FSA is a tree of words whose final arcs carry the hypotheses' scores.
"""

import gzip
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, Field

from prova.corpus.audio import MOST_SKIPPED
from prova.corpus.data import read_json_lines, write_json_lines
from prova.errors import InputError
from prova.io.atomic import write_json, write_lines
from prova.io.files import read_lines
from prova.io.moves import located
from prova.io.tensors import load_vectors, save_vectors
from prova.jobs.shards import part_name
from prova.search.hypotheses import Hypothesis, NBest, Word, note_kinds
from prova.settings import FORMAT, Settings, read_record

FINAL = -1
NOTES = ".notes.gz"
UNTIMED = Word(0.0, 0.0, 0.0)
# Of each arc. All but the first are set on the best path only.
ATTRIBUTES = ("lm_scores", "start_times", "end_times", "word_scores", "word_lm_scores")

Arc = tuple[Any, ...]  # source, destination, label, score, then ATTRIBUTES


def to_part(nbests: Mapping[str, NBest]) -> "Part":
    """Turn n-best lists into lattices, which hold 32-bit scores and times."""
    symbols: dict[str, int] = {}
    fsas = [_tree(nbest, symbols) for nbest in nbests.values()]
    table = np.array([arc for arcs in fsas for arc in arcs], np.float64)
    arcs = np.column_stack([table[:, :3].astype(np.int32), table[:, 3].astype(np.float32).view(np.int32)])
    states = np.cumsum([0, *(1 + max(arc[1] for arc in fsa) for fsa in fsas)])
    header = [len(fsas), 0, *states, *np.cumsum([0, *map(len, fsas)])]
    contents = {"arcs": np.concatenate([np.array(header, np.int32), arcs.ravel()])}
    contents |= {name: table[:, 4 + n].astype(np.float32) for n, name in enumerate(ATTRIBUTES)}
    empty: dict[str, Any] = {kind.KEY: {} for kind in note_kinds()}
    notes = [{"features": nbest.features, **empty, **nbest.notes} for nbest in nbests.values()]
    return Part(list(nbests), ["<eps>", *symbols], contents, notes)


def write_part(folder: Path, number: int, nbests: Mapping[str, NBest], **origin: Any) -> None:
    part, stem = to_part(nbests), folder / part_name(number)
    stem.with_suffix(".pt.gz").write_bytes(gzip.compress(save_vectors(part.tensors), 6, mtime=0))
    write_lines(stem.with_suffix(".ids"), part.ids)
    write_lines(stem.with_suffix(".words"), (f"{word} {label}" for label, word in enumerate(part.words)))
    if any(nbest.features or nbest.notes for nbest in nbests.values()):
        write_json_lines(stem.with_suffix(NOTES), part.notes)
        origin["notes"] = True
    write_json(stem.with_suffix(".json"), {"format": FORMAT, **origin})


def _tree(nbest: NBest, symbols: dict[str, int]) -> list[Arc]:
    """The arcs, ordered by source."""
    children: dict[tuple[int, int], int] = {}
    arcs: list[Arc] = []
    ends = []
    for rank, hypothesis in enumerate(nbest.hypotheses):
        state = 0
        for position, word in enumerate(hypothesis.text.split()):
            label = symbols.setdefault(word, len(symbols) + 1)
            if (state, label) not in children:
                children[state, label] = len(children) + 1
                timed = nbest.words[position] if rank == 0 else UNTIMED
                arcs.append((state, len(children), label, 0.0, 0.0, *astuple(timed)))
            state = children[state, label]
        ends.append(state)
    pairs = zip(ends, nbest.hypotheses, strict=True)
    arcs += [(state, len(children) + 1, FINAL, h.score, h.lm, *astuple(UNTIMED)) for state, h in pairs]
    return sorted(arcs, key=lambda arc: arc[0])


@dataclass(frozen=True)
class Part:
    ids: list[str]
    words: list[str]  # by label
    tensors: dict[str, np.ndarray]
    notes: list[dict[str, Any]]  # each list's features and notes, if any has some

    def fsas(self) -> Any:
        """The part as a `k2.Fsa` vector, which needs k2."""
        try:
            import k2
            import torch
        except ImportError:
            raise InputError("k2 is not installed; install prova's k2 extra, or read the n-best lists") from None
        return k2.Fsa.from_dict({name: torch.from_numpy(vector) for name, vector in self.tensors.items()})

    def nbests(self) -> Iterator[tuple[str, NBest]]:
        flat, count = self.tensors["arcs"], len(self.ids)
        bounds, arcs = flat[3 + count : 4 + 2 * count].tolist(), flat[4 + 2 * count :].reshape(-1, 4)
        columns = [*arcs[:, :3].T.tolist(), arcs[:, 3].copy().view(np.float32).tolist()]
        rows = list(zip(*columns, *(self.tensors[name].tolist() for name in ATTRIBUTES), strict=True))
        for key, first, last, notes in zip(self.ids, bounds[:-1], bounds[1:], self.notes, strict=True):
            entering = {arc[1]: arc for arc in rows[first:last]}
            # The best path's states are numbered first, which settles ties.
            ends = sorted((arc for arc in rows[first:last] if arc[2] == FINAL), key=lambda arc: (-arc[3], arc[0]))
            paths = [_path_to(end[0], entering) for end in ends]
            texts = (" ".join([self.words[arc[2]] for arc in path]) for path in paths)
            hypotheses = (Hypothesis(text, end[3] - end[4], end[4]) for text, end in zip(texts, ends, strict=True))
            words, own = tuple(Word(*arc[5:]) for arc in paths[0]), {k: v for k, v in notes.items() if v}
            yield key, NBest(tuple(hypotheses), words, own.pop("features", {}), own)


def _path_to(state: int, entering: Mapping[int, Arc]) -> list[Arc]:
    arcs = []
    while state:
        arcs.append(entering[state])
        state = arcs[-1][0]
    return arcs[::-1]


def require_few_skipped(reasons: Sequence[str], utterances: int) -> None:
    if len(reasons) > MOST_SKIPPED * utterances:
        raise InputError(f"the audio of over {MOST_SKIPPED:.0%} of the utterances is damaged, first: {reasons[0]}")


class _Origin(Settings):
    """The fields of a part's JSON that reading depends on."""

    model_config = ConfigDict(extra="ignore", strict=True)

    run: str
    parts: int = Field(ge=1, le=10_000_000)
    heard: list[str] = Field(default_factory=list)
    skipped: dict[str, str] = Field(default_factory=dict)
    notes: bool = False


def _origin(file: Path) -> _Origin:
    return _Origin.parse(read_record(file, "prova teach"), f"{file} is damaged, so remove it and run prova teach again")


class Lattices:
    """A directory written by `prova teach`. Iterating gives (utterance id, n-best list), a part at a time."""

    def __init__(self, path: Path | str):
        self.path = path = Path(path)
        first = next(iter(sorted(path.glob("[0-9]*.json"))), None)
        if first is None:
            raise InputError(f"{path} holds no lattices; make them with prova teach")
        self.origin = read_record(first, "prova teach")
        self.stems = [path / part_name(number) for number in range(_origin(first).parts)]
        self.trained_on: list[str] = []  # the utterances that the teacher was trained on
        self.skipped: dict[str, str] = {}  # those with damaged audio, and the reasons
        self._noted: set[Path] = set()
        for stem in self.stems:
            record = _origin(file) if (file := stem.with_suffix(".json")).is_file() else None
            if not record or record.run != self.origin["run"]:
                raise InputError(
                    f"{path} is incomplete: part {stem.name} is missing or stale; run every shard of prova teach"
                )
            self.trained_on += record.heard
            self.skipped |= record.skipped
            self._noted |= {stem} if record.notes else set()
        if self.skipped:
            require_few_skipped(list(self.skipped.values()), sum(len(self.ids(n)) for n in range(len(self.stems))))

    def source(self, kind: str) -> Path:
        """Where the "data" or the "model" that they were made from is now."""
        return located(str(self.origin[kind]), self.path)

    def ids(self, number: int) -> list[str]:
        return list(read_lines(self.stems[number].with_suffix(".ids")))

    @property
    def files(self) -> list[Path]:
        """All that the lists are read from, for telling whether they have changed."""
        files = [stem.with_suffix(suffix) for stem in self.stems for suffix in (".pt.gz", ".ids", ".words")]
        return files + [stem.with_suffix(NOTES) for stem in sorted(self._noted)]

    def parts(self) -> Iterator[Part]:
        return map(self.part, range(len(self.stems)))

    def part(self, number: int) -> Part:
        stem = self.stems[number]
        file = stem.with_suffix(".pt.gz")
        ids = self.ids(number)
        words = [line.rpartition(" ")[0] for line in read_lines(stem.with_suffix(".words"))]
        try:
            tensors = load_vectors(gzip.decompress(file.read_bytes()))
            arcs = tensors["arcs"]
            whole = int(arcs[0]) == len(ids) and int(arcs[6 + 2 * len(ids) :: 4].max()) < len(words)
        except (OSError, EOFError, ValueError, LookupError, zlib.error):
            whole = False
        notes = list(read_json_lines(stem.with_suffix(NOTES))) if stem in self._noted else [{}] * len(ids)
        if not whole or len(notes) != len(ids):
            raise InputError(f"{file} or a file beside it is damaged; remove them and run prova teach again")
        return Part(ids, words, tensors, notes)

    def __iter__(self) -> Iterator[tuple[str, NBest]]:
        return (pair for part in self.parts() for pair in part.nbests())
