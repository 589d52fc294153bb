"""Transcribing the empty annotations of ELAN files and TextGrids, into copies that are otherwise unchanged."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import numpy as np

from prova.corpus.audio import Clip, probe
from prova.corpus.data import Dataset
from prova.corpus.segmentation import CHUNK_SECONDS, ONSET, speech_probabilities
from prova.errors import InputError
from prova.io.elan import Annotation, Blank, Tier
from prova.io.elan_fill import fill_elan
from prova.io.progress import say
from prova.io.skipped import report_skipped
from prova.io.subtitles import file_stem
from prova.io.textgrid import fill_textgrid
from prova.prep.importers import Item, locate
from prova.prep.importers.annotations import READERS, find_media, tier_items
from prova.prep.importers.folder import whole_file
from prova.prep.importers.links import Finder
from prova.prep.importers.recordings import recordings_among, users_files, with_suffix
from prova.prep.importers.tiers import other_speakers, tiers_to_fill
from prova.prep.prepare import as_dataset
from prova.text.profile import Profile

SUBTITLES = "subtitles"  # the folder of the copies
LEAST_SPEECH = 0.25  # seconds of it that make a TextGrid's interval more than a pause


@dataclass(frozen=True)
class AnnotationFile:
    source: Path
    name: str  # of its copy, under SUBTITLES
    media: list[tuple[Path, list[str]]]  # each file of its recording, with the links that name it
    tiers: list[str]  # that are filled
    items: list[Item]  # their empty annotations
    blanks: list[Blank]  # and where each is

    def filled(self, texts: Mapping[str, str]) -> bytes:
        """The file's contents with these transcripts, by utterance id."""
        fill = fill_elan if self.source.suffix.lower() == ".eaf" else fill_textgrid
        pairs = zip(self.items, self.blanks, strict=True)
        return fill(self.source, {blank: texts[item.id] for item, blank in pairs if texts[item.id]})


