"""What a folder of decoding output already holds, so that more recordings can be added to it."""

import json
from itertools import count
from pathlib import Path

from prova.corpus.data import CUTS, Dataset
from prova.errors import InputError
from prova.io.atomic import write_json, write_lines
from prova.io.files import read_lines, read_table
from prova.io.moves import located
from prova.io.outputs import Output
from prova.search.hypotheses import note_kinds
from prova.settings import FORMAT, read_record

RECORDINGS, TRAINED_ON = "recordings.json", "trained_on"
TABLES = ("text", "ctm", "nbest", TRAINED_ON, *(name for kind in note_kinds() for name in kind.FILES))


class DecodeFolder:
    """The folder `out`, checked to have room for the results of `data`.

    Loose recordings, from a file or a folder of audio, add up. A data directory has the folder to itself.
    """

    def __init__(self, out: Path, data: Dataset):
        self.out, self.loose = out, not _is_listed(data.path)
        step = Output(out, "decode")
        step.check(("text", "ctm", "nbest", RECORDINGS))
        self.tables = [name for name in TABLES if step.stamp.lists(name) and (out / name).is_file()]
        self.recordings = self._earlier()
        if self.recordings and not self.loose:
            raise self._occupied(next(iter(self.recordings.values()))["path"])
        self.replaced = {utterance.id for utterance in data}
        for utterance in data if self.loose else ():
            file, contents = utterance.clip.path, utterance.clip.file_digest()
            other = self.recordings.get(utterance.id)
            if other and other["digest"] != contents and not self._is_same_place(other, file):
                raise InputError(
                    f"{out} holds the results of another recording called {utterance.id}, from {other['path']}; "
                    f"rename {file}, or choose another output directory"
                )
            self.recordings[utterance.id] = {"path": str(file.absolute()), "digest": contents}
        folders = (out / ("lattices" if number == 1 else f"lattices-{number}") for number in count(1))
        self.lattices = next(f for f in folders if not self.loose or self._input_of(f) in (None, data.path.resolve()))

    def _occupied(self, source: object) -> InputError:
        return InputError(f"{self.out} holds the results of {source}; choose another output directory")

    def _is_same_place(self, other: dict[str, str], file: Path) -> bool:
        """An earlier release recorded no digests, so of its recordings one that is gone counts as having moved."""
        place = located(other["path"], self.out).resolve()
        return file.resolve().is_relative_to(place) or not (other["digest"] or place.exists())

    def _input_of(self, lattices: Path) -> Path | None:
        part = next(lattices.glob("[0-9]*.json"), None)
        return part and located(str(read_record(part, "prova decode").get("data")), self.out).resolve()

    def _earlier(self) -> dict[str, dict[str, str]]:
        if (self.out / RECORDINGS).is_file():
            return dict(read_record(self.out / RECORDINGS, "prova decode")["recordings"])
        # With no list of recordings, the lattices tell what was decoded.
        source = self._input_of(self.out / "lattices") if "text" in self.tables else None
        if not source or not (self.loose or source.exists()):
            return {}
        if not _is_listed(source):
            return {key: {"path": str(source), "digest": ""} for key in read_table(self.out / "text")}
        if self.loose:
            raise self._occupied(source)
        return {}

    def add_to(self, stage: Path) -> None:
        """Join the earlier recordings' lines to the new ones in `stage`."""
        if not self.loose:
            return
        write_json(stage / RECORDINGS, {"format": FORMAT, "recordings": dict(sorted(self.recordings.items()))})
        for name in self.tables:
            key = _json_id if name.endswith(".jsonl") else _first_field
            if kept := [line for line in read_lines(self.out / name) if key(line) not in self.replaced]:
                new = list(read_lines(stage / name)) if (stage / name).is_file() else []
                write_lines(stage / name, sorted([*kept, *new], key=key))


def _is_listed(speech: Path) -> bool:
    return (speech / CUTS).is_file() or (speech / "wav.scp").is_file()


def _first_field(line: str) -> str:
    return line.partition(" ")[0]


def _json_id(line: str) -> str:
    return str(json.loads(line)["id"])
