"""A layer of w2v-BERT, computed with less memory traffic than in transformers, from the same modules."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

SCORES_AT_ONCE = 1 << 20  # on a CPU, heads go in groups whose scores stay in the processor's cache


def conformer_layer(layer: Any, hidden: Tensor, valid: Tensor | None, mask: Tensor | None) -> Tensor:
    """Run a `Wav2Vec2BertEncoderLayer` with no dropout. `valid` and the additive `mask` both mark the padding."""
    hidden = hidden + 0.5 * layer.ffn1(layer.ffn1_layer_norm(hidden))
    hidden = hidden + _attention(layer.self_attn, layer.self_attn_layer_norm(hidden), mask)
    hidden = hidden + _convolution(layer.conv_module, hidden, valid)
    return layer.final_layer_norm(hidden + 0.5 * layer.ffn2(layer.ffn2_layer_norm(hidden)))


def _attention(module: Any, hidden: Tensor, mask: Tensor | None) -> Tensor:
    """Attend with one embedding for each distance, where transformers makes one for each pair of frames."""
    batch, frames, _ = hidden.shape
    maps = (module.linear_q, module.linear_k, module.linear_v)
    heads = [linear(hidden).view(batch, frames, module.num_heads, -1).transpose(1, 2) for linear in maps]
    left, right = module.left_max_position_embeddings, module.right_max_position_embeddings
    distances = torch.arange(1 - frames, frames + 1, device=hidden.device).clamp(-left, right)
    table = module.distance_embedding(distances + left).to(heads[0].dtype).T * module.scaling
    whole = hidden.device.type != "cpu" or torch.compiler.is_compiling()
    group = module.num_heads if whole else max(1, SCORES_AT_ONCE // (batch * frames * frames))
    outputs = []
    for query, key, value in zip(*(one.split(group, dim=1) for one in heads), strict=True):
        # Reading rows of 2T as rows of 2T - 1 moves each by one frame more than the row before.
        bias = (query @ table).flatten(2)[..., frames - 1 : -1].unflatten(2, (frames, -1))[..., :frames]
        outputs.append(F.scaled_dot_product_attention(query, key, value, bias if mask is None else bias + mask))
    return module.linear_out(torch.cat([output.transpose(1, 2) for output in outputs], dim=2).flatten(2))


def _convolution(module: Any, hidden: Tensor, valid: Tensor | None) -> Tensor:
    """Run the causal convolution block with the channels last throughout."""
    hidden = module.layer_norm(hidden)
    hidden = hidden if valid is None else hidden * valid[..., None]
    kernel = module.depthwise_conv.weight
    hidden = F.pad(F.glu(F.linear(hidden, module.pointwise_conv1.weight[..., 0])), (0, 0, kernel.shape[-1] - 1, 0))
    hidden = F.conv2d(hidden.mT[:, :, None], kernel[:, :, None], groups=len(kernel))[:, :, 0].mT
    return F.linear(module.activation(module.depthwise_layer_norm(hidden)), module.pointwise_conv2.weight[..., 0])
