"""Pairing the recordings that `prova align` is given with their transcripts."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from prova.corpus.data import CUTS, Dataset
from prova.errors import InputError
from prova.io.files import read_table
from prova.io.skipped import report_skipped
from prova.prep.importers import Item, as_id
from prova.prep.importers.field import read_field
from prova.prep.importers.folder import whole_file
from prova.prep.importers.links import MEDIA_SUFFIXES, folded
from prova.prep.importers.recordings import users_files
from prova.prep.importers.sidecars import Sidecars, read_transcript
from prova.prep.importers.speaker_names import with_named_speakers
from prova.prep.importers.terms import is_whole
from prova.prep.prepare import PrepOptions, as_dataset
from prova.text.profile import Profile

Texts = dict[str, str]  # as typed, by utterance id
NO_TRANSCRIPT = "recordings that have no transcript"


def read_inputs(
    audio: Path, text: Path, profile: Profile, speaker: str | None, options: PrepOptions
) -> tuple[Dataset, Texts]:
    """The utterances that have a text, and those texts. A data directory keeps its own profile."""
    for path in (audio, text):
        if not path.exists():
            raise InputError(f"{path} does not exist; check the path")
    if text.suffix.lower() in MEDIA_SUFFIXES and text.is_file():
        raise InputError(f"{text} is a recording, not a transcript; give the audio first and then the text")
    if (audio / CUTS).is_file():
        if speaker or options != PrepOptions():
            raise InputError(f"{audio} has its own speakers and terms; leave out the options that give them")
        return _listed(Dataset.load(audio), text / "text" if text.is_dir() else text)
    items = _paired(audio, text, options.speaker_from)
    report_skipped(NO_TRANSCRIPT, (item.audio for item in items if not item.text), "give each a text file of its name")
    items = [replace(item, speaker=item.speaker or (speaker and as_id(speaker))) for item in items if item.text]
    texts = {item.id: item.text or "" for item in items}
    if not any(map(profile.normalise, texts.values())):
        raise InputError(f"{text} holds no words for {audio}; give each recording a text file of the same name")
    return as_dataset(items, audio, profile, options), texts


def _listed(data: Dataset, table: Path) -> tuple[Dataset, Texts]:
    texts = read_table(table)
    if not (listed := [utterance for utterance in data if utterance.id in texts]):
        raise InputError(f"{table} has no line for an utterance of {data.path}; begin each line with an id")
    report_skipped(f"utterances that {table} lacks", (u.id for u in data if u.id not in texts), "add any that you want")
    return replace(data, utterances=listed), texts


def _paired(audio: Path, text: Path, speaker_from: str | None) -> list[Item]:
    """The whole recordings, with the speakers and terms that their folder gives, and any text that they have."""
    root = (audio if audio.is_dir() else audio.parent).resolve()
    if audio.is_file():
        items = list(with_named_speakers([whole_file(audio, audio.parent)], speaker_from))
    else:
        items = list(filter(is_whole, read_field(audio, (), speaker_from)))
    if text.is_file():
        table = {items[0].id: read_transcript(text)} if audio.is_file() else read_table(text)
        return [replace(item, text=table.get(item.id)) for item in items]
    folder, files = text.resolve(), [Path(str(item.audio)) for item in items]
    sidecars, names = Sidecars(users_files(folder)), Counter(folded(file.stem) for file in files)
    paired = []
    for item, file in zip(items, files, strict=True):
        places = [file.relative_to(root)] if file.is_relative_to(root) else []
        places += [Path(file.name)] if names[folded(file.stem)] == 1 else []
        found = next(filter(None, (sidecars.of(folder / place) for place in places)), None)
        paired.append(replace(item, text=read_transcript(found) if found else item.text if folder == root else None))
    return paired
