"""A whole CTC model as an ONNX graph, from samples to log-probabilities, and how far that agrees with the model."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import torch

from prova.models.graphs.encoders import encoder_outputs
from prova.models.graphs.graph import Graph, Value
from prova.models.head import CtcHead
from prova.models.network import Network

MOST_DISAGREEMENT = 0.06  # that int8 may cause


def network_scores(graph: Graph, network: Network) -> Value:
    """Add a trained network, whose LoRA has been merged and which has no conditioners."""
    assert network.head
    backbone = network.family(network.checkpoint, network.cut, torch.float32, network.frozen.adapter)
    layers, ones = [*backbone.layers, *network.upper], np.ones(network.head.project.in_features)
    outputs = encoder_outputs(graph, backbone.model, backbone.extractor, layers, network.frozen.padded)
    summed = reduce(add, (outputs[layer].op("LayerNormalization", ones) for layer in network.layers))
    return _head(summed.op("LayerNormalization", ones), network.head)


def _head(features: Value, head: CtcHead) -> Value:
    hidden = features.linear(head.project, exact=True).gelu()
    block: Any
    for block in head.blocks:
        inner = hidden.conv(block.mix).norm(block.norm).linear(block.up, exact=True).gelu()
        hidden = hidden + inner.linear(block.down, exact=True)
    return hidden.norm(head.norm).linear(head.output, exact=True).op("LogSoftmax")


def stock_scores(graph: Graph, model: Any, extractor: Any, folding: np.ndarray) -> Value:
    """Add a `Wav2Vec2ForCTC`. `folding` is [its tokens, units], and marks the unit that each token counts for."""
    encoder = model.base_model.encoder
    hidden = encoder_outputs(graph, model.base_model, extractor, encoder.layers, padded=False)[-1]
    hidden = hidden.norm(encoder.layer_norm) if model.config.do_stable_layer_norm else hidden
    return (hidden.linear(model.lm_head, exact=True).op("Softmax") @ folding).op("Max", 1e-30).op("Log")


def disagreement(expected: Sequence[np.ndarray], found: Sequence[np.ndarray]) -> float:
    """Measure the probability that moves between two models' [frames, units] scores of some clips.

    It is a share of what the first gives to units other than the blank, so that pauses do not dilute it.
    """
    if not expected:
        return 0.0
    first, second = np.exp(np.concatenate(expected)), np.exp(np.concatenate(found))
    return float(np.abs(first - second).sum() / 2 / max(1.0, first[:, 1:].sum()))
