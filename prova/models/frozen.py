"""The frozen lower layers of a backbone, run once per clip and then served from the cache."""

import os
import re
from collections import ChainMap, deque
from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
import torchaudio
from torch import Tensor

from prova.corpus.audio import Clip, is_silent
from prova.corpus.prefetch import Loading, start_loading
from prova.io.progress import track
from prova.jobs.shards import Shard, by_seconds
from prova.models import cache, hardware
from prova.models.acoustic import FRAME_SECONDS, WINDOW_SECONDS
from prova.models.backbones import Backbone, family_of
from prova.models.batch_limit import BatchLimit
from prova.models.checkpoint import Checkpoint
from prova.models.graphs.checked import GraphBackbone
from prova.models.graphs.encoders import has_graph

GROUP_SECONDS = 120.0  # speech that is stored at once: the most that a killed pass repeats
GPU_BATCH_SECONDS = 240.0
HEADER_BYTES = 256  # of a cache file, at most

Features = dict[int, Tensor]  # layer count -> [frames, width]
PerturbedClip = tuple[Clip, float]  # a clip and the speed it is played at


def layer_sum(outputs: Features, layers: Sequence[int]) -> Tensor:
    """Add up the layers' normalised outputs. Side by side, they would give a head more to memorise with."""
    width = outputs[layers[0]].shape[-1:]
    return F.layer_norm(reduce(torch.add, (F.layer_norm(outputs[layer], width) for layer in layers)), width)


class Output(NamedTuple):
    """What one entry of the cache holds: a layer's output as it is, or the sum of several that a head reads."""

    layers: tuple[int, ...]
    summed: bool = False

    @property
    def name(self) -> str:
        return ("sum" if self.summed else "layer") + "+".join(map(str, self.layers))

    def of(self, features: Features) -> Tensor:
        if not self.summed:
            return features[self.layers[0]]
        placed = {layer: features[layer].to(hardware.device(), hardware.dtype()) for layer in self.layers}
        return layer_sum(placed, self.layers).to("cpu", _stored_dtype())


