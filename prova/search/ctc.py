"""Greedy and beam search over CTC posteriors, with LM fusion and an open vocabulary."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from prova.lm.fusion import Fusion, Weights
from prova.search import ctc_kernel as kernel
from prova.search.hypotheses import Hypothesis
from prova.text.units import BOUNDARY, Units

UNITS_PER_FRAME = 10
UNIT_FLOOR = -9.0  # units less likely than this at a frame are not tried there
LONGEST_WORD = 61  # a word LM sees only the last letters of anything longer
SLOTS = 1 << 22  # 64 MB of LM transitions, which start afresh when half are taken


class CtcSearch:
    def __init__(self, units: Units, fusion: Fusion):
        self.units, self.fusion = units, fusion
        self._table, self._filled, self._era = np.zeros(0, kernel.SLOT), 0, 0

    def greedy(self, frames: np.ndarray) -> str:
        best = frames.argmax(axis=1)
        return self.units.decode(best[np.diff(best, prepend=-1) != 0].tolist())

    def search(self, frames: np.ndarray, weights: Weights, beam: int, paths: int, margin: float = 16.0) -> list[str]:
        """Up to `paths` promising texts for [T, units] log-probabilities. `score` ranks them exactly."""
        closing = np.full((1, frames.shape[1]), kernel.NEVER, np.float32)  # a last frame that ends every word
        closing[0, BOUNDARY] = 0.0
        frames = np.concatenate([frames, closing], dtype=np.float32)
        offered = kernel.offers(frames, UNITS_PER_FRAME, UNIT_FLOOR)

        prefixes = np.zeros(beam, kernel.PREFIX)
        prefixes[0]["unit"], prefixes[0]["hash"], prefixes[0]["label"] = BOUNDARY, 1, kernel.NEVER
        candidates = np.empty(beam * (UNITS_PER_FRAME + 1) + 1, kernel.PREFIX)
        requests = np.empty((len(candidates) + beam * len(self.fusion.word_lms), 4 + LONGEST_WORD), np.int64)
        nodes, detours = kernel.new_tree()
        letter_weight, word_weights = self.fusion.split(weights)
        vector = np.array([letter_weight, weights.letter_bonus, weights.word_bonus, weights.unknown, *word_weights])
        self.fusion.trim()
        t, size = 0, 1
        while t < len(frames):
            if self._era != self.fusion.era or 2 * (self._filled + len(requests)) > len(self._table):
                self._table = np.zeros(max(SLOTS, 4 << len(requests).bit_length()), kernel.SLOT)
                self._filled, self._era = 0, self.fusion.era
            t, size, asked = kernel.advance(
                frames, offered, t, prefixes, size, candidates, nodes, detours,
                self._table, self._known, requests, vector, margin,
            )  # fmt: skip
            if asked:
                self._answer(requests[:asked])
        found = kernel.best_paths(prefixes[:size], nodes, detours, paths)
        return list(dict.fromkeys(self.units.decode(path.tolist()) for path in found))

    @cached_property
    def _known(self) -> np.ndarray:
        """With this the kernel asks only once about all the unknown words after a state."""
        words = self.fusion.vocabulary()
        if not words or any(len(letter) > 1 for letter in self.units.letters):
            return np.zeros(0, kernel.SLOT)
        return kernel.word_table(np.array(self.units.encode(" ".join([*words, ""]))))

    def _answer(self, requests: np.ndarray) -> None:
        """Fill in the LM transitions that the kernel asked for."""
        symbols, fusion, steps = self.units.symbols, self.fusion, []
        for number, (kind, state, unit) in enumerate(requests[:, 1:4].tolist()):
            if kind == kernel.LETTER:
                steps.append(fusion.letters(state, symbols[unit]))
                continue
            if kind == 0:  # the other word models' requests follow
                spelled = requests[number, 3 + unit : 3 : -1].tolist()
                after, scores = fusion.word(state, "".join([symbols[unit] for unit in spelled]))
            steps.append((after, scores[kind]))
        self._table["state"][requests[:, 0]], self._table["score"][requests[:, 0]] = zip(*steps, strict=True)
        self._filled += len(requests)

    def score(self, frames: np.ndarray, texts: Iterable[str], weights: Weights | None) -> list[Hypothesis]:
        """Each text's acoustic score over all its alignments, and its fusion score unless `weights` is None."""
        probabilities = np.exp(np.maximum(frames, -60.0), dtype=np.float64)
        scored = []
        for text in texts:
            acoustic = kernel.text_log_probability(probabilities, np.array(self.units.encode(text), np.int64))
            scored.append(Hypothesis(text, acoustic, self.fusion.score(text, weights) if weights else 0.0))
        return scored
