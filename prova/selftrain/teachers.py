"""Several teachers' lattices for one dataset, read side by side."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from prova.corpus.data import Dataset, Extent, Speech, Utterance
from prova.corpus.licences import Credit, from_records
from prova.errors import InputError
from prova.models.checkpoint import Checkpoint, licence_of
from prova.search.hypotheses import NBest
from prova.search.lattices import Lattices


@dataclass(frozen=True)
class TeacherNBests:
    utterance: Utterance
    nbests: tuple[NBest, ...]  # one a teacher


@dataclass(frozen=True)
class Partition(Speech):
    """Speech in the parts that its lattices have."""

    whole: Speech
    lattices: Lattices

    def __iter__(self) -> Iterator[Utterance]:
        return iter(self.whole)

    @cached_property
    def sizes(self) -> list[int]:
        return [len(self.lattices.ids(number)) for number in range(len(self.lattices.stems))]

    @cached_property
    def extent(self) -> Extent:
        return Extent(sum(self.sizes), math.nan, len(self.sizes))

    def parts(self) -> Iterator[Dataset]:
        utterances = iter(self.whole)
        for size in (*self.sizes, 0):
            part = Dataset(self.path, self.profile, list(islice(utterances, size or 1)))
            if len(part.utterances) != size:
                raise _mismatch(self.lattices, part)
            if size:
                yield part


class TeacherLattices:
    def __init__(self, data: Speech, folders: Sequence[Path], order: Sequence[str] | None = None):
        """Open the folders. `order` names the teachers that must be there, by identity, in the order to use."""
        self.data = data
        found: dict[str, Lattices] = {}
        for lattices in map(Lattices, folders):
            if (other := found.setdefault(lattices.origin["teacher"], lattices)) is not lattices:
                raise InputError(f"{other.path} and {lattices.path} are from the same teacher; leave one out")
        if order is not None and set(order) != set(found):
            strangers = [str(lattices.path) for teacher, lattices in found.items() if teacher not in order]
            problem = f"{strangers[0]} is from another teacher" if strangers else f"{len(order)} teachers are needed"
            raise InputError(f"{problem}; give lattices from the models, languages and settings that were calibrated")
        self.teachers = list(order or found)
        self.lattices = [found[teacher] for teacher in self.teachers]
        self.partition = Partition(data.path, data.profile, data, self.lattices[0])
        self.names = [str(lattices.origin["name"]) for lattices in self.lattices]
        self.folders = [lattices.path.absolute() for lattices in self.lattices]
        self.files = [file for lattices in self.lattices for file in lattices.files]

    @property
    def credits(self) -> list[Credit]:
        """What the teachers were made from, whose terms pass to their labels."""
        found = [credit for lattices in self.lattices for credit in _credits(lattices)]
        return sorted({replace(credit, role="teacher") if credit.role == "backbone" else credit for credit in found})

    def batch(self, number: int, part: Dataset) -> list[TeacherNBests]:
        """The entries of one of `partition`'s parts."""
        columns = []
        for lattices in self.lattices:
            found = lattices.part(number) if number < len(lattices.stems) else None
            if found is None or found.ids != [utterance.id for utterance in part]:
                raise _mismatch(lattices, part)
            columns.append([nbest for _, nbest in found.nbests()])
        return [TeacherNBests(utterance, tuple(nbests)) for utterance, *nbests in zip(part, *columns, strict=True)]

    def entries(self) -> list[TeacherNBests]:
        return [entry for number, part in enumerate(self.partition.parts()) for entry in self.batch(number, part)]


def _mismatch(lattices: Lattices, part: Dataset) -> InputError:
    where = f"at or after {part.utterances[0].id}" if part.utterances else "at its end"
    return InputError(
        f"{lattices.path} was made for other data than {part.path} (they part {where}); run prova teach on that data"
    )


def _credits(lattices: Lattices) -> list[Credit]:
    """Lattices with none on record are judged by their teacher's name."""
    named = Credit("teacher", *licence_of(Checkpoint(str(lattices.origin["name"]), "", {})))
    return from_records(lattices.origin.get("credits", ())) or [named]
