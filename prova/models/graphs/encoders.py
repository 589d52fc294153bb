"""Each family's feature extractor, front end and layers, as parts of an ONNX graph, from transformers' modules."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from prova.models.graphs.graph import Graph, Value, flat_weight

WINDOW, HOP = 400, 160  # samples, in the filter banks of both w2v-BERT and Whisper
LONG_CONVOLUTIONS = (1, 2, 3)  # of wav2vec2's front end. The others cost little, and lose most in int8.
ACTIVATIONS = ("hidden_act", "feat_extract_activation", "activation_function")  # the keys of a config that name one


def has_graph(config: Mapping[str, Any]) -> bool:
    """Whether a checkpoint's encoder is built as the functions below build it."""
    usual = "swish" if config.get("model_type") == "wav2vec2-bert" else "gelu"
    plain = all(config.get(key, usual) == usual for key in ACTIVATIONS)
    return config.get("model_type") in ENCODERS and plain


def encoder_outputs(graph: Graph, model: Any, extractor: Any, layers: Sequence[Any], padded: bool) -> list[Value]:
    """Add a model's front end and these layers. Returns the first layer's input, and then each layer's output."""
    return list(ENCODERS[model.config.model_type](graph.samples, model, extractor, layers, padded))


def w2v_bert(samples: Value, model: Any, extractor: Any, layers: Sequence[Any], padded: bool) -> Iterator[Value]:
    # Removing the mean and pre-emphasis are linear, so they join the window and the Fourier transform in one matrix.
    centred = 2**15 * (np.eye(WINDOW) - 1 / WINDOW)
    emphasised = centred - 0.97 * np.column_stack([centred[:, 0], centred[:, :-1]])
    mel = _filter_bank(samples, np.fft.rfft(emphasised * extractor.window, 512), extractor.mel_filters)
    mel = mel.op("Max", float(np.finfo(np.float32).eps)).op("Log")
    mel, count = mel - mel.mean(), mel.frames().op("CastLike", mel)
    mel = mel / ((mel * mel).mean() * count / (count - 1.0) + 1e-7).op("Sqrt")
    hidden = mel.padded(0, 1, float(extractor.padding_value)).windows(extractor.stride, extractor.stride)
    yield (hidden := _projected(hidden, model.feature_projection))
    places = samples.graph.op("Range", 0, hidden.frames(), 1)
    config, distances = model.config, places - places.op("Unsqueeze", [1])
    left, right = config.left_max_position_embeddings, config.right_max_position_embeddings
    choices = (distances.op("Clip", -left, right) + left).op("Cast", to=6)  # int32
    choices = choices.op("Expand", [1, config.num_attention_heads, 1, 1])
    for layer in layers:
        hidden = hidden + _feed_forward(hidden.norm(layer.ffn1_layer_norm), layer.ffn1, Value.swish) * 0.5
        hidden = hidden + _relative_attention(hidden.norm(layer.self_attn_layer_norm), layer.self_attn, choices)
        hidden = hidden + _convolution_block(hidden, layer.conv_module)
        hidden = hidden + _feed_forward(hidden.norm(layer.ffn2_layer_norm), layer.ffn2, Value.swish) * 0.5
        yield (hidden := hidden.norm(layer.final_layer_norm))


def _relative_attention(hidden: Value, module: Any, choices: Value) -> Value:
    """Attend with a bias for distance. `choices` says which embedding each pair of frames has."""
    query, key, value = map(hidden.linear, (module.linear_q, module.linear_k, module.linear_v))
    heads = query.op("Reshape", [0, 0, module.num_heads, -1]).op("Transpose", perm=[0, 2, 1, 3])
    bias = (heads @ (module.distance_embedding.weight.float().T * module.scaling)).op("GatherElements", choices, axis=3)
    attended = query.op("MultiHeadAttention", key, value, None, None, bias, num_heads=module.num_heads)
    return attended.linear(module.linear_out)


def _convolution_block(hidden: Value, module: Any) -> Value:
    width, _, size = module.depthwise_conv.weight.shape
    both = hidden.norm(module.layer_norm).linear(module.pointwise_conv1)
    gated = both.op("Slice", [0], [width], [2]) * both.op("Slice", [width], [2 * width], [2]).op("Sigmoid")
    mixed = gated.conv(module.depthwise_conv, (size - 1, 0))
    return mixed.norm(module.depthwise_layer_norm).swish().linear(module.pointwise_conv2)


