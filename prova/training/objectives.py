"""The losses: CTC-CRF, CTC or a decoder's cross-entropy, with weights at points of interest, InfoNCE and MWER."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
import torch.nn.functional as F
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from prova.latents.adapters import word_logits
from prova.models.backbones import WINDOW_SECONDS
from prova.models.network import Encoded, Network
from prova.search.alignment import align_words
from prova.text.tags import mixed_tokens
from prova.text.units import BLANK, frames_needed
from prova.text.wildcards import UNINTELLIGIBLE, without
from prova.training.sampler import Sample
from prova.training.sequence import ctc_scores, normalised
from prova.training.settings import LossSettings, TrainSettings

HEAD_WEIGHT = 0.1  # of each head's loss, for every letter of the transcript
SWITCH_WEIGHT = 1.0  # of the labeller's loss for a word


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


def weighted_mean(losses: Tensor, at_interest: Sequence[bool], weight: float) -> Tensor:
    weights = losses.new_tensor([weight if inside else 1.0 for inside in at_interest])
    return weights @ losses / weights.sum()


def info_nce(scores: Tensor, sharpness: float) -> Tensor:
    """`scores[0]` is the reference's, and the rest are the negatives'."""
    return -(sharpness * scores).log_softmax(dim=0)[0]


def expected_errors(scores: Tensor, errors: Sequence[int]) -> Tensor:
    """MWER: the word errors expected under a list's own posteriors, less their mean."""
    counts = scores.new_tensor(errors)
    return scores.softmax(dim=0) @ (counts - counts.mean())


def batch_loss(
    network: Network, encoded: Encoded, samples: Sequence[Sample], settings: TrainSettings | None
) -> BatchLoss:
    """With no `settings`, the plain loss. Each utterance's loss per token is scaled up by its tokens."""
    groups = [[sample.text, *sample.negatives, *sample.example.listed] for sample in samples]
    if network.decoder:
        scored = _attention(network, encoded, groups, settings)
    else:
        scored = _ctc(network, encoded, samples, groups, settings)
    losses, first = [], 0
    with torch.autocast(encoded.top.device.type, enabled=False):
        for sample, group, own in zip(samples, groups, scored.own, strict=True):
            totals, lengths = (column[first : first + len(group)] for column in (scored.totals, scored.lengths))
            losses.append(_loss(network, sample, own, totals, lengths, settings.loss) if settings else own.sum())
            first += len(group)
    total = torch.stack(losses)
    if network.latents and settings:
        total = total + _latent_losses(network, encoded, samples)
    if network.decoder and (share := network.settings.ctc_weight):
        total = (1 - share) * total - share * _ctc(
            network, encoded, samples, [group[:1] for group in groups], settings
        ).totals
    return BatchLoss(total, scored.tokens, scored.errors)


def _loss(network: Network, sample: Sample, own: Tensor, totals: Tensor, lengths: Tensor, loss: LossSettings) -> Tensor:
    example, listed_from = sample.example, 1 + len(sample.negatives)
    if network.tokens and UNINTELLIGIBLE in example.wildcards:  # a decoder can learn to write digits, but not this
        spans = [found.span() for found in re.finditer(rf"\b{UNINTELLIGIBLE}\b", sample.text)]
        own = own * ~torch.tensor(network.tokens.within(sample.text, spans), device=own.device)
    total = own.sum()
    if network.tokens and example.interest:
        at_interest = network.tokens.within(sample.text, example.interest)
        total = len(own) * weighted_mean(own, at_interest, loss.interest_weight)
    if sample.negatives:
        scores = (totals if loss.summed else totals / lengths)[:listed_from]
        total = total + lengths[0] * loss.contrast * info_nce(scores, loss.sharpness)
    if example.listed:
        said = mixed_tokens([sample.text])
        errors = [Levenshtein.distance(said, mixed_tokens([text])) for text in example.listed]
        total = total + loss.mwer * expected_errors(totals[listed_from:], errors)
    return total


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
        for best, count, leader in zip(posteriors.argmax(dim=-1), frames.tolist(), leaders, strict=True):
            merged = best[:count].unique_consecutive()
            errors += Levenshtein.distance(targets[leader], merged[merged != BLANK].tolist())
    lengths = torch.tensor(list(map(len, targets)))
    return _Scored(totals, lengths.clamp(min=1).to(totals.device), own.split(1), int(lengths[leaders].sum()), errors)


def _attention(
    network: Network, encoded: Encoded, groups: Sequence[Sequence[str]], settings: TrainSettings | None
) -> _Scored:
    assert network.decoder and network.tokens
    prompt, memory = (
        network.tokens.prompt(network.settings.language),
        network.decoder.remember(encoded.top, encoded.valid),
    )
    forced = network.decoder.force(memory, prompt, [list(map(network.tokens.encode, group)) for group in groups])
    rows, leaders = forced.rows(), _leaders(groups)
    smoothed = forced.rows(settings.label_smoothing) if settings and settings.label_smoothing else rows
    errors = 0 if network.training else int((forced.table.argmax(dim=1)[forced.places] != forced.targets).sum())
    totals, own = torch.stack([row.sum() for row in rows]), [-smoothed[leader] for leader in leaders]
    return _Scored(totals, totals.new_tensor(forced.lengths), own, sum(map(len, own)), errors)


def _latent_losses(network: Network, encoded: Encoded, samples: Sequence[Sample]) -> Tensor:
    """One an utterance. A missing label costs nothing. Words are placed by the model's own alignment."""
    beliefs = encoded.beliefs
    assert beliefs and encoded.ctc is not None
    losses = []
    for row, sample in enumerate(samples):
        known, loss = sample.example.labels, beliefs.dialect.new_zeros(())
        for scores, value in ((beliefs.dialect, known.dialect), (beliefs.register, known.register)):
            loss = loss if value is None else loss - HEAD_WEIGHT * len(sample.text) * scores[row, value]
        if known.kinds and beliefs.switches is not None:
            frames = encoded.ctc[row, encoded.valid[row]].detach().cpu().numpy()
            spans = [(round(w.start), round(w.end)) for w in align_words(network.units, frames, sample.text, 1.0)]
            logits = word_logits(beliefs.switches[row], spans)
            loss = loss + SWITCH_WEIGHT * F.cross_entropy(
                logits, torch.tensor(known.kinds, device=logits.device), reduction="sum"
            )
        losses.append(loss)
    return torch.stack(losses)
