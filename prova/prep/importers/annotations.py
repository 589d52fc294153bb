"""ELAN and Praat TextGrid files, each with its recording."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from prova.corpus.speakers import speaker_key
from prova.errors import InputError
from prova.io.elan import Document, Tier, read_elan
from prova.io.skipped import report_skipped
from prova.io.textgrid import read_textgrid
from prova.prep.importers import Audio, Item, as_id, locate, path_id
from prova.prep.importers.links import Finder
from prova.prep.importers.recordings import recordings_among, users_files, with_suffix
from prova.prep.importers.tiers import choose_tiers, speaker_in

READERS: dict[str, Callable[[Path], Document]] = {".eaf": read_elan, ".textgrid": read_textgrid}
EDITORS_FILES = (".pfsx", ".001", ".002", ".003", ".004", ".005")  # ELAN's preferences and backups


@dataclass(frozen=True)
class Annotated:
    file: Path
    media: list[Path]  # all the files of its recording, the one that its items use first
    items: list[Item]


def read_annotated(source: Path, suffix: str, wanted: Sequence[str]) -> list[Item]:
    """Read one ELAN file or TextGrid, or a folder with such files at any depth."""
    root, files = (source, users_files(source)) if source.is_dir() else (source.parent, [source])
    if not (own := with_suffix(files, {suffix}) if source.is_dir() else files):
        raise InputError(f"{source} holds no {suffix} files; check the path")
    finder = Finder(root) if source.is_dir() else Finder.around(source)
    annotated = read_annotations(own, root, wanted, finder, READERS[suffix])
    used = {file for one in annotated if one.items for file in one.media}
    recordings = recordings_among([file.resolve() for file in files], [one.media for one in annotated])
    mark_repeats([item for one in annotated for item in one.items], recordings)
    used |= {file for recording in recordings if not used.isdisjoint(recording) for file in recording}
    unread = [f for f in sorted({*files} - {*own}) if f.resolve() not in used and f.suffix not in EDITORS_FILES]
    remedy = "prova prep field also reads untranscribed recordings, tables and their terms"
    report_skipped(f"files that are not {suffix} files or their recordings", unread, remedy)
    return [item for one in annotated for item in one.items]


def read_annotations(
    files: Sequence[Path],
    root: Path,
    wanted: Sequence[str],
    finder: Finder,
    reader: Callable[[Path], Document] | None = None,
) -> list[Annotated]:
    """The items of each file. An empty annotation is speech that is still to be transcribed."""
    documents = {file: (reader or READERS[file.suffix.lower()])(file) for file in files}
    chosen = choose_tiers({file: document.tiers for file, document in documents.items()}, wanted)
    # Where the tiers go by several names, those are the names of speakers.
    by_name = len({speaker_key(speaker_in(tier)) for tiers in chosen.values() for tier in tiers} - {""}) > 1
    annotated = []
    for file, document in documents.items():
        media = list(find_media(file, document, finder))
        if not media and any(one.text for tier in chosen[file] for one in tier.annotations):
            raise InputError(
                f"{file}: its recording was not found; put it beside that file, as {file.stem}.wav or the like"
            )
        items = list(tier_items(file, root, chosen[file], *media[0], by_name)) if media else []
        annotated.append(Annotated(file, [path for path, _ in media], items))
    empty = (one.file for one in annotated if not one.items)
    report_skipped("annotation files with no transcript", empty, "transcribe them, or check --text-tier")
    return annotated


def mark_repeats(items: Sequence[Item], recordings: Sequence[Sequence[Path]]) -> None:
    """Where items lie in several files of one recording, each gets the name of the first as `same_recording`."""
    names = {item.audio: item.recording for item in items}
    firsts: dict[Audio, Path] = {}
    for recording in recordings:
        if len(used := [file for file in recording if file in names]) > 1:
            firsts |= dict.fromkeys(used, used[0])
    for item in items:
        if first := firsts.get(item.audio):
            item.custom = item.custom | {"same_recording": names[first]}
            if item.audio != first and item.recording == names[first]:
                item.recording += Path(str(item.audio)).suffix


def tier_items(
    file: Path, root: Path, tiers: Sequence[Tier], audio: Path, origin: float, by_name: bool
) -> Iterator[Item]:
    name, seen = path_id(file.relative_to(root)), Counter[str]()
    recording = path_id(audio.relative_to(root.resolve())) if audio.is_relative_to(root.resolve()) else name
    for tier in tiers:
        seen[tier.name] += 1  # Praat lets tiers share a name
        label = as_id(tier.name if seen[tier.name] == 1 else f"{tier.name}_{seen[tier.name]}")
        guess = as_id(speaker_in(tier)) if by_name or "@" in tier.name else ""
        speaker = as_id(tier.speaker) or ((guess or label) if len(tiers) > 1 else "")
        for one in tier.annotations:
            key = f"{name}-{round(1000 * one.start):08d}" + (f"-{label}" if len(tiers) > 1 else "")
            where, start, end = f"{file}, tier '{tier.name}' at {one.start:g} s", origin + one.start, origin + one.end
            yield Item(where, key, recording, audio, one.text or None, speaker, start, end, likely_speaker=guess)


def find_media(file: Path, document: Document, finder: Finder) -> Iterator[tuple[Path, float]]:
    """The linked files that are found, each with its time origin, or else the file of the annotation's name."""
    found = False
    for links, origin in document.media:
        exact = next(filter(Path.is_file, (locate(link, file.parent) for link in links)), None)
        if path := exact or finder.find(links, file, anywhere=found):
            found = True
            yield path.resolve(), origin
    if not found and (path := finder.find([f"{file.stem}.wav"], file)):
        yield path.resolve(), document.media[0][1] if len(document.media) == 1 else 0.0
