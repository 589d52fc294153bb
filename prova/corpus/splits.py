"""Putting utterances into splits: by a list, or so that no speaker is in two."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from prova.corpus.checks import sharing_audio
from prova.corpus.data import Dataset, Utterance, write_data
from prova.corpus.importers import Item
from prova.corpus.rows import read_rows
from prova.errors import InputError
from prova.jobs.progress import say
from prova.jobs.steps import Step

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
    if len(splits) < len(known):
        say(f"left out {len(known) - len(splits)} utterances that {listing} does not name")
    return [one for item in items if item.id in splits for one in placed(item, splits[item.id])]


def placed(item: Item, split: str) -> Iterator[Item]:
    """A pool has no transcripts. Those that are known go to `pool_truth`, for oracles and reports."""
    yield replace(item, split=split, text=None if split == POOL else item.text)
    if split == POOL and item.text:
        yield replace(item, split=POOL_TRUTH)


def subset(data: Dataset, out: Path, minutes: float) -> None:
    """A fixed random sample that lasts `minutes`, or all of `data` if that is less."""
    step = Step(out, "subset", data.fingerprint, [u.cut for u in data.utterances], minutes)
    if step.up_to_date():
        return
    chosen, seconds = set(), 0.0
    for utterance in random.Random(0).sample(data.utterances, len(data.utterances)):
        if seconds < 60 * minutes:
            chosen.add(utterance.id)
            seconds += utterance.clip.duration
    with step.outputs() as stage:
        cuts = [u.cut for u in data.utterances if u.id in chosen]
        write_data(stage, cuts, data.profile, kind="subset", source=str(data.path))


def split_by_speaker(data: Dataset, out: Path, shares: Mapping[str, float]) -> list[Dataset]:
    """Hold out about these `shares` of the transcribed speech. The rest is train, and the untranscribed is pool."""
    transcribed = [utterance for utterance in data.utterances if utterance.text]
    shares = {name: share for name, share in shares.items() if share}
    if sum(shares.values()) >= 1:
        raise InputError("the held-out shares add up to 1 or more, which leaves nothing to train on; lower them")
    if len(transcribed) <= len(shares):
        raise InputError(f"{data.path} has {len(transcribed)} transcribed utterances; transcribe more before splitting")
    sets = _held_out(transcribed, shares)
    held_out = [utterance for name in shares for utterance in sets[name]]
    untranscribed = [utterance for utterance in data.utterances if utterance.text is None]
    voices = {u.speaker for u in held_out} - {u.speaker for u in sets["train"]}
    leaking = {u.id for u in sharing_audio([*untranscribed, *sets["train"]], held_out)}
    voices -= {u.id for u in held_out}
    theirs = {u.recording for u in held_out if u.speaker in voices} - {u.recording for u in sets["train"]}
    leaking |= {u.id for u in untranscribed if u.speaker in voices or (u.speaker == u.id and u.recording in theirs)}
    if leaking:
        say(f"left out {len(leaking)} utterances that share a speaker or audio with the held-out sets")
    sets[POOL] = untranscribed
    kept = {name: [u for u in some if name in shares or u.id not in leaking] for name, some in sets.items()}
    step = Step(out, "split", [u.cut for u in data.utterances], data.profile, shares)
    if (out / "train").resolve() == data.path.resolve():
        raise InputError(f"writing {out / 'train'} would overwrite the source; choose another output directory")
    if not step.up_to_date():
        with step.outputs() as stage:
            for name, some in kept.items():
                if some:
                    write_data(stage / name, [u.cut for u in some], data.profile, kind="split", source=str(data.path))
    return [Dataset(out / name, data.profile, some) for name, some in kept.items() if some]


def _held_out(utterances: Sequence[Utterance], shares: Mapping[str, float]) -> dict[str, list[Utterance]]:
    """Whole speakers if there are enough; failing that whole recordings, and failing that stretches of them."""
    total, limit = _seconds(utterances), 2 * sum(shares.values()) + 0.2
    keys: dict[str, Callable[[int, Utterance], object]] = {
        "": lambda _, u: u.speaker if u.speaker != u.id else u.recording,
        "recordings": lambda _, u: u.recording,
        "stretches of the recordings": lambda place, _: 20 * place // len(utterances),
    }
    for unit in keys:
        groups = defaultdict(list)
        for place, utterance in enumerate(sorted(utterances, key=lambda u: (u.recording, u.clip.start))):
            groups[keys[unit](place, utterance)].append(utterance)
        left = random.Random(0).sample(list(groups.values()), len(groups))
        sets = {name: _drawn(left, share * total) for name, share in shares.items()}
        sets["train"] = [utterance for group in left for utterance in group]
        enough = all(_seconds(sets[name]) >= share * total / 3 for name, share in shares.items())
        if enough and _seconds(sets["train"]) >= total * max(0.01, 1 - limit):
            break
    if unit:
        say(f"too few speakers to hold some out, so the sets are different {unit}; their scores flatter new voices")
    elif all(utterance.speaker == utterance.id for utterance in utterances):
        say("no speakers are named, so each recording counts as one; a voice in several may be in two sets")
    return {name: sorted(some, key=lambda utterance: utterance.id) for name, some in sets.items()}


def _drawn(groups: list[list[Utterance]], seconds: float) -> list[Utterance]:
    """Takes groups out of the list while they fit into `seconds`, or else the smallest. It always leaves one."""
    chosen: list[Utterance] = []
    total, left = 0.0, []
    for group in groups:
        if total < seconds and total + _seconds(group) <= 1.2 * seconds:
            chosen, total = chosen + group, total + _seconds(group)
        else:
            left.append(group)
    if total < seconds / 2 and len(left) > 1:
        chosen += left.pop(min(range(len(left)), key=lambda n: _seconds(left[n])))
    groups[:] = left
    return chosen


def _seconds(utterances: Sequence[Utterance]) -> float:
    return sum(utterance.clip.duration for utterance in utterances)
