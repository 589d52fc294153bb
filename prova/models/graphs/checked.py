"""Running a checkpoint through ONNX Runtime in place of torch, in int8 if that is safe on the user's own speech."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from prova.corpus.audio import SAMPLE_RATE
from prova.io.progress import say_once
from prova.models.backbones import Backbone
from prova.models.bundled import run_graph
from prova.models.graphs.encoders import encoder_outputs
from prova.models.graphs.graph import Graph, Value

CHECK_SAMPLES = 8 * SAMPLE_RATE
LEAST_COSINE = 0.98  # between a layer's frames in int8 and in fp32, on average


def checked_session(write: Callable[[Graph], Sequence[Value]], agrees: Callable[[Any], bool]) -> Any:
    """Load the graph that `write` makes: in int8 if that session `agrees` with torch, and otherwise in fp32."""
    graph = Graph(int8=True)
    if agrees(session := graph.session(write(graph))):
        return session
    say_once("int8 would change this model's output on this speech, so it runs in fp32")
    graph = Graph(int8=False)
    return graph.session(write(graph))


class GraphBackbone:
    """Stands in for a backbone in fp32, which it lets go once it has been checked against it on the first clip."""

    def __init__(self, backbone: Backbone):
        self.backbone: Backbone | None = backbone

    def run(self, clips: Sequence[np.ndarray], taps: Sequence[int], padded: bool) -> list[dict[int, Tensor]]:
        if backbone := self.backbone:
            samples = clips[0][:CHECK_SAMPLES]
            (expected,) = backbone.run([samples], taps, padded)

            def agrees(session: Any) -> bool:
                found = _tapped(session, samples, taps)
                return all(F.cosine_similarity(found[tap], expected[tap]).mean() >= LEAST_COSINE for tap in taps)

            parts = backbone.model, backbone.extractor, list(backbone.layers), padded
            self.session, self.backbone = checked_session(lambda graph: encoder_outputs(graph, *parts), agrees), None
        return [_tapped(self.session, samples, taps) for samples in clips]


def _tapped(session: Any, samples: np.ndarray, taps: Sequence[int]) -> dict[int, Tensor]:
    outputs = run_graph(session, samples)
    return {tap: torch.from_numpy(outputs[tap]) for tap in taps}
