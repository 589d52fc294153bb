"""Compiled libraries that can be missing or broken after pip has succeeded."""

import shlex
import sys
from importlib import import_module

from prova.errors import InputError, first_line

REMEDIES = {
    "kenlm": f"build it with: {shlex.quote(sys.executable)} -m prova.lm.install",
    "lightgbm": "it needs OpenMP's runtime: run `brew install libomp` on macOS, or install libgomp1 on Debian",
}


def require_libraries(*names: str) -> None:
    """Load these libraries, by default all, or say how to get them. Long commands call it before their work."""
    for name in names or REMEDIES:
        try:
            import_module(name)
        except (ImportError, OSError) as error:
            raise InputError(f"cannot load {name} ({first_line(error)[:200]}); {REMEDIES[name]}") from None
