"""A folder as fieldwork leaves it: recordings, with ELAN files, TextGrids and tables for some of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from prova.corpus.audio import probe
from prova.corpus.checks import SLOWEST
from prova.corpus.segmentation import WHOLE_SECONDS
from prova.errors import InputError
from prova.io.progress import say
from prova.io.skipped import report_skipped
from prova.io.tables import NoHeaderError, named_columns
from prova.prep.importers import Item, as_id, path_id
from prova.prep.importers.annotations import EDITORS_FILES, READERS, mark_repeats, read_annotations
from prova.prep.importers.folder import whole_file
from prova.prep.importers.links import MEDIA_SUFFIXES, Finder
from prova.prep.importers.recordings import (
    copies_among,
    recordings_among,
    report_repeats,
    require_one_length,
    users_files,
    with_suffix,
)
from prova.prep.importers.sidecars import Sidecars
from prova.prep.importers.speaker_names import with_named_speakers
from prova.prep.importers.table import COLUMNS, TABLE_SUFFIXES, read_sentence_table
from prova.prep.importers.terms import (
    described,
    is_description,
    is_whole,
    read_speakers_terms,
    restrict_overlaps,
    terms_of_the_rest,
    with_speakers_terms,
)

UNREAD = "convert speech to .wav, and transcripts to ELAN files, TextGrids or a table with the columns file and text"


def read_field(source: Path, tiers: Sequence[str], speaker_from: str | None = None) -> list[Item]:
    """The transcribed utterances, and as untranscribed each recording that is not transcribed whole, for segmenting."""
    if not source.is_dir():
        raise InputError(f"{source} is a file; name the folder that holds the recordings and their transcripts")
    root = source.resolve()
    files, finder = users_files(root), Finder(root)
    annotated = read_annotations(with_suffix(files, READERS), root, tiers, finder)
    listed, people = {one.file: one.items for one in annotated}, []
    for file in filter(may_be_table, files):
        try:
            rows = read_sentence_table(file, finder)
            listed[file] = [replace(item, audio=Path(str(item.audio)).resolve(), split="") for item in rows]
        except NoHeaderError:
            with suppress(NoHeaderError):
                people += read_speakers_terms(file)
                listed[file] = []
    places = {file.resolve(): file for file in with_suffix(files, MEDIA_SUFFIXES)}  # where each lies in the folder
    by_file: dict[Path, list[Item]] = defaultdict(list)
    for item in _distinct(listed, root):
        place = places.setdefault(audio := Path(str(item.audio)), audio)
        name = path_id(place.relative_to(root)) if place.is_relative_to(root) else item.recording
        by_file[place].append(replace(item, id=item.id if _has_own_id(item) else name, recording=name))

    copies = copies_among(places.values())
    links = [[places.get(file, file) for file in one.media] for one in annotated]
    sidecars = Sidecars(file for file in files if file not in listed)
    # A copy that has a transcript of its own stays a recording of its own.
    for some in copies:
        unnamed = [file for file in some if all(map(is_description, by_file.get(file, ()))) and not sidecars.of(file)]
        links.append([*[file for file in some if file not in unnamed][:1], *unnamed])
    recordings = recordings_among(places.values(), [*links, *([file] for file in by_file)])
    linked = {file for link in links for file in link}
    items, repeats = [], dict[Path, Path]()
    for recording in recordings:
        own = _recording(recording, by_file, sidecars, root)
        used = {places.get(Path(str(item.audio))) for item in own}
        if linked.isdisjoint(recording) and all(is_description(item) for f in recording for item in by_file[f]):
            require_one_length(recording)
        repeats |= {file: Path(str(own[0].audio)) for file in recording if file not in used and own}
        items += own
    mark_repeats(items, [[file.resolve() for file in recording] for recording in recordings])
    report_repeats(repeats)
    read = {*listed, *sidecars.read}
    _report_unread([f for f in files if f not in read and f.suffix.lower() not in (*MEDIA_SUFFIXES, *EDITORS_FILES)])
    items = with_named_speakers(items, speaker_from)  # before their terms are looked up
    return restrict_overlaps(with_speakers_terms(items, people), [[f.resolve() for f in some] for some in copies])


def may_be_table(file: Path) -> bool:
    """A .txt file is a table if a line near its top names two columns."""
    if file.suffix.lower() == ".txt":
        with suppress(InputError):
            return len(named_columns(file, COLUMNS | {name: (name,) for name in ("tier", "licence", "start")})) > 1
    return file.suffix.lower() in TABLE_SUFFIXES


def _distinct(listed: Mapping[Path, Sequence[Item]], root: Path) -> list[Item]:
    """The items of all files. What two files both say counts once, and ids that clash start with their folder."""
    said: dict[object, tuple[Path, Item]] = {}
    kept, repeated, users = [], [], defaultdict(set)
    for file, items in listed.items():
        for item in items:
            key = item.audio, round(item.start, 2), item.end and round(item.end, 2), item.text
            first, other = said.setdefault(key, (file, item))
            if first != file and not is_description(item):
                about = described(other, [item])
                other.speaker, other.custom = about.speaker, about.custom
                repeated.append(item.where)
            else:
                kept.append((file, item))
                users[item.id].update([file] if _has_own_id(item) else [])
    report_skipped("utterances that another file also has", repeated, "keep one copy of each transcript")
    for file, item in kept:
        if _has_own_id(item) and len(rivals := users[item.id]) > 1:
            place = file.parent if len({rival.parent for rival in rivals}) == len(rivals) else file
            item.id = as_id("-".join([*place.relative_to(root).parts, item.id]))
    return [item for _, item in kept]


def _has_own_id(item: Item) -> bool:
    """A row that only describes a recording leaves it the id of its path, unless the row gives another."""
    return not is_description(item) or item.id != item.recording


def _recording(files: Sequence[Path], by_file: Mapping[Path, list[Item]], sidecars: Sidecars, root: Path) -> list[Item]:
    """The items of one recording. Its untranscribed rest comes from one of its files, so that it counts once."""
    listed = [item for file in files for item in by_file[file]]
    about, own = list(filter(is_description, listed)), [item for item in listed if not is_description(item)]
    main = next((file for file in files if not all(map(is_description, by_file[file]))), files[0])
    if not own:
        main = next((file for file in files if sidecars.of(file)), main)
    whole = whole_file(main, root) if main.is_relative_to(root) else next(iter(about), None)
    if whole and not own:
        whole.id = next((item.id for item in by_file[main]), whole.id)
        own = _from_sidecar(whole, sidecars)
    if whole and not any(map(is_whole, own)):
        own.append(replace(whole, custom=terms_of_the_rest(own)))
    return [described(replace(item, audio=Path(str(item.audio)).resolve()), about) for item in own]


def _from_sidecar(whole: Item, sidecars: Sidecars) -> list[Item]:
    """As `Sidecars.items`, but a few words beside a long recording are notes on it."""
    items, audio = sidecars.items(whole), Path(str(whole.audio))
    text = items[0].text if is_whole(items[0]) else None
    if text and probe(audio).seconds > max(WHOLE_SECONDS, len(text) / SLOWEST):
        say(f"{sidecars.of(audio)} is too short to transcribe {audio.name}, so it is left out as notes")
        return [whole]
    return items


def _report_unread(files: Sequence[Path]) -> None:
    tables = with_suffix(files, TABLE_SUFFIXES)
    for table in tables:
        say(f"{table} has no column called path, file or audio, so it is left out; add one if it has transcripts")
    report_skipped("files that are not read", sorted({*files} - {*tables}), UNREAD)
