"""The heads for dialect, register and switches, and the adapters that their posteriors mix."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from prova.latents.settings import LatentLabels, LatentSettings
from prova.text.tags import Kind

HIDDEN, BOTTLENECK = 64, 16


@dataclass(frozen=True)
class LatentScores:
    """Log-probabilities. A latent that the model lacks has one value."""

    dialect: Tensor  # [batch, dialects]
    register: Tensor  # [batch, registers]
    switches: Tensor | None  # [batch, frames, kinds], as logits to be averaged over a word


class _Latent(nn.Module):
    def __init__(self, width: int, values: int):
        super().__init__()
        self.classify = nn.Linear(HIDDEN, values)
        self.down, self.up = nn.Linear(width, values * BOTTLENECK), nn.Linear(values * BOTTLENECK, width, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, features: Tensor, shares: Tensor) -> Tensor:
        """The mean of the adapters' outputs under [batch, values] `shares`."""
        hidden = F.gelu(self.down(features))
        return self.up(hidden * shares.to(hidden.dtype).repeat_interleave(BOTTLENECK, dim=1)[:, None])


class Latents(nn.Module):
    def __init__(self, width: int, settings: LatentSettings):
        super().__init__()
        self.listen = nn.Linear(width, HIDDEN)  # saved weights have this name
        sizes = {"dialect": len(settings.dialects), "register": len(settings.registers)}
        self.factors = nn.ModuleDict({name: _Latent(width, size) for name, size in sizes.items() if size})
        self.label = nn.Linear(HIDDEN, len(Kind)) if settings.switches else None

    def classify(self, features: Tensor, valid: Tensor) -> LatentScores:
        hidden = F.gelu(self.listen(features))
        pooled = (hidden * valid[..., None]).float().sum(dim=1) / valid.sum(dim=1, keepdim=True)
        found = {name: factor.get_submodule("classify")(pooled).float() for name, factor in self.factors.items()}
        dialect, register = (found.get(name, pooled[:, :1] * 0).log_softmax(dim=1) for name in ("dialect", "register"))
        return LatentScores(dialect, register, self.label(hidden).float() if self.label else None)

    def forward(self, features: Tensor, dialect: Tensor, register: Tensor) -> Tensor:
        shares = {"dialect": dialect, "register": register}
        return sum((factor(features, shares[name]) for name, factor in self.factors.items()), features)


def shares_of(scores: LatentScores, labels: Sequence[LatentLabels]) -> list[Tensor]:
    """The adapters' shares for dialect and register: the label where there is one, or else the head's posterior."""
    shares = [scores.dialect.detach().exp(), scores.register.detach().exp()]
    for row, known in enumerate(labels):
        for table, value in zip(shares, (known.dialect, known.register), strict=True):
            if value is not None:
                table[row] = F.one_hot(torch.tensor(value), table.shape[1])
    return shares


def word_logits(switches: Tensor, spans: Sequence[tuple[int, int]]) -> Tensor:
    """Average one utterance's [frames, kinds] over its words' ranges of frames, giving [words, kinds]."""
    sums, (starts, ends) = F.pad(switches.cumsum(dim=0), (0, 0, 1, 0)), torch.tensor(spans, device=switches.device).T
    return (sums[ends] - sums[starts]) / (ends - starts).clamp(min=1)[:, None]
