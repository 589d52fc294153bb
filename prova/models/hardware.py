"""The device and precision that suit this machine."""

import os
from functools import cache

import torch

from prova.errors import InputError

PRECISIONS = {"bf16": torch.bfloat16, "fp32": torch.float32}


@cache
def device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())  # under torchrun
    return torch.device("cuda")


def precision_asked() -> str | None:
    return os.environ.get("PROVA_PRECISION") or None


def precision() -> str:
    """Choose bf16 only where it is done in hardware: emulated, it is hundreds of times slower than fp32."""
    if chosen := precision_asked():
        if chosen not in PRECISIONS:
            raise InputError(f"PROVA_PRECISION is '{chosen}'; set it to bf16 or fp32, or unset it")
        return chosen
    if device().type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return "bf16" if native else "fp32"


def int8() -> bool:
    """Whether stock models run in int8. A CPU with bf16 instructions has those for int8 too."""
    return device().type == "cpu" and precision() == "bf16" and not precision_asked()


def dtype() -> torch.dtype:
    return PRECISIONS[precision()]


def autocast() -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=precision() == "bf16")
