"""Choosing fusion weights on dev by grid search.

Decoding once for each point would take hours. So the lists of a few decodes are pooled, the whole
grid rescores them, and dev is decoded again at the winner, until that stops changing.
"""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from scipy.special import softmax

from prova.corpus.audio import Clip
from prova.io.progress import say
from prova.lm.fusion import Fusion, Weights
from prova.recognition.recognisers import Recogniser
from prova.scoring.edits import word_errors
from prova.search.hypotheses import NBest, SearchSettings

TOTALS = (0.0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 1.0, 1.25, 1.5, 1.8, 2.2)  # the LM weights' sum
LETTER_BONUSES = (0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 1.75, 2.0, 2.5)  # these three are multiples of that sum
WORD_BONUSES = (0.0, 0.5, 1.0, 2.0)  # never a cost, which gluing words together would dodge
UNKNOWN = (0.0, 0.25, 0.5, 1.0)
DECODES = 4
SHARPNESS = 5.0  # errors are averaged over each list under its scores, which smooths out luck on a small dev set


class TuningSet(NamedTuple):
    """Transcribed clips, and a recogniser that was not trained on them."""

    recogniser: Recogniser
    clips: Sequence[Clip]
    references: Sequence[str]


def first_weights(recogniser: Recogniser) -> Weights:
    count, total = len(recogniser.fusion.lms), recogniser.usual_lm_weight
    return Weights(lms=(total / count,) * count, letter_bonus=total * recogniser.usual_letter_bonus, unknown=total / 4)


def weight_grid(fusion: Fusion) -> np.ndarray:
    """The [points, weights] to try: every total, split between the LMs in quarters, with every bonus."""
    count = len(fusion.lms)
    shares = [np.array(parts) / 4 for parts in product(range(5), repeat=count) if sum(parts) == 4]
    # The character model steers the search inside words, so it always has a share.
    shares = [
        share for share in shares if all(part or lm.unit != "char" for part, lm in zip(share, fusion.lms, strict=True))
    ]
    unknown = UNKNOWN if any(lm.unit == "word" for lm in fusion.lms) else (0.0,)
    points = np.array([[*share, *rest] for share in shares for rest in product(LETTER_BONUSES, WORD_BONUSES, unknown)])
    return np.unique(np.concatenate([total * points for total in TOTALS]), axis=0)


def tune_weights(
    sets: Sequence[TuningSet], settings: SearchSettings, decodes: int = DECODES
) -> tuple[SearchSettings, list[NBest]]:
    """The settings with weights tuned on all the sets, and their lists. Weights already set are the start."""
    recogniser, fusion = sets[0].recogniser, sets[0].recogniser.fusion
    encoded = [list(one.recogniser.encode_batches(one.clips)) for one in sets]
    references = [reference for one in sets for reference in one.references]
    fusions = [one.recogniser.fusion for one in sets for _ in one.clips]

    def decode(weights: Weights) -> list[NBest]:
        search, pairs = settings.model_copy(update={"weights": weights}), zip(sets, encoded, strict=True)
        return [nbest for one, own in pairs for nbest in one.recogniser.nbests(one.clips, own, search)]

    if not fusion.lms or settings.greedy:
        return settings, decode(settings.weights)
    grid = weight_grid(fusion)
    pooled: list[dict[str, list[float]]] = [{} for _ in references]  # text -> errors, acoustic score, terms
    weights = settings.weights if settings.weights.lms else first_weights(recogniser)
    decoded: dict[Weights, list[NBest]] = {}
    while weights not in decoded:
        say(f"tuning the search: {len(decoded) + 1}/{decodes}, or fewer if the weights settle")
        nbests = decoded[weights] = decode(weights)
        if len(decoded) == decodes:
            break
        for rows, nbest, reference, own in zip(pooled, nbests, references, fusions, strict=True):
            for hypothesis in nbest.hypotheses:
                if hypothesis.text not in rows:
                    errors = Levenshtein.distance(reference.split(), hypothesis.text.split())
                    rows[hypothesis.text] = [errors, hypothesis.acoustic, *own.terms(hypothesis.text)]
        weights = Weights.from_vector(_best_point(pooled, grid).tolist())
    if decodes > 1 and not fusion.letter_lm:  # with little to steer inside words, fusion can be worse than none
        none = Weights(lms=(0.0,) * len(fusion.lms))
        decoded = {none: decoded.get(none) or decode(none)} | decoded
    # Rescoring cannot see what a search would lose to pruning, so the decodes have the last word.
    best = min(reversed(decoded), key=lambda tried: word_errors(references, (n.text for n in decoded[tried])).errors)
    return settings.model_copy(update={"weights": best}), decoded[best]


def _best_point(pooled: list[dict[str, list[float]]], grid: np.ndarray) -> np.ndarray:
    points = torch.tensor(np.column_stack([np.ones(len(grid)), grid]), dtype=torch.float32)
    # Dividing by the weights' size keeps large weights from winning by sharpness alone.
    points *= SHARPNESS / (1 + points[:, 1:-3].sum(dim=1, keepdim=True))
    return grid[minimum_risk(points, (list(rows.values()) for rows in pooled))]


def minimum_risk(points: torch.Tensor, tables: Iterable[Sequence[Sequence[float]]]) -> int:
    """Find which of the [points, terms] weights has the fewest errors expected under its posteriors.

    Each utterance has a table with a row for each hypothesis: its errors, and then the terms of its score.
    """
    risk = points.new_zeros(len(points))
    for table in map(points.new_tensor, tables):
        scores = points @ (table[:, 1:] - table[:1, 1:]).T
        risk += (scores - scores.amax(dim=1, keepdim=True)).clamp(min=-30).softmax(dim=1) @ table[:, 0]
    return int(risk.argmin())


def teacher_weights(rates: Sequence[float], preference: float) -> tuple[float, ...]:
    """Share a weight of 1 between teachers, by exp(-preference * word error rate). The rates are percentages."""
    return tuple(softmax(-preference * np.array(rates) / 100).tolist())
