"""What a folder of decoding output already holds, so that more recordings can be added to it."""

import json
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from prova.corpus.data import CUTS, Dataset
from prova.errors import InputError
from prova.grouping import grouped
from prova.io.atomic import write_json, write_lines
from prova.io.files import read_lines, read_table
from prova.io.moves import located
from prova.io.outputs import Output
from prova.io.subtitles import file_stem
from prova.recognition.fill import AnnotationFile
from prova.recognition.segments import SEGMENTS
from prova.search.hypotheses import note_kinds
from prova.settings import FORMAT, read_record

RECORDINGS, TRAINED_ON = "recordings.json", "trained_on"
TABLES = ("text", "ctm", "nbest", SEGMENTS, TRAINED_ON, *(name for kind in note_kinds() for name in kind.FILES))


class DecodeFolder:
    """The folder `out`, checked to have room for the results of `data`.

    Loose recordings, from a file or a folder of audio, add up. A data directory has the folder to itself.
    """

    def __init__(self, out: Path, data: Dataset, filling: Sequence[AnnotationFile] = ()):
        self.out, self.loose, self.filling = out, not _is_listed(data.path), filling
        step = Output(out, "decode")
        step.check(("text", "ctm", "nbest", RECORDINGS))
        self.tables = [name for name in TABLES if step.stamp.lists(name) and (out / name).is_file()]
        self.recordings = self._earlier()
        if self.recordings and not self.loose:
            raise self._occupied(next(iter(self.recordings.values()))["path"])
        self.replaced = {utterance.id for utterance in data}
        if self.loose:
            self._add_recordings(data)
        folders = (out / ("lattices" if number == 1 else f"lattices-{number}") for number in count(1))
        self.lattices = next(f for f in folders if not self.loose or self._input_of(f) in (None, data.path.resolve()))

    def _add_recordings(self, data: Dataset) -> None:
        """Note the recordings of `data`. Their results replace only those that came from the same input."""
        filled, new = grouped(self.filling, lambda file: file.items[0].recording), {}
        for name, utterances in grouped(data, lambda utterance: utterance.recording).items():
            file, contents = utterances[0].clip.path, utterances[0].clip.file_digest()
            new[name] = entry = dict[str, Any](path=str(file.absolute()), digest=contents)
            if filled[name]:
                entry |= {
                    "filled": {f.name: str(f.source) for f in filled[name]},
                    "utterances": [u.id for u in utterances],
                }
            if not (other := self.recordings.pop(name, None)):
                continue
            if other["digest"] != contents and not self._is_same_place(other, file):
                raise InputError(
                    f"{self.out} holds the results of another recording called {name}, from {other['path']}; "
                    f"rename {file}, or choose another output directory"
                )
            for source in map(Path, _sources(other)) if "filled" in other | entry else ():
                if source.exists() and not source.resolve().is_relative_to(data.path.resolve()):
                    raise self._occupied(source)
            self.replaced |= {name, *other.get("utterances", ())}
        written = {file for name, entry in new.items() for file in _annotation_files(name, entry)}
        for name, other in self.recordings.items():
            if not written.isdisjoint(_annotation_files(name, other)):
                raise self._occupied(_sources(other)[0])
        self.recordings |= new

    def _occupied(self, source: object) -> InputError:
        return InputError(f"{self.out} holds the results of {source}; choose another output directory")

    def _is_same_place(self, other: dict[str, Any], file: Path) -> bool:
        """An earlier release recorded no digests, so of its recordings one that is gone counts as having moved."""
        place = located(other["path"], self.out).resolve()
        return file.resolve().is_relative_to(place) or not (other["digest"] or place.exists())

    def _input_of(self, lattices: Path) -> Path | None:
        part = next(lattices.glob("[0-9]*.json"), None)
        return part and located(str(read_record(part, "prova decode").get("data")), self.out).resolve()

    def _earlier(self) -> dict[str, dict[str, Any]]:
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


def _sources(recording: dict[str, Any]) -> list[str]:
    """What was decoded of a recording: its annotation files, or else its audio."""
    return list(recording["filled"].values()) if "filled" in recording else [recording["path"]]


def _annotation_files(name: str, recording: dict[str, Any]) -> list[str]:
    return list(recording.get("filled", [f"{file_stem(name)}.eaf"]))


def _is_listed(speech: Path) -> bool:
    return (speech / CUTS).is_file() or (speech / "wav.scp").is_file()


def _first_field(line: str) -> str:
    return line.partition(" ")[0]


def _json_id(line: str) -> str:
    return str(json.loads(line)["id"])
