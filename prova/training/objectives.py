"""The losses: CTC-CRF, CTC or a decoder's cross-entropy, with what the methods add to them."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from prova.models.acoustic import WINDOW_SECONDS
from prova.models.conditioning import Encoded
from prova.models.network import Network
from prova.text.units import BLANK, frames_needed
from prova.text.wildcards import UNINTELLIGIBLE, without
from prova.training.examples import Sample
from prova.training.hooks import Scores, hooks
from prova.training.sequence import ctc_scores, normalised
from prova.training.settings import TrainSettings


@dataclass(frozen=True)
class BatchLoss:
    losses: Tensor  # one an utterance, summed over its tokens
    tokens: int
    errors: int  # greedy edits for CTC, wrong next tokens for a decoder; counted only outside training


def unfit_reason(network: Network, text: str, wildcards: Container[str], frames: int, seconds: float) -> str | None:
    """Why `text` cannot be a target for a clip, if it cannot."""
    if not frames:
        return "silent"
    if network.head and not network.units.covers(without(text, wildcards)):
        return "spelled with letters that the model lacks"
    if network.head and frames_needed(network.units.target(text, wildcards)) > frames:
        return "too short for their text"
    if network.tokens:
        if seconds > WINDOW_SECONDS:
            return "longer than Whisper's 30 s"
        room = network.tokens.limit - len(network.tokens.prompt(network.settings.language))
        if len(network.tokens.encode(text)) > room:
            return f"longer than Whisper's {network.tokens.limit} tokens"
    return None


def batch_loss(
    network: Network, encoded: Encoded, samples: Sequence[Sample], settings: TrainSettings | None
) -> BatchLoss:
    """Compute a batch's loss: with no `settings`, the plain one. An utterance's is a sum over its tokens."""
    groups = [[sample.text, *chain(*sample.competitors.values())] for sample in samples]
    if network.decoder:
        scored = _attention(network, encoded, groups, settings)
    else:
        scored = _ctc(network, encoded, samples, groups, settings)
    losses, first = [], 0
    with torch.autocast(encoded.top.device.type, enabled=False):
        for sample, group, own in zip(samples, groups, scored.own, strict=True):
            totals, lengths = (column[first : first + len(group)] for column in (scored.totals, scored.lengths))
            losses.append(_loss(network, sample, own, totals, lengths, settings) if settings else own.sum())
            first += len(group)
    total = torch.stack(losses)
    for conditioner in network.conditioners if settings else ():
        total = total + conditioner.loss(encoded, samples, network.units)
    if network.decoder and (share := network.settings.ctc_weight):
        joint = _ctc(network, encoded, samples, [group[:1] for group in groups], settings)
        total = (1 - share) * total - share * joint.totals
    return BatchLoss(total, scored.tokens, scored.errors)


def _loss(
    network: Network, sample: Sample, own: Tensor, totals: Tensor, lengths: Tensor, settings: TrainSettings
) -> Tensor:
    if network.tokens and UNINTELLIGIBLE in sample.example.wildcards:  # a decoder can learn digits, but not this
        spans = [found.span() for found in re.finditer(rf"\b{UNINTELLIGIBLE}\b", sample.text)]
        own = own * ~torch.tensor(network.tokens.within(sample.text, spans), device=own.device)
    loss, owners = own.sum(), [kind for kind, texts in sample.competitors.items() for _ in texts]
    for hook in hooks():
        rows = [0, *(row for row, owner in enumerate(owners, 1) if owner is type(hook))] if owners else slice(None)
        loss = hook.loss(loss, sample, Scores(own, totals[rows], lengths[rows], network.tokens), settings)
    return loss


@dataclass(frozen=True)
class _Scored:
    """Groups of texts, one group an utterance, each led by its reference."""

    totals: Tensor  # every text's log-probability
    lengths: Tensor
    own: Sequence[Tensor]  # each reference's losses: one a token, or for CTC just one
    tokens: int  # of the references
    errors: int


def _leaders(groups: Sequence[Sequence[str]]) -> list[int]:
    return list(accumulate(map(len, groups), initial=0))[:-1]


def _ctc(
    network: Network,
    encoded: Encoded,
    samples: Sequence[Sample],
    groups: Sequence[Sequence[str]],
    settings: TrainSettings | None,
) -> _Scored:
    assert encoded.ctc is not None
    units, denominator, frames = network.units, network.denominator, encoded.valid.sum(dim=1).cpu()
    owners, leaders = [n for n, group in enumerate(groups) for _ in group], _leaders(groups)
    targets = [units.target(text, samples[n].example.wildcards) for n, group in enumerate(groups) for text in group]
    normalisers, posteriors = normalised(encoded.ctc, frames, denominator)
    rows = owners if len(owners) > len(groups) else slice(None)
    totals = acoustic = ctc_scores(encoded.ctc[rows], posteriors[rows], frames[rows], targets)
    own = -totals[leaders]
    if denominator:
        spelling = [sum(denominator.advance(0, run)[1] for run in units.stretches(target)) for target in targets]
        totals = acoustic + acoustic.new_tensor(spelling) - normalisers[rows]
        own = (settings.loss.ctc if settings else 0.0) * own - totals[leaders]
    errors = 0
    if not network.training:
        for best, count, leader in zip(posteriors.argmax(dim=-1).cpu(), frames.tolist(), leaders, strict=True):
            merged = best[:count].unique_consecutive()
            errors += Levenshtein.distance(targets[leader], merged[merged != BLANK].tolist())
    lengths = torch.tensor(list(map(len, targets)))
    return _Scored(totals, lengths.clamp(min=1).to(totals.device), own.split(1), int(lengths[leaders].sum()), errors)


def _attention(
    network: Network, encoded: Encoded, groups: Sequence[Sequence[str]], settings: TrainSettings | None
) -> _Scored:
    assert network.decoder and network.tokens
    prompt = network.tokens.prompt(network.settings.language)
    memory = network.decoder.remember(encoded.top, encoded.valid)
    forced = network.decoder.force(memory, prompt, [list(map(network.tokens.encode, group)) for group in groups])
    rows, leaders = forced.rows(), _leaders(groups)
    smoothed = forced.rows(settings.label_smoothing) if settings and settings.label_smoothing else rows
    errors = 0 if network.training else int((forced.table.argmax(dim=1)[forced.places] != forced.targets).sum())
    totals, own = torch.stack([row.sum() for row in rows]), [-smoothed[leader] for leader in leaders]
    return _Scored(totals, totals.new_tensor(forced.lengths), own, sum(map(len, own)), errors)
