"""Putting utterances into splits: by a list, or as a random sample."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from prova.corpus.data import Dataset, write_data
from prova.errors import InputError
from prova.io.skipped import report_skipped
from prova.io.steps import Step
from prova.io.tables import read_rows
from prova.jobs.shards import by_seconds
from prova.prep.importers import Item

POOL, POOL_TRUTH = "pool", "pool_truth"
COLUMNS = {"id": ("id", "utterance_id", "utt_id"), "split": ("split", "v2_split", "set")}


def by_list(items: Sequence[Item], listing: Path) -> list[Item]:
    """The listed items, in their listed splits."""
    splits: dict[str, str] = {}
    known = {item.id for item in items}
    for where, row in read_rows(listing, COLUMNS, list(COLUMNS)):
        key, split = row["id"], row["split"].lower()
        if key not in known:
            raise InputError(f"{where}: the corpus has no utterance '{key}'; correct the id or remove the row")
        if not split or splits.setdefault(key, split) != split:
            raise InputError(f"{where}: '{key}' needs exactly one split; correct the row")
    report_skipped(f"utterances that {listing} does not name", sorted(known - splits.keys()), "add any that is wanted")
    return [one for item in items if item.id in splits for one in placed(item, splits[item.id])]


def placed(item: Item, split: str) -> Iterator[Item]:
    """Put an item in a split. A pool's transcripts go to `pool_truth`, for oracles and reports."""
    yield replace(item, split=split, text=None if split == POOL else item.text)
    if split == POOL and item.text:
        yield replace(item, split=POOL_TRUTH)


def subset(data: Dataset, out: Path, minutes: float) -> None:
    """A fixed random sample that lasts `minutes`, or all of `data` if that is less."""
    step = Step(out, "subset", data.fingerprint, [u.cut for u in data.utterances], minutes)
    if step.up_to_date():
        return
    shuffled = random.Random(0).sample(data.utterances, len(data.utterances))
    chosen = {u.id for u in next(by_seconds(shuffled, 60 * minutes, lambda u: u.clip.duration), []) if minutes > 0}
    with step.outputs() as stage:
        cuts = [u.cut for u in data.utterances if u.id in chosen]
        write_data(stage, cuts, data.profile, kind="subset", source=str(data.path))
