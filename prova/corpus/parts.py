"""Work on each utterance, done in parts that jobs can share out and resume, and gathered again."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from prova.corpus.data import Dataset, Speech, Utterance, read_json_lines, write_json_lines
from prova.errors import InputError
from prova.io.progress import say, track
from prova.io.steps import Step
from prova.jobs.shards import Shard, part_name

PARTS = "parts"  # where a command keeps them, under its output
PartInputs = Callable[[int, Dataset], Iterable[Any]]  # all that the part of that number depends on
Record = dict[str, Any]


def in_parts(
    data: Speech,
    out: Path,
    inputs: PartInputs,
    write: Callable[[int, Dataset, Path], None],
    shard: Shard | None,
    doing: str,
) -> None:
    """Call `write`, with a folder to write in, for each of the shard's parts that is not up to date."""
    shard, count, written = shard or Shard(), data.extent.parts, 0
    if not count:
        raise InputError(f"{data.path} holds no utterances; choose another data directory")
    owned = len(range(shard.index - 1, count, shard.count))
    mine = ((number, part) for number, part in enumerate(data.parts()) if shard.owns(number))
    for number, part in track(mine, owned, f"{doing} {data.path}"):
        if not (step := Step(out, part_name(number), *inputs(number, part))).up_to_date():
            with step.outputs() as stage:
                write(number, part, stage)
            written += 1
    if shard.index == 1:
        clear_parts(out, count)
    say(f"{out}: {written} parts written, {owned - written} up to date")


def records_in_parts(
    data: Speech,
    out: Path,
    key: str,
    work: Callable[[int, Dataset], Iterable[Record]],
    shard: Shard | None,
    doing: str,
) -> None:
    """Store, part by part, the record that `work` gives for each utterance of a part, in order."""

    def write(number: int, part: Dataset, stage: Path) -> None:
        records = ({"id": u.id} | record for u, record in zip(part, work(number, part), strict=True))
        write_json_lines(stage / f"{part_name(number)}.jsonl.gz", records)

    in_parts(data, out, lambda *_: [key], write, shard, doing)


def gathered(data: Speech, out: Path) -> Iterator[tuple[Utterance, Record]]:
    """Each utterance with its record, after proving that the parts hold every one exactly once."""
    for number, part in enumerate(data.parts()):
        file = out / f"{part_name(number)}.jsonl.gz"
        records = list(read_json_lines(file)) if file.is_file() else []
        if [record.pop("id", None) for record in records] != [utterance.id for utterance in part]:
            raise InputError(f"{file} is missing or is for other utterances; run the command again without --shard")
        yield from zip(part, records, strict=True)


def clear_parts(out: Path, first: int) -> None:
    """Remove the parts from that number on, which a run on more data left."""
    for stamp in out.glob(".[0-9]*.stamp"):
        if (name := stamp.stem[1:]).isdigit() and int(name) >= first:
            Step(out, name).clear()
