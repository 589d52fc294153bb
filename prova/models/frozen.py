"""The frozen lower layers of a backbone, run once per clip and then served from the cache."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import torchaudio
from torch import Tensor

from prova.corpus.audio import SAMPLE_RATE, Clip, is_silent
from prova.io.progress import track
from prova.jobs.shards import Shard, by_seconds
from prova.models import hardware
from prova.models.backbones import FRAME_SECONDS, WINDOW_SECONDS, Backbone, family_of
from prova.models.cache import FeatureStore
from prova.models.checkpoint import Checkpoint

FILE_SECONDS = 120.0  # speech per cache file: the most that a killed pass repeats
GPU_BATCH_SECONDS = 240.0

Features = dict[int, Tensor]  # layer count -> [frames, width]
PerturbedClip = tuple[Clip, float]  # a clip and the speed it is played at


class FrozenEncoder:
    """Gives a clip's features after each layer count in `taps`. A silent clip has no frames.

    The backbone is loaded only when something is missing from the cache.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        taps: Iterable[int],
        padded: bool = False,
        adapter: str | None = None,
        cached: bool = True,
    ):
        self.checkpoint, self.taps, self.padded, self.adapter = checkpoint, sorted(taps), padded, adapter
        parts = [Path(checkpoint.name).name, checkpoint.revision[:12], adapter, padded and "padded"]
        self.name = re.sub(r"[^\w.-]", "_", "-".join(part for part in (*parts, hardware.precision()) if part))
        self.stores = {tap: FeatureStore(f"{self.name}-layer{tap}") for tap in self.taps} if cached else {}

    @cached_property
    def backbone(self) -> Backbone:
        # Loading draws random numbers, and training must not depend on whether the cache was warm.
        with torch.random.fork_rng():
            backbone = family_of(self.checkpoint)(self.checkpoint, self.taps[-1], hardware.dtype(), self.adapter)
        backbone.model.to(hardware.device())
        return backbone

    def refresh(self) -> None:
        for store in self.stores.values():
            store.refresh()

    def fill(self, items: Iterable[PerturbedClip], shard: Shard | None = None) -> None:
        """Compute and store whatever the cache lacks, or a shard's share of that."""
        windows = dict.fromkeys(window for item in items for window in _windows(item))
        ordered = sorted(windows, key=lambda item: -item[0].duration)
        mine = [item for number, item in enumerate(ordered) if not shard or shard.owns(number)]
        missing = [item for item in mine if any(_key(item) not in store for store in self.stores.values())]
        groups = list(by_seconds(missing, FILE_SECONDS, lambda item: item[0].duration))
        for group in track(groups, len(groups), f"caching {Path(self.checkpoint.name).name} features"):
            self.get(group)

    def get(self, items: Sequence[PerturbedClip]) -> list[Features]:
        """Return the clips' features. One longer than the encoders' window is encoded in pieces, which are joined."""
        windows = [_windows(item) for item in items]
        flat = [window for pieces in windows for window in pieces]
        found = iter(self._lookup(flat) if self.stores else self._compute(flat))
        grouped = [list(islice(found, len(pieces))) for pieces in windows]
        return [
            parts[0] if len(parts) == 1 else {tap: torch.cat([part[tap] for part in parts]) for tap in self.taps}
            for parts in grouped
        ]

    def frames(self, item: PerturbedClip) -> int:
        """How many frames `get` gives; without the cache, a lower bound that costs no pass through the layers."""
        if self.stores:
            store, tap = self.stores[self.taps[0]], self.taps[0]
            return sum(store.length(_key(window)) or len(self.get([window])[0][tap]) for window in _windows(item))
        audible = [clip.duration / speed for clip, speed in _windows(item) if not is_silent(clip.load())]
        return sum(max(1, int(seconds / FRAME_SECONDS) - 2) for seconds in audible)

    def identity(self, item: PerturbedClip) -> tuple[str, ...]:
        """A key that is equal for equal features, whichever encoder gave them."""
        return (self.name, _key(item))

    def _lookup(self, items: Sequence[PerturbedClip]) -> list[Features]:
        keys = [_key(item) for item in items]
        found = [
            {tap: tensor for tap, store in self.stores.items() if (tensor := store.get(key)) is not None}
            for key in keys
        ]
        missing = [index for index, features in enumerate(found) if len(features) < len(self.taps)]
        computed = dict(zip(missing, self._compute([items[index] for index in missing]), strict=True))
        for tap, store in self.stores.items():
            if new := {keys[index]: fresh[tap] for index, fresh in computed.items() if tap not in found[index]}:
                store.put(new)
        return [computed.get(index, features) for index, features in enumerate(found)]

    def _compute(self, items: Sequence[PerturbedClip]) -> list[Features]:
        stored = torch.bfloat16 if hardware.precision() == "bf16" else torch.float16
        limit, width = torch.finfo(stored).max, self.checkpoint.config[family_of(self.checkpoint).width_key]
        results = [{tap: torch.zeros(0, width, dtype=stored) for tap in self.taps} for _ in items]
        loaded = [(index, clip.load(), speed) for index, (clip, speed) in enumerate(items)]
        audible = [(index, _at_speed(samples, speed)) for index, samples, speed in loaded if not is_silent(samples)]
        # A CPU gains little from batches, and alone a clip's features cannot depend on its neighbours.
        seconds = 0.0 if hardware.device().type == "cpu" else GPU_BATCH_SECONDS
        for batch in by_seconds(audible, seconds, lambda x: WINDOW_SECONDS if self.padded else len(x[1]) / SAMPLE_RATE):
            with torch.no_grad():
                outputs = self.backbone.run([samples for _, samples in batch], self.taps, self.padded)
            for (index, _), output in zip(batch, outputs, strict=True):
                results[index] = {tap: row.clamp(-limit, limit).to("cpu", stored) for tap, row in output.items()}
        return results


def _windows(item: PerturbedClip) -> list[PerturbedClip]:
    clip, speed = item
    return [(piece, speed) for piece in clip.pieces(WINDOW_SECONDS * min(1.0, speed))]


def _key(item: PerturbedClip) -> str:
    return f"{item[0].fingerprint()}-x{item[1]:g}"


def _at_speed(samples: np.ndarray, speed: float) -> np.ndarray:
    if speed == 1.0:
        return samples
    changed: Tensor = torchaudio.functional.resample(torch.from_numpy(samples), round(speed * 100), 100)
    return changed.numpy()
