"""Libraries that can be missing or broken after pip has succeeded."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from prova.errors import InputError, first_line

REMEDIES = {
    "kenlm": f"build it with: {shlex.quote(sys.executable)} -m prova.lm.install",
    "lightgbm": "it needs OpenMP's runtime: run `brew install libomp` on macOS, or install libgomp1 on Debian",
}
# The modules that the small install, tools/small/pyproject.toml, leaves out.
FULL_INSTALL = (
    *("torch", "torchaudio", "transformers", "peft", "safetensors", "huggingface_hub", "onnx"),
    *("lhotse", "pyarrow", "matplotlib", "pypinyin", "docx", "usfmtc"),
)


@contextmanager
def explaining_small_install() -> Iterator[None]:
    """Turn the failure to import a library that the small install lacks into a message."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (name := str(error.name).partition(".")[0]) not in FULL_INSTALL:
            raise
        raise InputError(
            f"this needs prova's full install, with torch, and {name} is not installed here; the small install "
            "runs only models made by prova bundle, so use one of those, or install all of prova in a new environment"
        ) from None


def require_libraries(*names: str) -> None:
    """Load these libraries, by default all, or say how to get them. Long commands call it before their work."""
    for name in names or REMEDIES:
        try:
            import_module(name)
        except (ImportError, OSError) as error:
            raise InputError(f"cannot load {name} ({first_line(error)[:200]}); {REMEDIES[name]}") from None
