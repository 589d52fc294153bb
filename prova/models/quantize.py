"""Faster layers for a stock model that only transcribes, on a CPU with bf16 and int8 instructions."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numba import njit
from torch import Tensor, nn

QUERIES = 512  # at a time, so that their scores stay in the processor's cache
ZERO = 128  # of the unsigned bytes that the instructions take


def quantize(model: nn.Module) -> None:
    """Change a model's layers in place to faster ones. After this it cannot be trained."""
    from transformers import AttentionInterface

    AttentionInterface.register("prova", _attend_for_transformers)
    for name, module in list(model.named_modules()):
        if isinstance(module, nn.Linear) and not name.endswith("lm_head"):
            model.set_submodule(name, _Int8Linear(module.weight, module.bias))
        elif isinstance(module, nn.Conv1d):
            model.set_submodule(name, _ChannelsLastConv(module))
        elif hasattr(module, "attend"):
            module.attend = attend
    if config := getattr(model, "config", None):
        config._attn_implementation = "prova"


def attend(
    query: Tensor, keys: Tensor, values: Tensor, attn_mask: Tensor | None = None, scale: float | None = None
) -> Tensor:
    """Compute attention, about twice as fast on these processors as `scaled_dot_product_attention`."""
    if attn_mask is not None:
        return F.scaled_dot_product_attention(query, keys, values, attn_mask, scale=scale)
    query = query * (scale or query.shape[-1] ** -0.5)
    if query.shape[-2] <= QUERIES:
        return (query @ keys.mT).softmax(dim=-1) @ values
    heads = zip(*(tensor.flatten(0, 1).contiguous() for tensor in (query, keys, values)), strict=True)
    blocks = [(some @ k.T).softmax(dim=-1) @ v for q, k, v in heads for some in q.split(QUERIES)]
    return torch.cat(blocks).view(query.shape)


def _attend_for_transformers(
    _: nn.Module, query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scaling: float, **__: Any
) -> tuple[Tensor, None]:
    return attend(query, keys, values, mask, scaling).transpose(1, 2), None


class _Int8Linear(nn.Module):
    """Each row of the weights, and of the input, has a scale of its own, so a batch's rows do not affect each other."""

    def __init__(self, weight: Tensor, bias: Tensor | None):
        super().__init__()
        weights, self.scales = _bytes(weight)
        self.packed = torch.ops.onednn.qlinear_prepack((weights ^ ZERO).view(torch.int8), None)
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.shift = (self.zeros if bias is None else bias.detach()).bfloat16()

    def forward(self, hidden: Tensor) -> Tensor:
        rows, scales = _bytes(hidden.flatten(0, -2))
        output = torch.ops.onednn.qlinear_pointwise(
            rows, 1.0, ZERO, self.packed, self.scales, self.zeros, None, 1.0, 0, torch.bfloat16, "none", [], ""
        )
        return torch.addcmul(self.shift, output, scales.bfloat16()[:, None], out=output).view(*hidden.shape[:-1], -1)


def _bytes(rows: Tensor) -> tuple[Tensor, Tensor]:
    numbers, scales = _quantised(rows.detach().bfloat16().contiguous().view(torch.uint16).numpy())
    return torch.from_numpy(numbers), torch.from_numpy(scales)


@njit(cache=True, fastmath=True)
def _quantised(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`bits` are those of bf16 numbers, which are the upper halves of fp32's. Each scale is exact in bf16."""
    numbers, scales = np.empty(bits.shape, np.uint8), np.empty(len(bits), np.float32)
    whole = np.empty(bits.shape[1], np.uint32)
    values = whole.view(np.float32)
    for row in range(len(bits)):
        largest = np.uint32(0x20000000)  # 1e-19, for a row of zeros
        for column in range(len(whole)):
            whole[column] = np.uint32(bits[row, column]) << 16
            largest = max(largest, np.uint32(whole[column] & 0x7FFFFFFF))
        exact = np.float32(np.uint32(largest).view(np.float32) / np.float32(127)).view(np.uint32)
        scales[row] = np.uint32((exact + 0xFFFF) & 0xFFFF0000).view(np.float32)
        inverse = np.float32(1) / scales[row]
        for column in range(len(whole)):
            numbers[row, column] = np.int32(values[column] * inverse + np.float32(ZERO + 0.5))
    return numbers, scales


class _ChannelsLastConv(nn.Module):
    """Only two-dimensional convolutions take that layout, which spares a reordering at each layer."""

    def __init__(self, conv: nn.Conv1d):
        super().__init__()
        self.kernel = conv.weight.detach()[:, :, None].contiguous(memory_format=torch.channels_last)
        self.options = (conv.bias, (1, *conv.stride), (0, *conv.padding), (1, *conv.dilation), conv.groups)

    def forward(self, hidden: Tensor) -> Tensor:
        return torch.conv2d(hidden[:, :, None], self.kernel, *self.options)[:, :, 0]
