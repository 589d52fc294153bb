"""`prova relink`: finding the audio of data directories and review queues again, by its contents."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from prova.corpus.audio import AudioError, audio_digest, probe
from prova.corpus.audio_links import Cut, audio_path, pointed_at, recorded_digest, was_replaced, with_digest
from prova.corpus.data import CUTS, Manifest, read_json_lines, write_json_lines
from prova.errors import InputError
from prova.grouping import grouped
from prova.io.files import files_under
from prova.io.outputs import amending
from prova.io.progress import say, track
from prova.review.queue import RECORD, Queue

Link = tuple[Path, str | None]  # a stored path, and the digest that was stored with it


def relink(folder: Path, homes: Sequence[Path]) -> None:
    """Mend every data directory and queue in `folder`, at any depth, with the audio in `homes`."""
    for path in (folder, *homes):
        if not path.is_dir():
            raise InputError(f"{path} is not a folder; check the path")
    records = [file for file in files_under(folder) if _is_record(file)]
    if not records:
        raise InputError(f"{folder} holds no data directory and no review queue; check the path")
    lost: dict[Link, Cut] = {}
    stale = []
    for record in records:
        own = {_link(cut): cut for cut in _cuts(record) if not audio_path(cut).is_file() or was_replaced(cut)}
        lost |= own
        stale += [record] if own else []
    found = _find(lost, [file.absolute() for home in homes for file in files_under(home)]) if lost else {}
    for record in stale if found else ():
        _rewrite(record, found)
    say(f"{folder}: found {len({*found.values()})} recordings again" if lost else f"{folder}: all audio is in place")
    if missing := sorted({str(link[0]) for link in lost if link not in found}):
        raise InputError(
            f"no file in {' or '.join(map(str, homes))} has the contents of {len(missing)} recordings "
            f"(first: {missing[0]}); name the folder that holds them, as they were recorded"
        )


def _is_record(file: Path) -> bool:
    return file.name == RECORD or (file.name == CUTS and file.with_name("data.json").is_file())


def _link(cut: Cut) -> Link:
    return audio_path(cut), recorded_digest(cut)


def _cuts(record: Path) -> Iterator[Cut]:
    """As they are stored, once they are known to be sound."""
    if record.name == RECORD:
        return (item["cut"] for item in Queue.load(record.parent).record["items"])
    pairs = zip(Manifest.open(record.parent), read_json_lines(record), strict=True)
    return (cut for _, cut in pairs)


def _find(lost: Mapping[Link, Cut], files: Sequence[Path]) -> dict[Link, Path]:
    by_name, digests = grouped(files, lambda file: file.name), defaultdict[Path, set[str]](set)
    for path, digest in lost:
        digests[path] |= {digest} if digest else set()
    wanted, by_digest = set[str]().union(*digests.values()), dict[str, Path]()
    # Most files keep their names, so those are read first.
    namesakes = dict.fromkeys(file for path in digests for file in by_name[path.name])
    for file in track(namesakes | dict.fromkeys(files), len(files), "reading audio"):
        if len(by_digest) == len(wanted):
            break
        if (digest := audio_digest(file)) in wanted:
            by_digest.setdefault(digest, file)
    found = {}
    for (path, digest), cut in lost.items():
        # A record with no digest takes that of another which names the same path.
        known = digest or (next(iter(digests[path])) if len(digests[path]) == 1 else None)
        if match := by_digest.get(known) if known else _by_name_and_length(cut, by_name[path.name]):
            found[path, digest] = match
    return found


def _by_name_and_length(cut: Cut, namesakes: Sequence[Path]) -> Path | None:
    """The one recording of the same name that has the same length, to a tenth of a second."""
    fitting = {}
    for file in namesakes:
        with suppress(AudioError):
            if abs(probe(file).seconds - cut["recording"].get("duration", 0)) < 0.1:
                fitting[audio_digest(file)] = file
    return next(iter(fitting.values())) if len(fitting) == 1 else None


def _rewrite(record: Path, found: Mapping[Link, Path]) -> None:
    def mended(cut: Cut) -> Cut:
        return with_digest(pointed_at(cut, found[_link(cut)])) if _link(cut) in found else cut

    with amending(record) as staged:
        if record.name == CUTS:
            write_json_lines(staged, map(mended, read_json_lines(record)))
        else:
            queue = Queue.load(record.parent).record
            items = [item | {"cut": mended(item["cut"])} for item in queue["items"]]
            staged.write_text(json.dumps(queue | {"items": items}, ensure_ascii=False, indent=1), encoding="utf-8")
