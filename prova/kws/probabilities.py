"""From the evidence for a query's candidates to the probability that each is right, by logistic regression.

An LM rates a word by how often it is written, but a word that someone searches for is likely to be in their recordings,
however rare it is elsewhere. So the LMs' rate for the query is traded for one that expects it half a time more in the
speech that is searched. A doubtful match therefore counts for less in ten hours than in ten minutes.
"""

from collections.abc import Sequence

import numpy as np

from prova.confidence.calibrators import sigmoid
from prova.kws.candidates import Candidate
from prova.kws.queries import Query

EXPECTED = 0.5
# From tools/benchmarks/keyword_search.py --fit, on the dev sets of the suite's languages. In the order of `features`.
WEIGHTS = (0.157, 1.079, -0.656, 0.709, 1.014, -0.195, -0.456, 0.643, 0.342, -0.116, 0.013, 0.685)


def features(candidates: Sequence[Candidate], query: Query, log_rate: float, words: int) -> np.ndarray:
    """Tabulate a query's candidates in speech of so many words. Those in the best transcript have their own columns."""
    rows = [(one.in_best, one.posterior, one.confidence, one.margin, one.lm_margin) for one in candidates]
    in_best, posterior, confidence, margin, lm_margin = np.array(rows, float).reshape(-1, 5).T
    confidence, margin = np.clip(confidence, 0.01, 0.99), np.clip(margin, -60, 3)
    expected_rate = np.logaddexp(log_rate, np.log(EXPECTED / max(words, 100)))
    shared = [
        np.ones(len(rows)) * value for value in (1, np.log(confidence / (1 - confidence)), log_rate, expected_rate)
    ]
    per_letter = [margin / len(query.text), np.log(np.clip(posterior, 1e-30, 1)) / len(query.text)]
    others = [*shared, margin, np.clip(lm_margin, -60, 20), *per_letter]
    return np.column_stack([*(in_best * column for column in shared), *((1 - in_best) * column for column in others)])


def probabilities(table: np.ndarray, weights: Sequence[float] = WEIGHTS) -> np.ndarray:
    return sigmoid(table @ np.array(weights))
