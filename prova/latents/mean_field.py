"""Coordinate ascent on q(y) q(d) q(r) q(c | y), over a list of transcripts.

Nothing models p(x | ...), so the heads and the CTC likelihood stand in for it. The bound is therefore on the
log-sum of that surrogate, not on log p(x).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import entr, softmax


@dataclass(frozen=True)
class Joint:
    """The terms of the surrogate log-joint."""

    dialect: np.ndarray  # [D], log head(d | x)
    register: np.ndarray  # [R]
    texts: np.ndarray  # [N, D, R], log p_CTC(y | x, d, r) and the LMs' scores under d and r
    switching: np.ndarray  # [D, R, K], log p(c | d, r) of one word
    words: np.ndarray  # [W, K], what the spelling and sound of each word of each text say of its c
    owners: np.ndarray  # [W], each word's text


@dataclass(frozen=True)
class Posterior:
    texts: np.ndarray  # [N]
    dialect: np.ndarray
    register: np.ndarray
    words: np.ndarray  # [W, K]

    @classmethod
    def start(cls, joint: Joint) -> "Posterior":
        """Each factor from its head."""
        return cls(np.zeros(0), softmax(joint.dialect), softmax(joint.register), np.zeros(0)).over(joint)

    def over(self, joint: Joint) -> "Posterior":
        """Find the factors of the words and the texts anew, as a new list needs."""
        return self._with_words(joint)._with_texts(joint)

    def _word_scores(self, joint: Joint) -> np.ndarray:
        return joint.words + np.einsum("d,r,drk->k", self.dialect, self.register, joint.switching)

    def text_scores(self, joint: Joint) -> np.ndarray:
        """Each text's expected log-joint, with the entropy of its words' labels."""
        own = (self.words * self._word_scores(joint) + entr(self.words)).sum(axis=1)
        return joint.texts @ self.register @ self.dialect + np.bincount(joint.owners, own, len(joint.texts))

    def _pair_scores(self, joint: Joint) -> np.ndarray:
        return np.tensordot(self.texts, joint.texts, 1) + joint.switching @ (self.texts[joint.owners] @ self.words)

    def _with_words(self, joint: Joint) -> "Posterior":
        return replace(self, words=softmax(self._word_scores(joint), axis=1) if len(joint.words) else joint.words)

    def _with_texts(self, joint: Joint) -> "Posterior":
        return replace(self, texts=softmax(self.text_scores(joint)))

    def updates(self, joint: Joint) -> Iterator["Posterior"]:
        """One pass: the posterior after each factor's update."""
        q = replace(self, dialect=softmax(joint.dialect + self._pair_scores(joint) @ self.register))
        yield q
        yield (q := replace(q, register=softmax(joint.register + q.dialect @ q._pair_scores(joint))))
        yield (q := q._with_words(joint))
        yield q._with_texts(joint)

    def bound(self, joint: Joint) -> float:
        expected = self.texts @ self.text_scores(joint) + self.dialect @ joint.dialect + self.register @ joint.register
        return float(expected + sum(entr(factor).sum() for factor in (self.texts, self.dialect, self.register)))