def wav2vec2(samples: Value, model: Any, extractor: Any, layers: Sequence[Any], padded: bool) -> Iterator[Value]:
    hidden, config, encoder = samples, model.config, model.encoder
    if extractor.do_normalize:
        hidden = hidden - hidden.mean()
        hidden = hidden / ((hidden * hidden).mean() + 1e-7).op("Sqrt")
    for number, layer in enumerate(model.feature_extractor.conv_layers):
        windows = hidden.windows(*layer.conv.kernel_size, *layer.conv.stride)
        if config.feat_extract_norm == "layer":
            hidden = windows.linear(layer.conv, exact=number not in LONG_CONVOLUTIONS).norm(layer.layer_norm).gelu()
        elif number:
            hidden = windows.linear(layer.conv, exact=number not in LONG_CONVOLUTIONS).gelu()
        else:
            hidden = _normalised_over_time(windows, layer).gelu()
    hidden, size = _projected(hidden, model.feature_projection), config.num_conv_pos_embeddings
    hidden = hidden + hidden.conv(encoder.pos_conv_embed.conv, (size // 2, (size - 1) // 2)).gelu()
    yield (hidden := hidden if config.do_stable_layer_norm else hidden.norm(encoder.layer_norm))
    for layer in layers:
        if config.do_stable_layer_norm:
            hidden = hidden + _attention(hidden.norm(layer.layer_norm), layer.attention)
            hidden = hidden + _feed_forward(hidden.norm(layer.final_layer_norm), layer.feed_forward, Value.gelu)
            if adapter := layer.adapter_layer:
                inner = hidden.norm(adapter.norm).linear(adapter.linear_1, exact=True).op("Relu")
                hidden = hidden + inner.linear(adapter.linear_2, exact=True)
        else:
            hidden = (hidden + _attention(hidden, layer.attention)).norm(layer.layer_norm)
            hidden = (hidden + _feed_forward(hidden, layer.feed_forward, Value.gelu)).norm(layer.final_layer_norm)
        yield hidden


def _normalised_over_time(windows: Value, layer: Any) -> Value:
    """Convolve and normalise each channel. The statistics follow from the windows', which are fifty times fewer."""
    weight, norm = windows.graph.constant(flat_weight(layer.conv).T), layer.layer_norm
    centred = windows - windows.mean()
    covariance = centred.op("Transpose", perm=[0, 2, 1]) @ centred / centred.frames().op("CastLike", centred)
    variance = (covariance @ weight * weight).op("ReduceSum", [1])
    return centred @ (weight * norm.weight / (variance + norm.eps).op("Sqrt")) + norm.bias


def whisper(samples: Value, model: Any, extractor: Any, layers: Sequence[Any], padded: bool) -> Iterator[Value]:
    longest, encoder = extractor.n_samples, model.encoder
    samples = (samples.padded(0, longest) if padded else samples).op("Slice", [0], [longest], [1])
    transform = np.fft.rfft(np.diag(np.hanning(WINDOW + 1)[:-1]))
    mel = _filter_bank(samples.padded(WINDOW // 2, WINDOW // 2, mode="reflect"), transform, extractor.mel_filters)
    mel = mel.op("Slice", [0], [-1], [1]).op("Max", 1e-10).op("Log") / np.log(10)
    mel = (mel.op("Max", mel.op("ReduceMax") - 8.0) + 4.0) / 4.0
    hidden = mel.conv(encoder.conv1).gelu().conv(encoder.conv2).gelu()
    positions = samples.graph.op("Slice", encoder.embed_positions.weight, [0], hidden.op("Shape", start=1, end=2))
    yield (hidden := hidden + positions)
    for layer in layers:
        hidden = hidden + _attention(hidden.norm(layer.self_attn_layer_norm), layer.self_attn)
        yield (hidden := hidden + hidden.norm(layer.final_layer_norm).linear(layer.fc1).gelu().linear(layer.fc2))


ENCODERS = {"wav2vec2-bert": w2v_bert, "wav2vec2": wav2vec2, "whisper": whisper}


def _filter_bank(samples: Value, transform: np.ndarray, filters: np.ndarray) -> Value:
    """Compute each frame's power in each filter, from a complex [WINDOW, frequencies] transform."""
    parts = samples.windows(WINDOW, HOP) @ np.hstack([transform.real, transform.imag])
    return (parts * parts) @ np.vstack([filters, filters])


def _projected(features: Value, module: Any) -> Value:
    return features.norm(module.layer_norm).linear(module.projection, exact=True)


def _attention(hidden: Value, module: Any) -> Value:
    query, key, value = map(hidden.linear, (module.q_proj, module.k_proj, module.v_proj))
    return query.op("MultiHeadAttention", key, value, num_heads=module.num_heads).linear(module.out_proj)


def _feed_forward(hidden: Value, module: Any, activation: Callable[[Value], Value]) -> Value:
    return activation(hidden.linear(module.intermediate_dense)).linear(module.output_dense)
