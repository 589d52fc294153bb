"""Speech recognisers for languages with little transcribed speech."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from prova.methods import PLUGINS
from prova.plugins import REGISTERED

if TYPE_CHECKING:
    from prova.api import load, score
    from prova.errors import InputError

# By default torch's threads spin for milliseconds while they wait for each other. When another program
# holds one of the cores, that makes training tens of times slower. It must be set before torch loads.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")  # an operation that Apple's GPU lacks runs on the CPU
# ONNX Runtime reports to its makers over the network, unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

REGISTERED.update(PLUGINS)

__version__ = "0.1.0"
__all__ = ["InputError", "load", "score"]


def __getattr__(name: str) -> Any:
    """The Python interface is imported when first used, so that the command starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'prova' has no attribute '{name}'")
    return getattr(importlib.import_module("prova.api"), name)
