"""A bundle's acoustic model, which ONNX Runtime runs without torch."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from prova.corpus.audio import Clip, is_silent
from prova.corpus.prefetch import loaded
from prova.errors import InputError, first_line
from prova.io.atomic import write_json
from prova.lm.denominator import Denominator
from prova.models.acoustic import FRAME_SECONDS, Frames, lengthened
from prova.runtime import open_session
from prova.settings import FORMAT, Settings, read_record
from prova.text.units import Units

RECORD, NETWORK, DENOMINATOR = "bundle.json", "network.onnx", "denominator.npz"
FILES = (NETWORK, f"{NETWORK}.data", DENOMINATOR)
REMEDY = "copy the whole bundle again"


class BundleRecord(Settings):
    """What `bundle.json` holds."""

    format: int = FORMAT
    precision: Literal["int8", "fp32"]
    units: int
    checked_seconds: float  # of speech on which it was compared with its model
    disagreement: float  # that int8 caused there
    digest: str  # of the files
    sizes: dict[str, int]  # of each file, so that an unfinished copy is known without reading it


@dataclass(frozen=True)
class Bundle:
    """The files that a bundle has in place of a model's weights and backbone."""

    folder: Path
    record: BundleRecord

    @classmethod
    def open(cls, folder: Path) -> "Bundle":
        record = BundleRecord.parse(read_record(folder / RECORD, "prova bundle"), folder / RECORD)
        for file in (folder / name for name in FILES):
            if (file.stat().st_size if file.is_file() else None) != record.sizes.get(file.name):
                raise InputError(f"{file} is missing or incomplete; {REMEDY}")
        return cls(folder, record)

    def save(self, folder: Path) -> None:
        for name in self.record.sizes.keys() & FILES if folder != self.folder else ():
            shutil.copyfile(self.folder / name, folder / name)
        write_json(folder / RECORD, self.record.model_dump())

    def load(self, units: Units, stock: bool) -> "GraphCtc":
        if self.record.units != len(units):
            raise InputError(f"{self.folder / NETWORK} is another model's; {REMEDY}")
        session = _open_network(self.folder / NETWORK)
        if DENOMINATOR not in self.record.sizes:
            return GraphCtc(session, units, None, stock)
        try:
            return GraphCtc(session, units, Denominator.load(self.folder / DENOMINATOR), stock)
        except Exception as error:  # NumPy and zipfile raise many kinds
            raise InputError(f"{self.folder / DENOMINATOR} is damaged ({first_line(error)}); {REMEDY}") from None


def _open_network(file: Path) -> Any:
    try:
        return open_session(file)
    except ImportError:
        raise
    except Exception as error:  # ONNX Runtime's have no base class of their own
        raise InputError(f"cannot load {file} ({first_line(error)[:200]}); {REMEDY}, or upgrade onnxruntime") from None


def run_graph(session: Any, samples: np.ndarray) -> list[np.ndarray]:
    """Return a graph's outputs for one clip, each as [frames, width]."""
    return [output[0] for output in session.run(None, {"samples": lengthened(samples)[None, :, None]})]


@dataclass
class GraphCtc:
    """An acoustic model whose graph turns samples into log-probabilities."""

    session: Any
    units: Units
    denominator: Denominator | None
    stock: bool  # whether it is a Hugging Face checkpoint, whose frames are spread over the clip

    def frames(self, clips: Sequence[Clip]) -> list[Frames]:
        return list(map(self._frames, clips, loaded(clips)))

    def _frames(self, clip: Clip, samples: np.ndarray) -> Frames:
        if is_silent(samples):
            return Frames(np.zeros((0, len(self.units)), np.float32))
        (scores,) = run_graph(self.session, samples)
        return Frames(scores, clip.duration / len(scores) if self.stock else FRAME_SECONDS)
