"""Malagasy_Speech_Data, by Emmanuella Sandratra Rambeloson and Andriamahazosoa Dimbinantenaina Rabearivony."""

from collections import defaultdict
from pathlib import Path

from prova.corpus.audio import AUDIO_SUFFIXES
from prova.errors import InputError
from prova.io.files import filled_lines
from prova.io.progress import say
from prova.io.tables import read_rows
from prova.prep.importers import Item
from prova.prep.split_lists import POOL, placed
from prova.text.profile import Profile

BATCH = 13  # leading characters of a file name
SPLIT_COLUMNS = {name: (name,) for name in ("recording_batch", "speaker", "split")}


def read_malagasy(source: Path, splits: Path, profile: Profile) -> list[Item]:
    """The listed batches. The pool has no transcripts; they go to `pool_truth`, for oracles and reports."""
    listing, folder = source / "mlg_data" / "transcriptions.txt", source / "mlg_data" / "mlg_audios"
    if not listing.is_file():
        raise InputError(
            f"{source} has no mlg_data/transcriptions.txt; name a copy of github.com/dimbyr/Malagasy_Speech_Data"
        )
    if not splits.is_file():
        raise InputError(f"{splits} does not exist; pass --splits egs/malagasy/conf/splits.tsv, or your own list")
    batches = {row["recording_batch"]: row for _, row in read_rows(splits, SPLIT_COLUMNS, list(SPLIT_COLUMNS))}
    files = {file.stem: file.absolute() for file in sorted(folder.glob("*")) if file.suffix.lower() in AUDIO_SUFFIXES}
    listed, seen_in = [], defaultdict(set)
    for where, line in filled_lines(listing):
        name, comma, text = line.strip().partition(",")
        if not comma:
            raise InputError(f"{where}: no comma after the file name; write 'file, TEXT'")
        if batch := batches.get(name[:BATCH]):
            stem, split, text = Path(name.strip()).stem, batch["split"].lower(), profile.normalise(text)
            audio = files.get(stem, folder / name)
            listed.append(Item(where, stem, stem, audio, text, batch["speaker"], split=split))
            seen_in[text].add(split)

    items, repeated = [], 0
    for item in (one for whole in listed for one in placed(whole, whole.split)):
        if item.split in ("dev", "test") and len(seen_in[item.text or ""]) > 1:
            repeated += 1
        elif item.text or item.split == POOL:
            items.append(item)
    say(f"left out {repeated} transcripts in dev or test that another split also has")
    return items
