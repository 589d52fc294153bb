"""`prova prep`: from an importer's items to checked data directories."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any, Protocol

from prova.corpus.audio_links import Cut
from prova.corpus.checks import describe, report_overlap
from prova.corpus.data import CUTS, TABLES, UNKNOWN, Dataset, Manifest, Speech, Utterance, data_writer
from prova.corpus.licences import RESTRICTED, checked_tier
from prova.corpus.speakers import spellings
from prova.errors import InputError
from prova.io.atomic import write_lines
from prova.io.progress import say
from prova.io.skipped import SKIPPED, listing_skipped
from prova.io.staging import locked
from prova.io.steps import Step, modified
from prova.prep.cuts import UNPACKED, make_cuts
from prova.prep.importers import Audio, Item
from prova.prep.importers.folder import read_folder
from prova.prep.importers.kaldi import read_kaldi
from prova.prep.importers.kinds import CORPORA, SPELLING, read_items
from prova.prep.importers.packed import Packed
from prova.prep.importers.restrictions import with_restrictions
from prova.prep.merge import merged, other_imports, write_imports
from prova.text.profile import Profile, load_profile
from prova.text.removed import removed_notice, removed_symbols
from prova.text.tags import OPENING, as_record, untagged

TYPED_NAMES = ("field", "elan", "textgrid", "table")  # the kinds in which people type speakers' names


@dataclass(frozen=True)
class PrepOptions:
    splits: Path | None = None
    allow_pipes: bool = False
    segment: bool = False
    text_tiers: Sequence[str] = ()
    source: str | None = None
    licence: str | None = None
    tier: str | None = None
    speaker_from: str | None = None


class Aligner(Protocol):
    @property
    def identity(self) -> Any:
        """The settings that its results depend on."""

    def __call__(
        self, cuts: Iterable[tuple[str, Cut]], texts: Mapping[str, str], profile: Profile, stage: Path, out: Path
    ) -> Iterable[tuple[str, Cut]]:
        """Divide the cuts that are too long to train on, given each one's text as typed. It may write in `stage`."""


def prepare(
    kind: str,
    source: Path,
    out: Path,
    language: str | None = None,
    options: PrepOptions | None = None,
    aligner: Aligner | None = None,
) -> None:
    if not source.exists():
        raise InputError(f"{source} does not exist; check the path")
    options = options or PrepOptions()
    name, licence, usual_language = CORPORA.get(kind, (source.resolve().name, UNKNOWN, None))
    profile = load_profile(language or usual_language)
    if not language:
        profile = profile.model_copy(update=SPELLING.get(kind))
    with listing_skipped(out / SKIPPED) as skipped:
        items = read_items(kind, source, profile, options.splits, options.text_tiers, options.speaker_from)
    if kind in TYPED_NAMES or options.speaker_from:
        _unify_speakers(items)
    for item in items:
        item.custom = _with_provenance(item, name, licence, options)
    _check(items, source, options.allow_pipes)
    if notice := removed_notice(removed_symbols((item.text for item in items if item.text), profile), source):
        say(notice)
    typed = {item.id: item.text for item in items if item.text} if aligner else {}
    if any(OPENING.search(item.text or "") for item in items):
        items = [item if item.text is None else _with_switches(item, profile) for item in items]
    if kind == "lhotse" and (out / CUTS).exists() and source.resolve() in (out.resolve(), (out / CUTS).resolve()):
        raise InputError(f"writing {out / CUTS} would overwrite the source; choose another output directory")
    files = ((str(audio), _modified(audio)) for audio in dict.fromkeys(item.audio for item in items))
    listed = (
        (i.where, i.id, i.recording, str(i.audio), i.text, i.speaker, i.start, i.end, i.channels, i.split, i.custom)
        for i in items
    )
    segmenting = options.segment or kind == "field"
    aligning = [aligner.identity, typed] if aligner else []
    step = Step(out, "prep", listed, files, profile, str(out.absolute()), segmenting, skipped, *aligning)
    with locked(out):
        others = other_imports(step.stamp, step.command.sources, profile) if step.command else []
        if step.command:
            sources = dict.fromkeys([*step.command.sources, *(one.source for one in others)])
            step.command = replace(step.command, sources=list(sources))
        if step.skipped():
            return
        damaged: dict[Audio, str] = {}
        with step.outputs(sparing="subtitles", keep=UNPACKED if others else "") as stage:
            cuts: Iterable[tuple[str, Cut]] = make_cuts(items, profile, stage, out, segmenting, damaged)
            if aligner:
                cuts = aligner(cuts, typed, profile, stage, out)
            if others:
                imported = merged(others, cuts, source.resolve(), out)
                write_imports(stage, imported, step.stamp)
                cuts = ((one.split, one.utterance.cut) for one in imported)
            if not (splits := _write(cuts, stage, step, profile, kind=kind, source=str(source))):
                raise InputError(f"no speech was found in {source}; listen to the recordings, or leave out --segment")
            if damaged or skipped:
                write_lines(stage / SKIPPED, [*damaged.values(), *skipped])
            if damaged:
                say(f"skipped {len(damaged)} damaged recordings of the pool, which {out / SKIPPED} lists")
    sets = {split: Manifest(out / split, profile) for split in splits}
    for data in sets.values():
        say("\n".join(describe(data)))
    for seen, held_out in product(sets, repeat=2):
        if seen.startswith("train") and held_out.startswith(("dev", "val", "test", "eval")):
            report_overlap(sets[seen], Dataset.of(sets[held_out]))


