"""An audio or video file, or a folder of them, each with an optional transcript beside it."""

from pathlib import Path

from prova.errors import InputError
from prova.io.skipped import report_skipped
from prova.prep.importers import Item, path_id
from prova.prep.importers.recordings import recordings_among, report_repeats, require_one_length, users_files
from prova.prep.importers.sidecars import Sidecars


def read_folder(source: Path, transcripts: bool = True) -> list[Item]:
    if not source.is_dir():
        return Sidecars(source.parent.iterdir() if transcripts else ()).items(whole_file(source, source.parent))
    files = users_files(source)
    if not (recordings := recordings_among(files)):
        raise InputError(f"{source} holds no audio files; it should have some ending in .wav, .flac, .mp3 or the like")
    sidecars, items = Sidecars(files if transcripts else ()), []
    for recording in recordings:
        require_one_length(recording)
        items += sidecars.items(whole_file(recording[0], source))
    report_repeats({file: recording[0] for recording in recordings for file in recording[1:]})
    read = {*sidecars.read, *(file for recording in recordings for file in recording)}
    if transcripts:
        what, remedy = "recordings or their transcripts", "prova prep field also reads annotations and tables"
    else:
        what, remedy = "recordings", "convert any that holds speech to .wav"
    report_skipped(f"files that are not {what}", (file for file in files if file not in read), remedy)
    return items


def whole_file(file: Path, root: Path) -> Item:
    name = path_id(file.relative_to(root))
    return Item(str(file), name, name, file.absolute())
