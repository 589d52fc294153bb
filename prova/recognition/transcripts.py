"""The one path from lattices to words with times and confidences, for `prova decode` and `prova.load` alike."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

from prova.confidence.calibrators import Calibrator
from prova.confidence.evidence import own_evidence
from prova.confidence.fitting import word_confidences
from prova.corpus.audio import Clip
from prova.corpus.data import Dataset
from prova.corpus.segmentation import speech_in
from prova.io.subtitles import TimedWord
from prova.recognition.recognisers import join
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
    timed = _timed_pieces(parts, chain(*pieces), calibrator)
    for clip, own in zip(data.clips, pieces, strict=True):
        nbests, words = zip(*islice(timed, len(own)), strict=True)
        yield join(clip, own, nbests, search.nbest), list(words)


def _timed_pieces(
    parts: Iterable[Part], clips: Iterator[Clip], calibrator: Calibrator | None
) -> Iterator[tuple[NBest, list[TimedWord]]]:
    """Yield each piece's list and words. Every word lasts 10 ms or more, within its clip."""
    for part in parts:
        pairs = [(nbest, next(clips)) for _, nbest in part.nbests()]
        evidence = [own_evidence(nbest, clip.duration) for nbest, clip in pairs]
        for (nbest, clip), confidences in zip(pairs, word_confidences(calibrator, evidence), strict=True):
            words = []
            for text, word, confidence in zip(nbest.text.split(), nbest.words, confidences.tolist(), strict=True):
                start = max(0.0, min(word.start, clip.duration - 0.01))
                end = max(start + 0.01, min(word.end, clip.duration))
                words.append(TimedWord(text, clip.start + start, clip.start + end, confidence))
            yield nbest, words
