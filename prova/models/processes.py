"""Several processes that torchrun started, working as one. Alone, all of this does nothing."""

import atexit
import os
from collections.abc import Sequence
from datetime import timedelta
from functools import cache

import torch
import torch.distributed as dist
from torch import Tensor

from prova.jobs.shards import Shard
from prova.models import hardware

PATIENCE = timedelta(days=2)  # the others wait while the first tunes and saves


def place() -> Shard:
    """This process among those of its job. Only torchrun's variables count, not a scheduler's."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return Shard()
    return Shard(int(os.environ["RANK"]) + 1, int(os.environ["WORLD_SIZE"]))


def is_first() -> bool:
    """The first process alone writes results."""
    return place().index == 1


@cache
def _joined() -> bool:
    if place().count > 1:
        dist.init_process_group("nccl" if hardware.device().type == "cuda" else "gloo", timeout=PATIENCE)
        atexit.register(dist.destroy_process_group)
    return place().count > 1


def wait_for_all() -> None:
    if _joined():
        dist.barrier()


def finish() -> None:
    """End a command that succeeded by waiting for the other processes.

    torchrun gives the other nodes only five minutes after one has ended, and the first process may tune for longer.
    """
    if dist.is_available() and dist.is_initialized():
        dist.barrier()


def add_up(parameters: Sequence[Tensor], loss: float) -> float:
    """Sum the gradients and the loss over the processes. A gradient that none of them has stays absent."""
    if not _joined():
        return loss
    notes = torch.tensor([loss, *(p.grad is not None for p in parameters)], device=hardware.device())
    flat = torch.cat([*((torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in parameters), notes])
    dist.all_reduce(flat)
    *gradients, notes = flat.split([*(p.numel() for p in parameters), len(notes)])
    for parameter, gradient, present in zip(parameters, gradients, notes[1:].tolist(), strict=True):
        parameter.grad = gradient.view_as(parameter) if present else None
    return float(notes[0])
