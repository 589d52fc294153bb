"""ELAN and Praat TextGrid files, each with its recording."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from prova.corpus.elan import Annotation, Document, Tier, read_elan
from prova.corpus.importers import Item, as_id, locate, path_id
from prova.corpus.importers.folder import files_under, media_beside
from prova.errors import InputError, first_line


def read_textgrid(path: Path) -> Document:
    from praatio import textgrid

    try:
        grid = textgrid.openTextgrid(str(path), False, reportingMode="silence", duplicateNamesMode="rename")
    except Exception as error:  # its parser fails with whatever exception it runs into
        raise InputError(f"{path} is not a TextGrid ({first_line(error)}); save it from Praat as a text file") from None
    intervals = (tier for tier in grid.tiers if tier.tierType == "IntervalTier")
    return Document([], [Tier(tier.name, [Annotation(*entry) for entry in tier.entries]) for tier in intervals])


READERS: dict[str, Callable[[Path], Document]] = {".eaf": read_elan, ".textgrid": read_textgrid}


def read_annotated(source: Path, suffix: str, wanted: Sequence[str]) -> list[Item]:
    """`source` is one file, or a folder with such files at any depth."""
    root, files = (source, files_under(source, {suffix})) if source.is_dir() else (source.parent, [source])
    if not files:
        raise InputError(f"{source} holds no {suffix} files; check the path")
    return [item for file in files for item in annotated_items(file, root, READERS[suffix](file), wanted)]


def annotated_items(file: Path, root: Path, document: Document, wanted: Sequence[str]) -> list[Item]:
    """An empty annotation is speech that is still to be transcribed."""
    tiers = _chosen(file, document.tiers, wanted)
    if not tiers:
        return []
    audio, origin = _media(file, document)
    name = path_id(file.relative_to(root))
    recording = path_id(audio.relative_to(root.resolve())) if audio.is_relative_to(root.resolve()) else name
    items = []
    for tier in tiers:
        speaker = as_id(tier.speaker or (f"{name}-{tier.name}" if len(tiers) > 1 else ""))
        for one in tier.annotations:
            key = f"{name}-{round(1000 * one.start):08d}" + (f"-{as_id(tier.name)}" if len(tiers) > 1 else "")
            where = f"{file}, tier '{tier.name}' at {one.start:g} s"
            items.append(
                Item(where, key, recording, audio, one.text or None, speaker, origin + one.start, origin + one.end)
            )
    return items


def _chosen(file: Path, tiers: Sequence[Tier], wanted: Sequence[str]) -> list[Tier]:
    written = [tier for tier in tiers if any(one.text for one in tier.annotations)]
    names = ", ".join(f"'{tier.name}'" for tier in written)
    if wanted:
        patterns = [pattern.casefold().replace("[", "[[]") for pattern in wanted]
        chosen = [tier for tier in tiers if any(fnmatchcase(tier.name.casefold(), pattern) for pattern in patterns)]
        if written and not chosen:
            raise InputError(f"{file} has no tier called '{wanted[0]}'; add a --text-tier for one of {names}")
        return chosen
    # Tiers of one type, each with a speaker of its own, are a conversation. Any other second tier may be a translation.
    speakers = {tier.speaker for tier in written if tier.speaker and not tier.parent}
    if len(written) > 1 and (len(speakers) < len(written) or len({tier.kind for tier in written}) > 1):
        raise InputError(f"{file} has the tiers {names}; say which hold the transcript with --text-tier")
    return written


def _media(file: Path, document: Document) -> tuple[Path, float]:
    """Links often point into the annotator's computer, so the names they end in are tried beside the file too."""
    for paths, origin in document.media:
        for name in (*paths, *(path.replace("\\", "/").rpartition("/")[2] for path in paths)):
            if (found := locate(name, file.parent)).is_file():
                return found.resolve(), origin
    if beside := media_beside(file):
        return beside.resolve(), document.media[0][1] if len(document.media) == 1 else 0.0
    raise InputError(f"{file}: its recording was not found; put it beside that file, as {file.stem}.wav or the like")