class FrozenEncoder:
    """Gives a clip's features after each layer count in `taps`, or if `summed` their sum, under the highest count.

    A silent clip has no frames. The backbone is loaded only when something is missing from the cache.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        taps: Iterable[int],
        padded: bool = False,
        adapter: str | None = None,
        cached: bool = True,
        summed: bool = False,
    ):
        taps = tuple(taps)
        self.checkpoint, self.taps, self.padded, self.adapter = checkpoint, sorted(set(taps)), padded, adapter
        parts = [Path(checkpoint.name).name, checkpoint.revision[:12], adapter, padded and "padded"]
        self._in_graph = hardware.graphs() and has_graph(checkpoint.config)
        parts.append("int8" if self._in_graph else hardware.precision())
        self.name = re.sub(r"[^\w.-]", "_", "-".join(part for part in parts if part))
        self.cached, self.width = cached, checkpoint.config[family_of(checkpoint).width_key]
        self._layers = {tap: Output((tap,)) for tap in self.taps}
        self.outputs = {self.taps[-1]: Output(taps, summed=True)} if summed else self._layers
        self.also = self._also_wanted() if cached else []  # other models' outputs, to store on the way
        self._stores: dict[Output, cache.FeatureStore] = {}
        self._loading: deque[Loading] = deque(maxlen=2)
        # A CPU gains little from batches, and alone a clip's features cannot depend on its neighbours.
        self._limit = BatchLimit(0.0 if hardware.device().type == "cpu" else GPU_BATCH_SECONDS)

    @cached_property
    def backbone(self) -> Backbone | GraphBackbone:
        hardware.announce()
        # Loading draws random numbers, and training must not depend on whether the cache was warm.
        with torch.random.fork_rng(devices=[]):
            backbone = family_of(self.checkpoint)(self.checkpoint, self.taps[-1], hardware.dtype(), self.adapter)
        backbone.model.to(hardware.device())
        return GraphBackbone(backbone) if self._in_graph else backbone

    @property
    def label(self) -> str:
        """The word that asks for this encoder's sum in `PROVA_CACHE_ALSO`."""
        return f"{self._label_start}{self.outputs[self.taps[-1]].name}"

    @property
    def _label_start(self) -> str:
        return re.sub(r"\s", "_", Path(self.checkpoint.name).name) + ":"

    def _also_wanted(self) -> list[Output]:
        pattern = rf"(?<!\S){re.escape(self._label_start)}sum(\d+(?:\+\d+)*)(?!\S)"
        sums = (tuple(map(int, one.split("+"))) for one in re.findall(pattern, os.environ.get("PROVA_CACHE_ALSO", "")))
        return [Output(layers, summed=True) for layers in sums if max(layers) <= self.taps[-1]]

    def fill(self, items: Iterable[PerturbedClip], shard: Shard | None = None, reread: bool = False) -> None:
        """Store what the cache lacks, or a shard's share of that, as far as it fits. A training set is `reread`."""
        if not self.cached:
            return
        windows = dict.fromkeys(window for item in items for window in _windows(item))
        ordered = sorted(windows, key=lambda item: -item[0].duration)
        mine = [item for number, item in enumerate(ordered) if not shard or shard.owns(number)]
        missing = [item for item in mine if self._stored_frames(item) is None]
        frame_bytes, count = self.width * _stored_dtype().itemsize, len(self._written)
        sizes = [count * (HEADER_BYTES + int(self._seconds(x) / FRAME_SECONDS + 1) * frame_bytes) for x in missing]
        groups = list(by_seconds(missing[: cache.room_for(sizes, reread)], GROUP_SECONDS, lambda x: x[0].duration))
        label = f"caching {Path(self.checkpoint.name).name} features"
        for group, following in track(pairwise([*groups, []]), len(groups), label):
            self.prefetch(following)
            if not self._store(group, self._compute(group), reread):
                break
        self._loading.clear()

    def prefetch(self, items: Iterable[PerturbedClip]) -> None:
        """Start to decode the audio of the batch after the next."""
        self._loading.append(start_loading(clip for item in items for clip, _ in _windows(item)))

    def get(self, items: Sequence[PerturbedClip]) -> list[Features]:
        """Return the clips' features. One longer than the encoders' window is encoded in pieces, which are joined."""
        windows = [_windows(item) for item in items]
        found = iter(self._lookup([window for pieces in windows for window in pieces]))
        grouped = [list(islice(found, len(pieces))) for pieces in windows]
        return [
            parts[0] if len(parts) == 1 else {tap: torch.cat([part[tap] for part in parts]) for tap in self.outputs}
            for parts in grouped
        ]

    def frames(self, item: PerturbedClip, exact: bool = True) -> int:
        """Count the frames that `get` gives. Unless `exact`, a lower bound spares an uncached clip the layers."""

        def uncached(window: PerturbedClip) -> int:
            if exact:
                return len(self.get([window])[0][self.taps[-1]])
            return 0 if is_silent(window[0].load()) else max(1, int(window[0].duration / window[1] / FRAME_SECONDS) - 2)

        return sum(uncached(one) if (count := self._stored_frames(one)) is None else count for one in _windows(item))

    def is_cached(self, item: PerturbedClip) -> bool:
        return all(self._stored_frames(window) is not None for window in _windows(item))

    def identity(self, item: PerturbedClip) -> tuple[object, ...]:
        """A key that is equal for equal features, whichever encoder gave them."""
        return (self.name, *self.outputs.values(), _key(item))

    @property
    def _written(self) -> list[Output]:
        return list(dict.fromkeys([*self.outputs.values(), *self.also]))

    def _seconds(self, item: PerturbedClip) -> float:
        return WINDOW_SECONDS if self.padded else item[0].duration / item[1]

    def _store_of(self, output: Output) -> cache.FeatureStore:
        if output not in self._stores:
            self._stores[output] = cache.FeatureStore(f"{self.name}-{output.name}")
        return self._stores[output]

    def _stored_frames(self, item: PerturbedClip) -> int | None:
        """The clip's frames, if the cache has its features or the layers to sum."""
        for outputs in (self.outputs, self._layers) if self.cached else ():
            if None not in (lengths := [self._store_of(output).length(_key(item)) for output in outputs.values()]):
                return lengths[0]
        return None

    def _read(self, item: PerturbedClip, outputs: dict[int, Output]) -> Features:
        """The clip's features from the cache, or nothing unless they are all there."""
        features = {}
        for tap, output in outputs.items() if self.cached else ():
            if (tensor := self._store_of(output).get(_key(item))) is None:
                return {}
            features[tap] = tensor
        return features

    def _lookup(self, items: Sequence[PerturbedClip]) -> list[Features]:
        found = {item: self._read(item, self.outputs) for item in items}
        layers = {item: self._read(item, self._layers) for item, features in found.items() if not features}
        missing = [item for item, features in layers.items() if not features]
        layers |= dict(zip(missing, self._compute(missing), strict=True))
        if self.cached:
            self._store(list(layers), list(layers.values()))
        found |= {item: {tap: one.of(own) for tap, one in self.outputs.items()} for item, own in layers.items()}
        return [found[item] for item in items]

    def _store(self, items: Sequence[PerturbedClip], layers: Sequence[Features], reread: bool = False) -> bool:
        """Store what the cache lacks and these layers give. Returns whether it all fitted."""
        entries = [
            (store, key, output.of(own))
            for key, own in zip(map(_key, items), layers, strict=True)
            for output in self._written
            if own.keys() >= set(output.layers) and (store := self._store_of(output)).length(key) is None
        ]
        return cache.put(entries, reread)

    def _compute(self, items: Sequence[PerturbedClip]) -> list[Features]:
        """Run the layers, and return the output of each one that is read."""
        stored, taps = _stored_dtype(), sorted({layer for output in self._written for layer in output.layers})
        largest, loading = torch.finfo(stored).max, ChainMap(*self._loading)
        loading = loading.new_child(start_loading(clip for clip, _ in items if clip not in loading))

        def encode() -> list[Features]:
            results = [{tap: torch.zeros(0, self.width, dtype=stored) for tap in taps} for _ in items]
            for batch in self._limit.parts(list(enumerate(items)), lambda pair: self._seconds(pair[1])):
                waves = ((index, loading[clip].result(), speed) for index, (clip, speed) in batch)
                audible = {index: _at_speed(wave, speed) for index, wave, speed in waves if not is_silent(wave)}
                with torch.no_grad():
                    outputs = self.backbone.run(list(audible.values()), taps, self.padded) if audible else []
                for index, output in zip(audible, outputs, strict=True):
                    results[index] = {
                        tap: row.clamp(-largest, largest).to("cpu", stored) for tap, row in output.items()
                    }
            return results

        return self._limit.retrying(encode)


def _stored_dtype() -> torch.dtype:
    return torch.bfloat16 if hardware.precision() == "bf16" else torch.float16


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
