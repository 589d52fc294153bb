"""The losses: CTC, and cross-entropy through Whisper's decoder."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from rapidfuzz.distance import Levenshtein
from torch import Tensor, nn

from prova.models.backbones import WINDOW_SECONDS
from prova.models.network import Encoded, Network
from prova.text.units import BLANK, frames_needed

IGNORED = -100


@dataclass(frozen=True)
class Outcome:
    losses: Tensor  # one an utterance, summed over its tokens
    tokens: int
    errors: int  # greedy edits for CTC, wrong next tokens for a decoder; counted only outside training


def unfit_reason(network: Network, text: str, frames: int, seconds: float) -> str | None:
    """Why `text` cannot be a target for a clip, if it cannot."""
    if not frames:
        return "silent"
    if network.head and not network.units.covers(text):
        return "spelled with letters that the model lacks"
    if network.head and frames_needed(network.units.encode(text)) > frames:
        return "too short for their text"
    if network.tokens:
        if seconds > WINDOW_SECONDS:
            return "longer than Whisper's 30 s"
        room = network.tokens.limit - len(network.tokens.prompt(network.settings.language))
        if len(network.tokens.encode(text)) > room:
            return f"longer than Whisper's {network.tokens.limit} tokens"
    return None


def outcome(network: Network, encoded: Encoded, texts: Sequence[str], smoothing: float) -> Outcome:
    if not network.decoder:
        return _ctc(network, encoded, texts)
    attended = _attention(network, encoded, texts, smoothing)
    if not (share := network.settings.ctc_weight):
        return attended
    losses = (1 - share) * attended.losses + share * _ctc(network, encoded, texts).losses
    return Outcome(losses, attended.tokens, attended.errors)


def _ctc(network: Network, encoded: Encoded, texts: Sequence[str]) -> Outcome:
    assert encoded.ctc is not None
    labels, frames = [network.units.encode(text) for text in texts], encoded.valid.sum(dim=1).cpu()
    flat = torch.tensor([unit for row in labels for unit in row], dtype=torch.long, device=encoded.ctc.device)
    lengths = torch.tensor([len(row) for row in labels])
    losses = F.ctc_loss(encoded.ctc.transpose(0, 1), flat, frames, lengths, blank=BLANK, reduction="none")
    errors = 0
    if not network.training:
        for best, count, row in zip(encoded.ctc.argmax(dim=-1), frames.tolist(), labels, strict=True):
            merged = best[:count].unique_consecutive()
            errors += Levenshtein.distance(row, merged[merged != BLANK].tolist())
    return Outcome(losses, len(flat), errors)


def _attention(network: Network, encoded: Encoded, texts: Sequence[str], smoothing: float) -> Outcome:
    assert network.decoder and network.tokens
    prompt = network.tokens.prompt(network.settings.language)
    rows = [torch.tensor([*prompt, *network.tokens.encode(text)]) for text in texts]
    padded = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=IGNORED).to(encoded.top.device)
    hidden = network.decoder(padded[:, :-1].clamp(min=0), network.decoder.remember(encoded.top, encoded.valid))
    scores, targets = network.decoder.log_probabilities(hidden[:, len(prompt) - 1 :]), padded[:, len(prompt) :]
    losses = F.cross_entropy(scores.flatten(0, 1), targets.flatten(), reduction="none", label_smoothing=smoothing)
    real = targets != IGNORED
    errors = 0 if network.training else int((real & (scores.argmax(dim=-1) != targets)).sum())
    return Outcome(losses.view_as(targets).sum(dim=1), int(real.sum()), errors)
