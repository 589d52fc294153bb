"""The CTC head."""

import math
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from prova.models.settings import HeadSettings
from prova.text.units import BLANK


class _Block(nn.Module):
    def __init__(self, settings: HeadSettings):
        super().__init__()
        width = settings.width
        self.mix = nn.Conv1d(width, width, settings.kernel | 1, padding=settings.kernel // 2, groups=width)
        self.norm = nn.LayerNorm(width)
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.dropout = settings.dropout

    def forward(self, hidden: Tensor, valid: Tensor) -> Tensor:
        # The convolution is a sum of shifted copies, which on a CPU trains twice as fast as conv1d.
        taps = self.mix.weight[:, 0].T.to(hidden.dtype).contiguous()
        mixed = cast(Tensor, self.mix.bias).to(hidden.dtype)
        padded = F.pad(hidden * valid, (0, 0, len(taps) // 2, len(taps) // 2))
        for start, tap in enumerate(taps):
            mixed = torch.addcmul(mixed, padded[:, start : start + hidden.shape[1]], tap)
        change = self.down(F.gelu(self.up(self.norm(mixed))))
        if self.training:
            # Whole channels are dropped: drawing a number for every frame would cost as much as the block.
            change = change * F.dropout(torch.ones_like(change[:, :1]), self.dropout)
        return hidden + change


class CtcHead(nn.Module):
    def __init__(self, inputs: int, units: int, settings: HeadSettings):
        super().__init__()
        self.project = nn.Linear(inputs, settings.width)
        self.blocks = nn.ModuleList(_Block(settings) for _ in range(settings.blocks))
        self.norm = nn.LayerNorm(settings.width)
        self.output = nn.Linear(settings.width, units)
        # Most frames are blank. From an even start a common letter can take the blank's place, and never give it up.
        self.output.bias.data[BLANK] = math.log(units) + 1

    def forward(self, features: Tensor, valid: Tensor) -> Tensor:
        """Turn [batch, frames, inputs] into log-probabilities [batch, frames, units]. Padding changes nothing."""
        hidden = F.gelu(self.project(features))
        mask = valid[..., None].to(hidden.dtype)
        for block in self.blocks:
            hidden = block(hidden, mask)
        return F.log_softmax(self.output(self.norm(hidden)).float(), dim=-1)
