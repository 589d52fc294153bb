"""Adding an import to a data directory that holds the imports of other sources."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from prova.corpus.audio_links import Cut, recorded_digest, with_digest
from prova.corpus.data import CUTS, Manifest, Utterance
from prova.corpus.licences import RESTRICTED
from prova.errors import InputError
from prova.grouping import grouped
from prova.io.atomic import write_json
from prova.io.progress import say
from prova.io.stamps import Stamp
from prova.settings import FORMAT, read_record
from prova.text.profile import Profile

IMPORTS = "imports.json"  # which utterances are from which source, once there have been several


@dataclass(frozen=True)
class Imported:
    source: Path
    split: str
    utterance: Utterance

    @property
    def audio(self) -> str:
        return recorded_digest(self.utterance.cut) or str(self.utterance.clip.path)


def other_imports(stamp: Stamp, sources: Collection[Path], profile: Profile) -> list[Imported]:
    """The utterances in a stamp's folder that came from other sources than these."""
    out, owners = stamp.path.parent, dict[tuple[str, str], Path]()
    if several := IMPORTS in stamp.names and (out / IMPORTS).is_file():
        try:
            for record in read_record(out / IMPORTS, "prova prep")["imports"]:
                places = replace(stamp, sources=record["source"]).source_paths()
                if set(places).isdisjoint(sources):
                    source = places[0] if places else Path(record["source"][0][-1])
                    owners |= {(split, key): source for split, keys in record["ids"].items() for key in keys}
        except (LookupError, TypeError, AttributeError):
            raise InputError(f"{out / IMPORTS} is damaged; import each source again, into a new directory") from None
    elif not (places := stamp.source_paths()) or not set(places).isdisjoint(sources):
        return []
    others = []
    for split in (name.removesuffix(CUTS).rstrip("/") for name in stamp.names if name.endswith(CUTS)):
        data = Manifest.open(out / split) if (out / split / CUTS).is_file() else None
        found = [(owners.get((split, u.id)) if several else places[0], u) for u in data or ()]
        others += [Imported(source, split, utterance) for source, utterance in found if source]
        if data and others and data.profile != profile:
            raise InputError(
                f"{out} holds the results of {others[0].source}, which are spelled by other rules; "
                f"pass --language {data.path}, or choose another output path"
            )
    return others


def merged(others: Sequence[Imported], cuts: Iterable[tuple[str, Cut]], source: Path, out: Path) -> list[Imported]:
    """The earlier utterances and the new ones, in order of id.

    Where both have the same speech the new one counts, unless only the earlier is transcribed. They share tier D.
    """
    new = [Imported(source, split, Utterance.from_cut(with_digest(cut))) for split, cut in cuts]
    if new and bool(new[0].split) != bool(others[0].split):
        raise InputError(
            f"{out} holds the results of {others[0].source}, and only one of the two has splits; choose another output"
        )
    nearby, named, dropped, restricted = grouped(others, lambda old: old.audio), {}, set(), set()
    for old in others:
        named[old.split, "id", old.utterance.id] = named["", "recording", old.utterance.recording] = old
    for one in new:
        u = one.utterance
        for key in ((one.split, "id", u.id), ("", "recording", u.recording)):
            if key in named and (old := named[key]).audio != one.audio:
                raise InputError(
                    f"{out} holds the results of {old.source}, in which the {key[1]} '{key[2]}' is other audio; "
                    "rename one, import a folder that holds both, or choose another output path"
                )
        for old in nearby[one.audio]:
            shared, earlier = u.clip.overlap(old.utterance.clip), old.utterance
            loser = one if u.text is None and earlier.text is not None else old
            if 2 * shared > loser.utterance.clip.duration or (old.split, earlier.id) == (one.split, u.id):
                dropped.add(id(loser))
            if shared > 0.05 and RESTRICTED in (u.provenance["tier"], earlier.provenance["tier"]):
                restricted |= {id(one), id(old)}
    for place in dict.fromkeys(old.source for old in others):
        gone = [id(old) in dropped for old in others if old.source == place]
        say(f"{out}: kept {gone.count(False)} utterances from {place}; {source} replaced {sum(gone)}")
    if repeated := sum(id(one) in dropped for one in new):
        say(f"left out {repeated} untranscribed utterances of {source} that {out} has transcripts of")
    kept = [_restricted(one) if id(one) in restricted else one for one in (*others, *new) if id(one) not in dropped]
    return sorted(kept, key=lambda one: one.utterance.id)


def write_imports(folder: Path, imported: Iterable[Imported], stamp: Stamp) -> None:
    ids: dict[Path, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for one in imported:
        ids[one.source][one.split].append(one.utterance.id)
    records: list[dict[str, Any]] = []
    for source in sorted(ids):
        (places := replace(stamp)).record_sources([source])
        records.append({"source": places.sources, "ids": ids[source]})
    write_json(folder / IMPORTS, {"format": FORMAT, "imports": records})


def _restricted(one: Imported) -> Imported:
    u = one.utterance
    cut = u.annotated(u.text, provenance=u.provenance | {"tier": RESTRICTED})
    return replace(one, utterance=Utterance.from_cut(cut))
