"""The block between the encoder and the head or decoder that conditions a model on tone."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from prova.tone.prosody import CONTOUR, FEATURES

ADAPTERS, BOTTLENECK, GATE_WIDTH = 4, 256, 128
CONTOUR_WIDTH, CONTOUR_FRAMES = 64, 21  # the window reaches the syllables on both sides, since tone is relative


class GatedAdapters(nn.Module):
    """Four bottleneck adapters, each scaled by a gate that reads an utterance's five z-scores. It starts as identity.

    The adapters' matrices stand side by side, so that two products serve all four.
    """

    def __init__(self, width: int):
        super().__init__()
        self.gate = nn.Sequential(
            nn.Linear(len(FEATURES), GATE_WIDTH), nn.ReLU(), nn.Linear(GATE_WIDTH, ADAPTERS), nn.Sigmoid()
        )
        self.norm = nn.LayerNorm(width)
        self.down = nn.Linear(width, ADAPTERS * BOTTLENECK)
        self.up = nn.Parameter(torch.zeros(width, ADAPTERS * BOTTLENECK))
        self.up_bias = nn.Parameter(torch.zeros(ADAPTERS, width))

    def forward(self, hidden: Tensor, z_scores: Tensor) -> Tensor:
        """Adapt [batch, frames, width] features by [batch, 5] z-scores."""
        gates = self.gate(z_scores)[:, None]
        inner = F.gelu(self.down(self.norm(hidden))) * gates.repeat_interleave(BOTTLENECK, dim=-1)
        return hidden + F.linear(inner, self.up) + gates @ self.up_bias


class ContourAdapter(nn.Module):
    """Adds to each frame what the pitch around it says. It starts as identity."""

    def __init__(self, width: int):
        super().__init__()
        self.read = nn.Conv1d(CONTOUR, CONTOUR_WIDTH, CONTOUR_FRAMES, padding=CONTOUR_FRAMES // 2)
        self.up = nn.Parameter(torch.zeros(width, CONTOUR_WIDTH))

    def forward(self, hidden: Tensor, contours: Tensor) -> Tensor:
        """Adapt [batch, frames, width] features by [batch, frames, CONTOUR], with zeros as padding."""
        return hidden + F.linear(F.gelu(self.read(contours.transpose(1, 2))).transpose(1, 2), self.up)
