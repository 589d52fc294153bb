"""The files of a folder, and which of its media files hold the same recording."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from prova.corpus.audio import probe
from prova.corpus.data import CUTS, TABLES
from prova.errors import InputError
from prova.grouping import grouped, linked_groups
from prova.io.files import files_under
from prova.io.skipped import SKIPPED, report_skipped
from prova.io.stamps import stamps_listing
from prova.io.steps import file_digest
from prova.prep.importers.links import MEDIA_SUFFIXES, folded, is_video, preference, session_of
from prova.prep.merge import IMPORTS

SYSTEM_FILES = ("~$", "thumbs.db", "desktop.ini")  # the first is how a spreadsheet program's lock file starts
OUTPUTS = (CUTS, "data.json", *TABLES, SKIPPED, IMPORTS)
ALIGNMENT_FILES = ("ctm", "letters.ctm", "words.tsv", "doubtful.tsv")


def users_files(folder: Path) -> list[Path]:
    """The files at any depth, less the system's and prova's own."""
    return sorted(
        file
        for file in files_under(folder)
        if not file.name.lower().startswith(SYSTEM_FILES)
        and "__MACOSX" not in file.relative_to(folder).parts
        and not (file.name in OUTPUTS and (file.parent / CUTS).exists())
        and not _is_alignment(file)
    )


def _is_alignment(file: Path) -> bool:
    """Whether alignment wrote the file and nobody has edited it, so that it only repeats a transcript."""
    if file.name not in ALIGNMENT_FILES and file.parent.name != "subtitles":
        return False
    stamps = stamps_listing(file)
    return any(stamp.path.name in (".prep.stamp", ".align.stamp") and stamp.intact(name) for stamp, name in stamps)


def with_suffix(files: Iterable[Path], suffixes: Collection[str]) -> list[Path]:
    return [file for file in files if file.suffix.lower() in suffixes]


def recordings_among(files: Iterable[Path], links: Iterable[Sequence[Path]] = ()) -> list[list[Path]]:
    """The media files of each recording, the best first: those that are linked, and those of one name and session."""
    namesakes = grouped(with_suffix(files, MEDIA_SUFFIXES), lambda file: (session_of(file), folded(file.stem)))
    # One format twice under one name is two recordings, in folders that only seem to sort by kind.
    alike = [
        group
        for some in namesakes.values()
        for group in ([some] if len({f.suffix.lower() for f in some}) == len(some) else [[file] for file in some])
    ]
    return [sorted(group, key=preference) for group in linked_groups([*alike, *links])]


def copies_among(files: Iterable[Path]) -> list[list[Path]]:
    """Groups of files with the same contents. Only files of equal size are read."""
    sizes = grouped(filter(Path.is_file, files), lambda file: file.stat().st_size)
    contents = grouped((file for some in sizes.values() if len(some) > 1 for file in some), file_digest)
    return [some for some in contents.values() if len(some) > 1]


def require_one_length(recording: Sequence[Path]) -> None:
    """Refuse sound files that share only their name. A camera may well run longer than the recorder."""
    sounds = [file for file in recording if not is_video(file)]
    lengths = {file: probe(file).seconds for file in sounds if len(sounds) > 1}
    for file, length in lengths.items():
        if abs(length - lengths[sounds[0]]) > 0.3 + 0.01 * length:
            raise InputError(
                f"{file} and {sounds[0]} have one name, but last {length:.1f} and {lengths[sounds[0]]:.1f} s; "
                "rename one if they are different recordings, or else remove one"
            )


def report_repeats(repeats: Mapping[Path, Path]) -> None:
    named = (f"{file} (as {used.name})" for file, used in repeats.items())
    report_skipped("media files that repeat a recording", named, "rename or unlink any that holds other speech")
