"""The one path from lattices to words with times and confidences, for `prova decode` and `prova.load` alike."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from prova.confidence.calibrators import Calibrator
from prova.confidence.fitting import word_confidences
from prova.corpus.audio import Clip
from prova.corpus.data import Dataset
from prova.corpus.segmentation import speech_in
from prova.io.subtitles import TimedWord
from prova.recognition.recognisers import join
from prova.recognition.tune import own_evidence
from prova.search.hypotheses import NBest, SearchSettings
from prova.search.lattices import Part


@dataclass(frozen=True)
class Transcript:
    words: tuple[TimedWord, ...]

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


def in_pieces(data: Dataset) -> Dataset:
    """Cut long utterances at their pauses, since one list for an hour of speech says little of any one word."""
    pieces = []
    for u in data:
        clips = speech_in(u.clip)  # the space below keeps a piece's id apart from every utterance's
        pieces += [u] if clips == (u.clip,) else [replace(u, id=f"{u.id} {n}", clip=c) for n, c in enumerate(clips, 1)]
    return replace(data, utterances=pieces)


def transcripts(
    data: Dataset, parts: Iterable[Part], calibrator: Calibrator | None, search: SearchSettings
) -> Iterator[tuple[NBest, list[list[TimedWord]]]]:
    """Yield each utterance's list and the timed words of each of its pieces, from the lattices of `in_pieces(data)`."""
    pieces = [speech_in(clip) for clip in data.clips]
    flat = (piece for own in pieces for piece in own)
    timed = (pair for part in parts for pair in _timed_part(part, list(islice(flat, len(part.ids))), calibrator))
    for clip, own in zip(data.clips, pieces, strict=True):
        nbests, words = zip(*islice(timed, len(own)), strict=True)
        yield join(clip, own, nbests, search.nbest), list(words)


def _timed_part(
    part: Part, clips: Sequence[Clip], calibrator: Calibrator | None
) -> Iterator[tuple[NBest, list[TimedWord]]]:
    nbests = [nbest for _, nbest in part.nbests()]
    evidence = [own_evidence(nbest, clip.duration) for nbest, clip in zip(nbests, clips, strict=True)]
    return zip(nbests, map(_timed, clips, nbests, word_confidences(calibrator, evidence)), strict=True)


def _timed(clip: Clip, nbest: NBest, confidences: np.ndarray) -> list[TimedWord]:
    """Every word lasts 10 ms or more, within its clip."""
    words = []
    for text, word, confidence in zip(nbest.text.split(), nbest.words, confidences.tolist(), strict=True):
        start = max(0.0, min(word.start, clip.duration - 0.01))
        end = max(start + 0.01, min(word.end, clip.duration))
        words.append(TimedWord(text, clip.start + start, clip.start + end, confidence))
    return words
