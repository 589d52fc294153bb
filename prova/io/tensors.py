"""The format of `torch.save`, for a dictionary of vectors, written and read without torch."""

import io
import pickle
import pickletools
import zipfile
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import numpy as np

STORAGES = {"IntStorage": "<i4", "FloatStorage": "<f4"}


def save_vectors(vectors: Mapping[str, np.ndarray]) -> bytes:
    """Return a file that `torch.load` reads as a dictionary of tensors."""
    entries, buffer = b"", io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, (name, vector) in enumerate(vectors.items()):
            # Pickle can name only classes that it can import, so the calls are spelled out.
            kind = next(storage for storage, dtype in STORAGES.items() if vector.dtype == dtype)
            place = _pickled("storage") + _named("torch", kind) + _pickled(str(number), "cpu", len(vector))
            arguments = _tuple(place) + pickle.BINPERSID + _pickled(0, vector.shape, (1,), False, OrderedDict())
            entries += _pickled(name) + _named("torch._utils", "_rebuild_tensor_v2") + _tuple(arguments) + pickle.REDUCE
            entries += pickle.SETITEM
            archive.writestr(zipfile.ZipInfo(f"archive/data/{number}"), vector.tobytes())
        whole = pickle.PROTO + b"\x02" + pickle.EMPTY_DICT + entries + pickle.STOP
        for name, contents in {"data.pkl": whole, "byteorder": b"little", "version": b"3\n"}.items():
            archive.writestr(zipfile.ZipInfo(f"archive/{name}"), contents)
    return buffer.getvalue()


def _pickled(*values: object) -> bytes:
    return b"".join(pickletools.optimize(pickle.dumps(value, 2))[2:-1] for value in values)


def _named(module: str, name: str) -> bytes:
    return pickle.GLOBAL + f"{module}\n{name}\n".encode()


def _tuple(items: bytes) -> bytes:
    return pickle.MARK + items + pickle.TUPLE


def load_vectors(contents: bytes) -> dict[str, np.ndarray]:
    """Read what `save_vectors` or `torch.save` wrote. It runs no code, and raises ValueError for any other file."""
    try:
        return {name: vector[:] for name, vector in _Unpickler(zipfile.ZipFile(io.BytesIO(contents))).load().items()}
    except Exception as error:  # a damaged pickle can raise any
        raise ValueError("not a dictionary of vectors") from error


class _Unpickler(pickle.Unpickler):
    def __init__(self, archive: zipfile.ZipFile):
        self.archive, self.folder = archive, archive.namelist()[0].partition("/")[0]
        super().__init__(io.BytesIO(archive.read(f"{self.folder}/data.pkl")))

    def find_class(self, module: str, name: str) -> Any:
        if name == "_rebuild_tensor_v2":
            return lambda storage, offset, shape, *_: storage[offset : offset + shape[0]].reshape(shape).copy()
        return dict if name == "OrderedDict" else STORAGES[name]

    def persistent_load(self, place: Any) -> np.ndarray:
        return np.frombuffer(self.archive.read(f"{self.folder}/data/{place[2]}"), place[1])
