"""Timing a moment of each kind of work on this machine, with random weights, so that nothing is downloaded for it."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F

from prova.corpus.audio import SAMPLE_RATE
from prova.models import hardware
from prova.models.acoustic import FRAME_SECONDS
from prova.models.backbones import family_of
from prova.models.checkpoint import Checkpoint, find_checkpoint
from prova.models.head import CtcHead
from prova.models.settings import HeadSettings
from prova.training.masking import mask_features
from prova.training.settings import TrainSettings

clock = time.perf_counter
TIMED_SECONDS = 0.25  # for each kind of work, after one call to warm up
LETTERS, LETTERS_A_SECOND = 32, 12


class EncoderSpeed(NamedTuple):
    """The seconds that a second of speech takes."""

    front: float
    layer: float


class _Untrained(Checkpoint):
    def load(self, loader: Any, target_lang: str | None = None, **options: Any) -> Any:
        if "dtype" not in options:  # the feature extractor, which has no weights
            return super().load(loader)
        dtype = options.pop("dtype")
        return loader(loader.config_class.from_dict(self.config | options)).to(dtype)


def python_speed() -> float:
    """Time a fixed piece of plain Python, which stands for all the work that is not a network's."""
    return _timed(lambda: sorted({str(number): number for number in range(20_000)}))


@torch.no_grad()
def encoder_speed(name: str, seconds: float, padded: bool) -> EncoderSpeed:
    """Time the front end and one layer, on a clip of that length."""
    checkpoint = find_checkpoint(name)
    backbone = family_of(checkpoint)(_Untrained(**vars(checkpoint)), 1, hardware.dtype())
    backbone.model.to(hardware.device())
    samples = np.random.default_rng(0).normal(0, 0.1, round(seconds * SAMPLE_RATE)).astype(np.float32)
    hidden = backbone.front(samples, padded)[None]
    front = _timed(lambda: backbone.front(samples, padded).cpu())
    return EncoderSpeed(
        front / seconds, _timed(lambda: backbone.apply(backbone.layers[0], hidden, None).cpu()) / seconds
    )


def head_speed(width: int, head: HeadSettings, settings: TrainSettings, seconds: float) -> float:
    """Time a head's training step, for each second of speech in a batch of clips of that length."""
    count, frames = (
        min(settings.batch_size, int(settings.batch_seconds // seconds) + 1),
        int(seconds / FRAME_SECONDS) + 1,
    )
    network = CtcHead(width, LETTERS, head).to(hardware.device())
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    features = torch.randn(count, frames, width).to(hardware.device(), hardware.dtype())
    labels = torch.randint(1, LETTERS, (count, int(LETTERS_A_SECOND * seconds) + 1))
    lengths = torch.full([count], frames), torch.full([count], labels.shape[1])

    def step() -> None:
        with hardware.autocast():
            scores = network(mask_features(features, settings), torch.ones_like(features[..., 0], dtype=torch.bool))
        F.ctc_loss(scores.transpose(0, 1).cpu(), labels, *lengths).backward()
        optimiser.step()

    return _timed(step) / (count * seconds)


def _timed(work: Callable[[], object]) -> float:
    work()
    start, calls = clock(), 0
    while (elapsed := clock() - start) < TIMED_SECONDS or calls < 2:
        work()
        calls += 1
    return elapsed / calls
