"""Placing a text's words in time, on CTC posteriors."""

import numpy as np
import torch
import torchaudio

from prova.search.ctc import UNIT_FLOOR
from prova.search.hypotheses import Word
from prova.text.units import BLANK, BOUNDARY, Units, frames_needed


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
