"""Masking of frames and channels, on features that may come from the cache."""

import torch
import torch.nn.functional as F
from torch import Tensor

from prova.training.settings import TrainSettings


def mask_features(features: Tensor, settings: TrainSettings) -> Tensor:
    """Zero spans of frames and whole channels of [batch, frames, channels], differently in each row."""
    (batch, frames, _), span = features.shape, settings.time_mask_frames
    chance = 1 - (1 - settings.time_mask) ** (1 / span)
    starts = torch.rand(batch, 1, frames + span - 1, device=features.device) < chance
    kept = 1 - F.max_pool1d(starts.float(), span, stride=1).transpose(1, 2)
    channels = F.dropout(torch.ones_like(features[:, :1]), settings.channel_mask)
    return (features * channels).mul_(kept.to(features.dtype))
