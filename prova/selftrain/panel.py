"""Several teachers' lattices for one dataset, read side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from prova.corpus.data import Dataset, Utterance
from prova.corpus.licences import Credit, from_records
from prova.errors import InputError
from prova.models.checkpoint import Checkpoint, licence_of
from prova.search.hypotheses import NBest
from prova.search.lattices import Lattices


@dataclass(frozen=True)
class Case:
    utterance: Utterance
    lists: tuple[NBest, ...]  # one a teacher


class Panel:
    def __init__(self, data: Dataset, folders: Sequence[Path], order: Sequence[str] | None = None):
        """`order` names the teachers that must be there, by identity, whatever order `folders` are in."""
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
        self.names = [str(lattices.origin["name"]) for lattices in self.lattices]
        self.folders = [lattices.path.absolute() for lattices in self.lattices]
        self.files = [file for lattices in self.lattices for file in lattices.files]

    @property
    def credits(self) -> list[Credit]:
        """What the teachers were made from, whose terms pass to their labels."""
        found = [credit for lattices in self.lattices for credit in _credits(lattices)]
        return sorted({replace(credit, role="teacher") if credit.role == "backbone" else credit for credit in found})

    def batches(self) -> Iterator[list[Case]]:
        """A part at a time, so the pool's lattices are never all in memory."""
        utterances, done = self.data.utterances, 0
        readers = [lattices.parts() for lattices in self.lattices]
        while done < len(utterances):
            parts = [next(reader, None) for reader in readers]
            batch = utterances[done : done + (len(parts[0].ids) if parts[0] else 1)]
            for lattices, part in zip(self.lattices, parts, strict=True):
                if part is None or part.ids != [utterance.id for utterance in batch]:
                    raise InputError(
                        f"{lattices.path} was made for other data than {self.data.path} "
                        f"(they part at or after {batch[0].id}); run prova teach on that data"
                    )
            columns = [[nbest for _, nbest in part.lists()] for part in parts if part]
            yield [Case(utterance, tuple(lists)) for utterance, *lists in zip(batch, *columns, strict=True)]
            done += len(batch)

    def cases(self) -> list[Case]:
        return [case for batch in self.batches() for case in batch]


def _credits(lattices: Lattices) -> list[Credit]:
    """Lattices with none on record are judged by their teacher's name."""
    named = Credit("teacher", *licence_of(Checkpoint(str(lattices.origin["name"]), "", {})))
    return from_records(lattices.origin.get("credits", ())) or [named]
