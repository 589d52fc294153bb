"""Two corpora of read prompts: Jean Paul Ishimwe's Kinyarwanda and Sewade Ogun's Yoruba.

Each is read in its makers' layout, or from a copy that has a table of paths and sentences.
"""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

from prova.corpus.audio import AUDIO_SUFFIXES
from prova.errors import InputError
from prova.io.files import filled_lines, read_text
from prova.io.skipped import report_skipped
from prova.prep.importers import Item
from prova.prep.importers.table import read_sentence_table

TABLE = "utterances.tsv"
SPLITS = {"train": "train", "extra": "train", "val": "dev", "test": "test"}  # by the makers' folder

Prompt = tuple[str, str, str]  # where, id, text


def read_kinyarwanda(source: Path) -> list[Item]:
    if (source / TABLE).is_file():
        return read_sentence_table(source / TABLE)
    return _recorded(_numbered(source / "chars.txt", source / "charset.json"), source, "kin")


def read_yoruba(source: Path) -> list[Item]:
    if (source / TABLE).is_file():
        return read_sentence_table(source / TABLE)
    lines = ((where, line.partition(":")) for where, line in filled_lines(source / "data" / "raw_text_file.txt"))
    prompts = ((where, key.strip(), text) for where, (key, _, text) in lines)
    return _recorded(prompts, source / "data" / "records", "yor")


def _numbered(listing: Path, charset: Path) -> Iterator[Prompt]:
    try:
        letters = {str(number): str(letter) for letter, number in ast.literal_eval(read_text(charset)).items()}
    except (ValueError, SyntaxError, AttributeError):
        raise InputError(f"{charset} should map each letter to its number; restore the makers' file") from None
    for where, line in filled_lines(listing):
        key, *codes = line.split()
        if strange := [code for code in codes if code not in letters]:
            raise InputError(f"{where}: {charset} has no letter {strange[0]}; restore both files")
        yield where, key, "".join(letters[code] for code in codes)


def _recorded(prompts: Iterable[Prompt], folder: Path, speaker: str) -> list[Item]:
    """The prompts that have a recording."""
    files = {
        file.stem: (file.absolute(), split)
        for name, split in SPLITS.items()
        for file in (folder / name).glob("*")
        if file.suffix.lower() in AUDIO_SUFFIXES
    }
    prompts = [prompt for prompt in prompts if prompt[1]]
    unrecorded = (key for _, key, _ in prompts if key not in files)
    report_skipped("prompts with no recording", unrecorded, "check that the download is whole")
    unprompted = (files[key][0] for key in sorted(files.keys() - {key for _, key, _ in prompts}))
    report_skipped("recordings with no prompt", unprompted, "prova prep folder imports them as untranscribed")
    return [
        Item(where, key, key, files[key][0], text, speaker, split=files[key][1])
        for where, key, text in prompts
        if key in files
    ]
