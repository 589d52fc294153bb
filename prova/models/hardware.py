"""The device and precision that suit this machine."""

import os
from functools import cache

import torch

from prova.errors import InputError
from prova.io.progress import say_once
from prova.jobs.launch import visible_gpus

PRECISIONS = {"bf16": torch.bfloat16, "fp32": torch.float32}


@cache
def device() -> torch.device:
    """Choose an NVIDIA GPU, or else Apple's, or else the CPU, unless `PROVA_DEVICE` names one."""
    processes = int(os.environ.get("LOCAL_WORLD_SIZE", 1))  # of this job on this machine, under torchrun
    # Earlier systems cannot convolve long audio on Apple's GPU, and processes cannot add up its tensors.
    apple = torch.backends.mps.is_available() and torch.backends.mps.is_macos_or_newer(15, 1) and processes == 1
    usable = [name for name, found in (("cuda", torch.cuda.is_available()), ("mps", apple), ("cpu", True)) if found]
    if (name := os.environ.get("PROVA_DEVICE") or usable[0]) not in usable:
        raise InputError(f"PROVA_DEVICE is '{name}', which torch cannot use here; set it to {' or '.join(usable)}")
    if name == "cuda":
        if processes > (count := torch.cuda.device_count()):
            raise InputError(f"{processes} processes cannot share {count} GPUs; give --processes and --gpu one number")
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device(name)


def announce() -> None:
    """Say, once, what the networks run on, and warn if that leaves a GPU idle."""
    warn_of_idle_gpu()
    say_once(f"running on {description()}")


def warn_of_idle_gpu() -> None:
    if device().type == "cpu" and visible_gpus() and not os.environ.get("PROVA_DEVICE"):
        built = torch.version.cuda
        remedy = f"update its driver to one for CUDA {built}" if built else "install a build of torch with CUDA"
        say_once(f"warning: this machine has a GPU, but torch {torch.__version__} cannot use it; {remedy}")


def description() -> str:
    """Name the device and the precision."""
    if device().type == "cuda":
        card = torch.cuda.get_device_properties(torch.cuda.current_device())
        name = f"{card.name} ({card.total_memory / 2**30:.0f} GB)"
    else:
        name = "Apple's GPU" if device().type == "mps" else "the CPU"
    return f"{name}, in {precision()}"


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
        native = device().type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bf16" if native else "fp32"


def int8() -> bool:
    """Whether stock models run in int8. A CPU with bf16 instructions has those for int8 too."""
    return device().type == "cpu" and precision() == "bf16" and not precision_asked()


def graphs() -> bool:
    """Whether frozen layers and stock CTC models run in ONNX Runtime, which beats torch on a CPU without bf16."""
    return device().type == "cpu" and precision() == "fp32" and not precision_asked()


def dtype() -> torch.dtype:
    return PRECISIONS[precision()]


def autocast() -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=precision() == "bf16")