def open_to_fill(
    path: Path, out: Path, wanted: Sequence[str], profile: Profile
) -> tuple[Dataset, list[AnnotationFile]] | None:
    """The empty annotations of a file or a folder, and the folder's recordings that have no annotation file.

    None if `path` is plain audio, or a folder in which nothing is to be filled and no tier is `wanted`.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist; check the path")
    root, copies = path if path.is_dir() else path.parent, (out / SUBTITLES).absolute()
    files = users_files(path) if path.is_dir() else [path]
    files = [f for f in files if not f.absolute().is_relative_to(copies) or path.absolute().is_relative_to(copies)]
    sources = with_suffix(files, READERS)
    asked = bool(wanted) or sources == [path]
    if wanted and not sources:
        raise InputError(f"{path} is not an ELAN file or a TextGrid, and holds none; leave out --text-tier")
    finder, read = Finder(root) if path.is_dir() else Finder.around(path), list[AnnotationFile]()
    unread = set()  # whole subtitles of their recordings would have the names of these files
    for source in sources:
        try:
            read.append(_read(source, root, wanted, finder, {item.id for file in read[-1:] for item in file.items}))
        except InputError as error:
            if asked:
                raise
            say(f"not filled in: {error}")
            unread.add(source.stem)
    if not (to_fill := [file for file in read if file.items]):
        if asked:
            raise InputError(
                f"{path} has no empty annotation with speech in a tier of transcripts; mark the stretches to "
                "transcribe, name their tier with --text-tier, or decode the recording itself"
            )
        return None
    complete = (file.source for file in read if not file.items)
    report_skipped("annotation files with nothing to fill in", complete, "--no-fill transcribes all recordings whole")
    annotated = {media for file in read for media, _ in file.media}
    others = recordings_among(file for file in files if file.stem not in unread)
    rest = [one[0] for one in others if annotated.isdisjoint(file.resolve() for file in one)]
    items = [*(item for file in to_fill for item in file.items), *(whole_file(file, root) for file in rest)]
    return as_dataset(items, path, profile), to_fill


def _read(source: Path, root: Path, wanted: Sequence[str], finder: Finder, taken: set[str]) -> AnnotationFile:
    """`taken` are the ids of the file before it, which may be its namesake in the other format."""
    document = READERS[source.suffix.lower()](source)
    tiers, media = tiers_to_fill(source, document.tiers, wanted), list(find_media(source, document, finder))
    if not media and any(tier.blanks for tier in tiers):
        raise InputError(
            f"{source}: its recording was not found; put it beside that file, as {source.stem}.wav or the like"
        )
    if source.suffix.lower() != ".eaf" and any(tier.blanks for tier in tiers):
        tiers = _with_speech(tiers, other_speakers(document.tiers, tiers), media[0][0])
    empty = [replace(tier, annotations=[Annotation(one.start, one.end, "") for one in tier.blanks]) for tier in tiers]
    items = list(tier_items(source, root, empty, *media[0], by_name=True)) if media else []
    items = [replace(item, id=item.id + source.suffix) if item.id in taken else item for item in items]
    links = [(file, [link for own, _ in document.media if _names(own, file) for link in own]) for file, _ in media]
    names, blanks = [t.name for t in tiers if t.blanks], [blank for tier in tiers for blank in tier.blanks]
    return AnnotationFile(source.absolute(), source.relative_to(root).as_posix(), links, names, items, blanks)


def _names(links: Sequence[str], file: Path) -> bool:
    return any(PureWindowsPath(link).name == file.name for link in links)


def _with_speech(tiers: Sequence[Tier], others: Sequence[Tier], audio: Path) -> list[Tier]:
    """Keep only the blanks that are turns. `others` are the tiers of speakers that are not to be filled.

    In a TextGrid the pauses are empty intervals too, and so are the stretches in which someone else talks. Speech
    belongs to another tier if that has it in a labelled or a shorter interval.
    """
    info = probe(audio)
    speech = speech_probabilities(Clip(audio, 0, info.seconds, tuple(range(info.channels)))) > ONSET

    def chunks(interval: Annotation | Blank) -> slice:
        return slice(max(0, round(interval.start / CHUNK_SECONDS)), max(0, round(interval.end / CHUNK_SECONDS)))

    # Of each tier's interval at each time, or 0 if it is labelled.
    lengths = np.full((len(tiers) + len(others), len(speech)), np.inf)
    for row, tier in zip(lengths, [*tiers, *others], strict=True):
        for blank in tier.blanks:
            row[chunks(blank)] = blank.end - blank.start
        for annotation in tier.annotations:
            row[chunks(annotation)] = 0
    kept = []
    for row, tier in zip(lengths, tiers, strict=False):
        own, turns = speech & (row <= lengths.min(axis=0)), []
        for blank in tier.blanks:
            seconds, heard = (CHUNK_SECONDS * some[chunks(blank)].sum() for some in (own, speech))
            if seconds >= max(heard / 2, min(LEAST_SPEECH, 0.8 * (blank.end - blank.start))):
                turns.append(replace(blank, start=max(0.0, blank.start)))
        kept.append(replace(tier, blanks=turns))
    return kept


def write_copies(files: Sequence[AnnotationFile], texts: Mapping[str, str], stage: Path) -> None:
    """Write the filled copies. Each takes the place of the ELAN file among its recording's subtitles."""
    for file in files:
        (stage / SUBTITLES / f"{file_stem(file.items[0].recording)}.eaf").unlink(missing_ok=True)
    for file in files:
        (copy := stage / SUBTITLES / file.name).parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.filled(texts))


def filled_notice(files: Sequence[AnnotationFile], texts: Mapping[str, str], out: Path) -> str:
    heard = [bool(texts[item.id]) for file in files for item in file.items]
    tiers = ", ".join(dict.fromkeys(f"'{tier}'" for file in files for tier in file.tiers))
    where = out / SUBTITLES / files[0].name if len(files) == 1 else f"{len(files)} files in {out / SUBTITLES}"
    rest = "" if all(heard) else f"; {heard.count(False)} stay empty, as no words were heard in them"
    return f"{where}: filled in {sum(heard)} annotations of {tiers}{rest}"


def link_media(files: Sequence[AnnotationFile], out: Path) -> None:
    """Put a symbolic link to each recording where its copy's relative link points, or else beside the copy.

    The copy's own links are not rewritten, so that it can also take the place of its source.
    """
    for file in files:
        home = (out / SUBTITLES / file.name).parent.absolute()
        for media, links in file.media:
            if any(locate(link, home).resolve() == media for link in links):
                continue
            said = (Path(os.path.normpath(home / link)) for link in links if not PureWindowsPath(link).anchor)
            inside = (one for one in said if one.is_relative_to(out.absolute()) and one.name == media.name)
            if (place := next(inside, home / media.name)).resolve() != media:
                try:
                    place.parent.mkdir(parents=True, exist_ok=True)
                    place.symlink_to(media)
                except OSError as error:
                    say(f"cannot link {place} to the recording ({error.strerror}); open {file.name} with {media}")
