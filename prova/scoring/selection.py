"""Choosing among systems on dev, so that a baseline is replaced only on evidence that is not noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

LEVEL = 0.05
DRAWS, DRAWS_AT_ONCE = 4000, 200


@dataclass(frozen=True)
class Choice:
    winner: str
    baseline: str
    p_values: dict[str, float]  # of each other system's gain over the baseline

    def notice(self) -> str:
        """Say why the winner won, and if that is the baseline, what to try."""
        if self.winner != self.baseline:
            return f"{self.winner} beats {self.baseline} on dev (p = {self.p_values[self.winner]:.3f})"
        if not self.p_values:
            return f"{self.baseline} is kept, as no other system qualifies"
        closest = min(self.p_values, key=self.p_values.__getitem__)
        return (
            f"{self.baseline} is kept, as no system beats it on dev by more than chance (the closest is {closest}, "
            f"p = {self.p_values[closest]:.2f}); a larger dev set would show a smaller gain, and more transcripts or "
            "text usually help more than a method does"
        )


def choose(errors: Mapping[str, Sequence[int]], baseline: str) -> Choice:
    """Choose the system with the fewest errors among those that beat the baseline, or else the baseline.

    `errors` has each system's count for each utterance. The test is one-sided and paired, by random changes of sign.
    Each gain is compared with the largest that any system has by chance, so that trying many gives no false winner.
    """
    others = [name for name in errors if name != baseline]
    if not others:
        return Choice(baseline, baseline, {})
    gains = np.array(errors[baseline], float) - np.array([errors[name] for name in others])
    gains /= np.maximum(np.linalg.norm(gains, axis=1, keepdims=True), 1)
    random, shape = np.random.default_rng(0), (gains.shape[1], DRAWS_AT_ONCE)
    by_chance = np.concatenate(
        [(gains @ random.choice([-1.0, 1.0], shape)).max(axis=0) for _ in range(DRAWS // DRAWS_AT_ONCE)]
    )
    p_values = {
        name: float((1 + (by_chance >= gain - 1e-9).sum()) / (1 + DRAWS))
        for name, gain in zip(others, gains.sum(axis=1), strict=True)
    }
    better = (name for name in others if p_values[name] < LEVEL)
    return Choice(min(better, key=lambda name: sum(errors[name]), default=baseline), baseline, p_values)
