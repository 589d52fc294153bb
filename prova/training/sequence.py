"""The sequence losses of a CTC head: CTC and CTC-CRF, on targets that may hold wildcards."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from prova.lm.denominator import Denominator
from prova.text.units import BLANK


def normalised(scores: Tensor, frames: Tensor, denominator: Denominator | None) -> tuple[Tensor, Tensor]:
    """For [batch, T, units] log-probabilities, each row's log-normaliser, and the units' posteriors under it.

    The posteriors are the normaliser's gradient. Plain CTC is normalised already.
    """
    if denominator is None:
        return scores.new_zeros(len(scores)), scores.detach().exp()
    rows, posteriors, totals = scores.detach().cpu().numpy(), torch.zeros(scores.shape), []
    for number, count in enumerate(frames.tolist()):
        total, posteriors.numpy()[number, :count] = denominator.posteriors(rows[number, :count])
        totals.append(total)
    posteriors = posteriors.to(scores.device)
    return scores.new_tensor(totals) + (posteriors * (scores - scores.detach())).sum(dim=(1, 2)), posteriors


def ctc_scores(scores: Tensor, posteriors: Tensor, frames: Tensor, targets: Sequence[Sequence[int]]) -> Tensor:
    """The log-probability of each row's target, over all its alignments.

    The label after the last unit is the wildcard. It scores what the model expects of a frame, so the frames that it
    takes get the normaliser's own gradient, and the two cancel: nothing is learnt from them.
    """
    labels, offsets = [unit for target in targets for unit in target], scores.new_zeros(len(scores))
    if scores.shape[-1] in labels:
        scores = torch.cat([scores, (posteriors * scores).sum(dim=-1, keepdim=True)], dim=-1)
        sums = scores.logsumexp(dim=-1, keepdim=True)  # torch's gradient holds only if each frame adds up to 1
        valid = torch.arange(scores.shape[1]) < frames[:, None]
        scores, offsets = scores - sums, (sums[..., 0] * valid.to(sums.device)).sum(dim=1)
    scores = scores.cpu() if scores.is_mps else scores  # Apple's GPU has no CTC loss
    flat, lengths = torch.tensor(labels, dtype=torch.long, device=scores.device), torch.tensor(list(map(len, targets)))
    losses = F.ctc_loss(scores.transpose(0, 1), flat, frames, lengths, blank=BLANK, reduction="none")
    return offsets - losses.to(offsets.device)
