"""The difference between two systems over several test sets together."""

from collections.abc import Sequence

import numpy as np

from prova.scoring.score import Score
from prova.scoring.statistics import DRAWS, central


def mean_relative_change(baselines: Sequence[Score], systems: Sequence[Score]) -> tuple[float, float, float]:
    """The mean over the sets of the WER's change, in percent of the baseline's, and its 95% interval.

    Each set's utterances are resampled on their own, and alike for both systems.
    """
    random, changes = np.random.default_rng(0), []
    for baseline, system in zip(baselines, systems, strict=True):
        errors = np.array([(counts.errors, system.words[key].errors) for key, counts in baseline.words.items()])
        rows, times = np.unique(errors, axis=0, return_counts=True)
        before, after = (np.vstack([times, random.multinomial(len(errors), times / len(errors), DRAWS)]) @ rows).T
        changes.append(100 * (after - before) / np.maximum(before, 1))
    means = np.mean(changes, axis=0)
    return float(means[0]), *central(means[1:])
