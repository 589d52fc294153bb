"""From the lists of an utterance's pieces to its transcript: words with times and confidences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prova.confidence.calibrators import Calibrator
from prova.confidence.fitting import word_confidences
from prova.corpus.audio import Clip
from prova.io.subtitles import TimedWord
from prova.recognition.tune import own_evidence
from prova.search.hypotheses import NBest


@dataclass(frozen=True)
class Transcript:
    words: tuple[TimedWord, ...]

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


def timed_words(clips: Sequence[Clip], nbests: Sequence[NBest], calibrator: Calibrator | None) -> list[list[TimedWord]]:
    """The best hypothesis of each clip. Every word lasts 10 ms or more, within its clip."""
    evidence = [own_evidence(nbest, clip.duration) for nbest, clip in zip(nbests, clips, strict=True)]
    return list(map(_timed, clips, nbests, word_confidences(calibrator, evidence)))


def _timed(clip: Clip, nbest: NBest, confidences: np.ndarray) -> list[TimedWord]:
    words = []
    for text, word, confidence in zip(nbest.text.split(), nbest.words, confidences.tolist(), strict=True):
        start = max(0.0, min(word.start, clip.duration - 0.01))
        end = max(start + 0.01, min(word.end, clip.duration))
        words.append(TimedWord(text, clip.start + start, clip.start + end, confidence))
    return words