def _write(cuts: Iterable[tuple[str, Cut]], stage: Path, step: Step, profile: Profile, **origin: str) -> list[str]:
    """Write a data directory for each split, and return their names."""
    writers = {}
    with ExitStack() as open_files:
        for split, cut in cuts:
            if split not in writers:
                writers[split] = open_files.enter_context(data_writer(stage / split, profile, **origin))
            writers[split](cut)
    for table in [stage / split / name for split in writers for name in TABLES]:
        if table.is_file() and step.foreign(name := table.relative_to(stage).as_posix(), table):
            table.unlink()
            say(f"{step.out / name} is not prova's, so it stays as it is; score against it with --language")
    return sorted(writers)


def open_speech(path: Path, profile: Profile | None = None) -> Speech:
    """Open speech as `load_speech` does, but leave a data directory on disk."""
    return Manifest.open(path) if path.exists() and is_data_directory(path) else load_speech(path, profile)


def load_speech(path: Path, profile: Profile | None = None) -> Dataset:
    """A data directory, an audio file or a folder of audio, as a dataset."""
    if not path.exists():
        raise InputError(f"{path} does not exist; check the path")
    if is_data_directory(path):
        return Dataset.load(path)
    items = read_kaldi(path) if (path / "wav.scp").is_file() else read_folder(path, transcripts=False)
    return as_dataset(items, path, profile or Profile())


def as_dataset(items: Sequence[Item], path: Path, profile: Profile, options: PrepOptions | None = None) -> Dataset:
    """Check the items that were read from `path`, and make their cuts in memory. `options` give terms."""
    _check(items, path, allow_pipes=False)
    items = with_restrictions(items, path)
    if options:
        items = [replace(i, custom=_with_provenance(i, path.resolve().name, UNKNOWN, options)) for i in items]
    return Dataset(path, profile, [Utterance.from_cut(cut) for _, cut in make_cuts(items, profile, path, path)])


def is_data_directory(path: Path) -> bool:
    return (path / CUTS).is_file() or any(path.glob(f"*/{CUTS}"))


def _unify_speakers(items: Sequence[Item]) -> None:
    """Give each speaker the most frequent spelling of their name."""
    usual: dict[str, str] = {}
    for ways in spellings(item.speaker or item.likely_speaker for item in items):
        usual |= dict.fromkeys(ways, ways[0])
        if len(ways) > 1:
            say(f"{', '.join(ways)} count as one speaker, {ways[0]}; if they are not, give them different names")
    for item in items:
        item.speaker = usual.get(item.speaker or item.likely_speaker)


def _with_provenance(item: Item, name: str, licence: str, options: PrepOptions) -> dict[str, Any]:
    """What a row or manifest states outranks the options, which outrank the corpus's own. Tier D outranks all."""
    custom = dict(item.custom)
    stated = custom.pop("provenance") if isinstance(custom.get("provenance"), dict) else {}
    cells = {"source": custom.get("source"), "licence": custom.get("licence") or custom.get("license")}
    given = {"source": options.source, "licence": options.licence, "tier": options.tier}
    origin = {"source": name, "licence": licence, "tier": "C" if item.text is None else "A"}
    for layer in (given, stated, cells | {"tier": custom.get("tier")}):
        origin |= {key: value for key, value in layer.items() if value and value != UNKNOWN}
    tier = checked_tier(origin["tier"], item.where)
    if options.tier == RESTRICTED:
        tier = RESTRICTED
    elif item.text is None and tier != RESTRICTED:
        tier = "C"
    usual = _provenance(str(origin["source"]), str(origin["licence"]), tier)
    if not custom and len(origin) == len(usual["provenance"]):
        return usual
    return custom | {"provenance": origin | usual["provenance"]}


@lru_cache(maxsize=1000)
def _provenance(source: str, licence: str, tier: str) -> dict[str, Any]:
    """One copy for the many items that have no other fields."""
    return {"provenance": {"source": source, "licence": licence, "tier": tier}}


def _with_switches(item: Item, profile: Profile) -> Item:
    marked = untagged(item.text or "", item.where, profile.normalise)
    return replace(
        item, text=" ".join(word for word, _ in marked), custom=item.custom | {"switches": as_record(marked)}
    )


def _check(items: Sequence[Item], source: Path, allow_pipes: bool) -> None:
    if not items:
        raise InputError(f"{source} lists no utterances; check the path")
    ids: dict[tuple[str, str], Item] = {}
    recordings: dict[str, Item] = {}
    for item in items:
        if (other := ids.setdefault((item.split, item.id), item)) is not item:
            raise InputError(f"{item.where}: id '{item.id}' is also that of {other.where}; give each utterance its own")
        if (other := recordings.setdefault(item.recording, item)).audio != item.audio and item.channels is None:
            raise InputError(f"{item.where}: '{item.recording}' also names the audio of {other.where}; rename one")
        if not re.fullmatch(r"(\w[\w .-]*)?", item.split):
            raise InputError(f"{item.where}: split '{item.split}' cannot name a directory; use letters and digits")
        if isinstance(item.audio, str) and not allow_pipes:
            raise InputError(
                f"{item.where}: the audio is a shell command; if you trust it, import it with prova prep --allow-pipes"
            )
        if not 0 <= item.start < (math.inf if item.end is None else item.end):
            raise InputError(
                f"{item.where}: runs from {item.start:g} to {item.end} s; the start must be 0 or more, before the end"
            )


def _modified(audio: Audio) -> tuple[int, int] | None:
    file = audio.container if isinstance(audio, Packed) else audio
    return modified(file) if isinstance(file, Path) else None
