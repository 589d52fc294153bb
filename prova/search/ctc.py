"""Greedy and beam search over CTC posteriors, with LM fusion and an open vocabulary."""

from collections.abc import Iterable

import numpy as np
import torch
import torchaudio

from prova.lm.fusion import Fusion, Weights
from prova.search import ctc_kernel as kernel
from prova.search.hypotheses import Hypothesis, Word
from prova.text.units import BLANK, BOUNDARY, Units, frames_needed

UNITS_PER_FRAME = 10
UNIT_FLOOR = -9.0  # units less likely than this at a frame are not tried there
LONGEST_WORD = 61  # a word LM sees only the last letters of anything longer
CACHE_ROWS = 250_000  # the LM cache starts afresh at this size, which a few minutes of speech reach


class CtcSearch:
    def __init__(self, units: Units, fusion: Fusion):
        self.units, self.fusion = units, fusion
        self.forget()

    def forget(self) -> None:
        self.fusion.forget()
        self._index = np.zeros((1024, 2), np.int64)
        self._table = np.zeros((1024, 1 + max(1, len(self.fusion.word_lms))))
        self._rows = 1

    def greedy(self, frames: np.ndarray) -> str:
        best = frames.argmax(axis=1)
        return self.units.decode(best[np.diff(best, prepend=-1) != 0].tolist())

    def search(self, frames: np.ndarray, weights: Weights, beam: int, paths: int, margin: float = 16.0) -> list[str]:
        """Up to `paths` promising texts for [T, units] log-probabilities. `score` ranks them exactly."""
        if self._rows + self.fusion.cached() > CACHE_ROWS:
            self.forget()
        closing = np.full((1, frames.shape[1]), kernel.NEVER, np.float32)  # a last frame that ends every word
        closing[0, BOUNDARY] = 0.0
        frames = np.concatenate([frames, closing], dtype=np.float32)
        scores, offered = torch.from_numpy(frames[:, 1:]).topk(min(UNITS_PER_FRAME, frames.shape[1] - 1))
        offered = torch.where(scores > UNIT_FLOOR, offered + 1, -1)

        prefixes = np.zeros(beam, kernel.PREFIX)
        prefixes[0]["unit"], prefixes[0]["hash"], prefixes[0]["label"] = BOUNDARY, 1, kernel.NEVER
        candidates = np.empty(beam * (UNITS_PER_FRAME + 1) + 1, kernel.PREFIX)
        requests = np.empty((len(candidates) + beam, 3 + LONGEST_WORD), np.int64)
        nodes, detours = kernel.new_tree()
        letter_weight, word_weights = self.fusion.split(weights)
        vector = np.array([letter_weight, weights.letter_bonus, weights.word_bonus, weights.unknown, *word_weights])
        tried, t, size = offered.numpy(), 0, 1
        while t < len(frames):
            while len(self._index) < 3 * (self._rows + len(requests)):
                self._index = kernel.resized(self._index, 2 * len(self._index))
            t, size, asked = kernel.advance(
                frames, tried, t, prefixes, size, candidates, nodes, detours,
                self._index, self._rows, self._table, requests, vector, margin,
            )  # fmt: skip
            if asked:
                self._answer(requests[:asked])
        found = kernel.best_paths(prefixes[:size], nodes, detours, paths)
        return list(dict.fromkeys(self.units.decode(path.tolist()) for path in found))

    def _answer(self, requests: np.ndarray) -> None:
        """Fill the next table rows with the LM transitions that the kernel asked for."""
        end = self._rows + len(requests)
        if end > len(self._table):
            self._table = np.resize(self._table, (2 * end, self._table.shape[1]))
        symbols, fusion, padding = self.units.symbols, self.fusion, (0.0,) * (self._table.shape[1] - 2)
        rows: list[tuple[float, ...]] = []
        for number, (kind, state, length, unit) in enumerate(requests[:, :4].tolist()):
            if kind == kernel.LETTER:
                rows.append(fusion.step(state, symbols[unit]) + padding)
            else:
                spelled = requests[number, 2 + length : 2 : -1].tolist()
                after, scores = fusion.word(state, "".join([symbols[unit] for unit in spelled]))
                rows.append((after, *scores))
        self._table[self._rows : end] = rows
        self._rows = end

    def score(self, frames: np.ndarray, texts: Iterable[str], weights: Weights | None) -> list[Hypothesis]:
        """Each text's acoustic score over all its alignments, and its fusion score unless `weights` is None."""
        probabilities = np.exp(np.maximum(frames, -60.0), dtype=np.float64)
        return [
            Hypothesis(
                text,
                kernel.text_log_probability(probabilities, np.array(self.units.encode(text), np.int64)),
                self.fusion.score(text, weights) if weights else 0.0,
            )
            for text in texts
        ]

    def align(self, frames: np.ndarray, text: str, frame_seconds: float) -> tuple[Word, ...]:
        return align_words(self.units, frames, text, frame_seconds)


def align_words(vocabulary: Units, frames: np.ndarray, text: str, frame_seconds: float) -> tuple[Word, ...]:
    """The times of the words of `text` on its best alignment."""
    words = [vocabulary.encode(word) for word in text.split()]
    labels = [unit for word in words for unit in (BOUNDARY, *word)][1:]
    if not words or not all(words) or frames_needed(labels) > len(frames):
        # Normalisation can respell a word in letters that the model lacks.
        step = len(frames) * frame_seconds / max(1, len(words))
        return tuple(Word(n * step, (n + 1) * step, UNIT_FLOOR) for n in range(len(words)))
    path, scores = torchaudio.functional.forced_align(
        torch.from_numpy(frames)[None], torch.tensor([labels], dtype=torch.int32), blank=BLANK
    )
    units = path[0].numpy()
    emitting = np.flatnonzero(units != BLANK)
    label = np.cumsum(np.diff(units, prepend=BLANK)[emitting] != 0) - 1  # of each emitting frame
    peaks = np.full(len(labels), -np.inf)
    np.maximum.at(peaks, label, scores[0].numpy()[emitting])
    aligned, first = [], 0
    for word in words:
        start, stop = np.searchsorted(label, [first, first + len(word)])
        weakest = float(peaks[first : first + len(word)].min())
        aligned.append(
            Word(float(emitting[start] * frame_seconds), float((emitting[stop - 1] + 1) * frame_seconds), weakest)
        )
        first += len(word) + 1
    return tuple(aligned)
