"""Keeping an index on disk, so that a later search runs no network and reads no audio."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prova.corpus.audio import Clip
from prova.io.atomic import write_json
from prova.io.progress import track
from prova.io.steps import Step, digest, modified, revision
from prova.kws.index import index_part, pieces_by_part
from prova.lm.denominator import Denominator
from prova.models.acoustic import AcousticModel, Frames
from prova.prep.importers.links import MEDIA_SUFFIXES
from prova.prep.importers.recordings import users_files, with_suffix
from prova.prep.importers.restrictions import restricting_tables
from prova.prep.prepare import is_data_directory, load_speech, open_speech
from prova.recognition.frame_scores import acoustic_model
from prova.settings import FORMAT, read_record
from prova.text.units import Units

if TYPE_CHECKING:
    from prova.recognition.model import Model

RECORD, DENOMINATOR = "index.json", "denominator.npz"


@dataclass
class _Unloaded:
    """An acoustic model as the index records it. Its network is built only if frames are asked for."""

    model: "Model"
    units: Units
    denominator: Denominator | None

    def frames(self, clips: Sequence[Clip]) -> list[Frames]:
        return acoustic_model(self.model).frames(clips)


class IndexStore:
    """The index in `folder` of the speech in `source`."""

    def __init__(self, model: "Model", source: Path, folder: Path):
        self.model, self.source, self.folder = model, source, folder
        self.made_by = (model.fingerprint, model.config.calibrator, *revision("teach"))
        self.step = Step(folder, "index", self.made_by, _versions(source))

    def acoustic(self) -> AcousticModel:
        if not self.step.up_to_date():
            return acoustic_model(self.model)
        file, letters = self.folder / DENOMINATOR, read_record(self.folder / RECORD, "prova search")["letters"]
        return _Unloaded(
            self.model, Units(letters), Denominator.load(file) if self.step.stamp.lists(DENOMINATOR) else None
        )

    def parts(self) -> list[Path]:
        """Bring the index up to date, and list its parts."""
        if not self.step.up_to_date():
            self._write()
        return [self.folder / f"{name}.npz" for name in read_record(self.folder / RECORD, "prova search")["parts"]]

    def _write(self) -> None:
        acoustic, parts, names = acoustic_model(self.model), list(pieces_by_part(load_speech(self.source))), []
        for pieces in track(parts, len(parts), f"indexing {self.source}"):
            about = [(u.recording, str(u.clip.path), u.clip.start, u.provenance, c.fingerprint()) for u, c in pieces]
            names.append(f"part-{digest(about)}")
            if not (part := Step(self.folder, names[-1], self.made_by)).up_to_date():
                with part.outputs() as stage:
                    index_part(self.model, pieces).save(stage / f"{names[-1]}.npz")
        with self.step.outputs() as stage:
            origin = {"format": FORMAT, "model": self.model.name, "data": str(self.source)}
            write_json(stage / RECORD, origin | {"letters": acoustic.units.letters, "parts": names})
            if denominator := acoustic.denominator:
                denominator.save(stage / DENOMINATOR)
        for stale in {stamp.stem[1:] for stamp in self.folder.glob(".part-*.stamp")}.difference(names):
            Step(self.folder, stale).clear()


def _versions(source: Path) -> Iterator[Any]:
    """What changes when the speech does. Opening loose recordings would take decoding all of them."""
    if is_data_directory(source) or (source / "wav.scp").is_file():
        return ((u.cut, modified(u.clip.path)) for u in open_speech(source))
    files = with_suffix(users_files(source), MEDIA_SUFFIXES) if source.is_dir() else [source]
    return ((str(file.absolute()), modified(file)) for file in [*files, *restricting_tables(source)])
