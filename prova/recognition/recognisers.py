"""From clips to n-best lists, alike for every kind of model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, Protocol

import numpy as np

from prova.corpus.audio import Clip
from prova.corpus.segmentation import speech_in
from prova.jobs.shards import by_seconds
from prova.lm.denominator import DenominatorLm
from prova.lm.fusion import Fusion, Weights
from prova.models.acoustic import FRAME_SECONDS, AcousticModel, Frames
from prova.plugins import plugins
from prova.search.alignment import align_words
from prova.search.ctc import CtcSearch
from prova.search.hypotheses import Hypothesis, NBest, SearchSettings, merge, note_kinds, weighted_means
from prova.text.profile import Profile

BATCH_SECONDS = 120.0

Batch = tuple[Sequence[Clip], Sequence[Any]]  # clips, and what `encode` gave for them


class FirstPass(NamedTuple):
    """A clip's n-best list, with all that a rescorer may need of how it was made."""

    recogniser: Any
    clip: Clip
    nbest: NBest
    encoded: Any = None  # from the recogniser's `encode`, if it is still at hand
    others: Sequence[NBest] = ()  # the lists of all the models that transcribed the clip, if there were several


class Rescorer(Protocol):
    def rescore(self, batch: Sequence[FirstPass], settings: SearchSettings) -> list[NBest]:
        """Return a better list for each clip."""


class Recogniser(ABC):
    """An acoustic model, a search with LM fusion, and any number of rescorers."""

    usual_lm_weight: float  # where tuning starts,
    usual_letter_bonus = 1.0  # with this for each unit of that weight
    silent: Any = None  # what `encode` gives for a clip with nothing in it
    rescorers: Sequence[Rescorer] = ()

    def __init__(self, profile: Profile, fusion: Fusion):
        self.profile, self.fusion = profile, fusion

    @abstractmethod
    def encode(self, clips: Sequence[Clip]) -> list[Any]:
        """Run the acoustic model on clips of at most 30 s, which gives all that a search needs."""

    @abstractmethod
    def first_pass(self, encoded: Sequence[Any], settings: SearchSettings) -> list[NBest]:
        """Search each encoded clip."""

    @abstractmethod
    def score(self, encoded: Any, texts: Sequence[str]) -> list[float]:
        """The acoustic log-probability of each text, for one clip."""

    def lm_score(self, text: str, settings: SearchSettings) -> float:
        """What a search with these settings adds to a text's acoustic score."""
        return 0.0 if settings.greedy else self.fusion.score(text, settings.weights)

    def _with_lm_scores(self, nbest: NBest) -> NBest:
        scores = self.fusion.letter_scores(nbest.text.split())
        words = tuple(replace(word, lm=score) for word, score in zip(nbest.words, scores, strict=True))
        features = {k: v for find in plugins("features") for k, v in find(self.fusion.lms, nbest.text).items()}
        return replace(nbest, words=words, features=features)

    def search(self, clips: Sequence[Clip], encoded: Sequence[Any], settings: SearchSettings) -> list[NBest]:
        """Run the first pass and then each rescorer."""
        nbests = self.first_pass(encoded, settings)
        for rescorer in self.rescorers:
            nbests = rescorer.rescore(list(map(partial(FirstPass, self), clips, nbests, encoded)), settings)
        return nbests

    def transcribe(self, clips: Sequence[Clip], settings: SearchSettings) -> Iterator[NBest]:
        """Yield one list for each clip, of any length."""
        return self.nbests(clips, self.encode_batches(clips), settings)

    def encode_batches(self, clips: Sequence[Clip]) -> Iterator[Batch]:
        """Encode, in batches, the pieces of speech in clips of any length."""
        pieces = (piece for clip in clips for piece in speech_in(clip))
        return ((batch, self.encode(batch)) for batch in by_seconds(pieces, BATCH_SECONDS, lambda one: one.duration))

    def nbests(self, clips: Sequence[Clip], batches: Iterable[Batch], settings: SearchSettings) -> Iterator[NBest]:
        """Yield one list for each clip, from what `encode_batches` gave."""
        nbests = (nbest for batch in batches for nbest in self.search(*batch, settings))
        for clip in clips:
            pieces = speech_in(clip)
            yield join(clip, pieces, list(islice(nbests, len(pieces))), settings.nbest)


def join(clip: Clip, pieces: Sequence[Clip], nbests: Sequence[NBest], size: int) -> NBest:
    """The best concatenations of the hypotheses of a clip's pieces."""
    if list(pieces) == [clip]:
        return nbests[0]
    joined, words = [Hypothesis("", 0.0)], []
    for piece, nbest in zip(pieces, nbests, strict=True):
        pairs = sorted(((a, b) for a in joined for b in nbest.hypotheses), key=lambda p: -p[0].score - p[1].score)
        texts: dict[str, Hypothesis] = {}
        for a, b in pairs[:size]:
            text = f"{a.text} {b.text}".strip()
            texts.setdefault(text, Hypothesis(text, a.acoustic + b.acoustic, a.lm + b.lm))
        joined = list(texts.values())
        offset = piece.start - clip.start
        words += [replace(word, start=word.start + offset, end=word.end + offset) for word in nbest.words]
    shares = np.array([piece.duration for piece in pieces]) / sum(piece.duration for piece in pieces)
    kinds = (kind for kind in note_kinds() if kind.KEY in nbests[0].notes)
    notes = {kind.KEY: kind.join([nbest.notes[kind.KEY] for nbest in nbests], shares) for kind in kinds}
    return NBest(tuple(joined), tuple(words), weighted_means([nbest.features for nbest in nbests], shares), notes)


class CtcRecogniser(Recogniser):
    usual_lm_weight = 0.8

    def __init__(self, model: AcousticModel, profile: Profile, fusion: Fusion):
        super().__init__(profile, fusion)
        self.model, self.searcher = model, CtcSearch(model.units, fusion)
        self.denominator, self.silent = model.denominator, Frames(np.zeros((0, len(model.units)), np.float32))
        if self.denominator:  # the model has left more to the LMs
            self.usual_lm_weight, self.usual_letter_bonus = 1.25, 1.25
        self._unaided = self.denominator and CtcSearch(
            model.units, Fusion([DenominatorLm(self.denominator, model.units)])
        )

    def _fused(self, settings: SearchSettings) -> tuple[CtcSearch, Weights | None]:
        """The search to use, and its weights. A model trained with CTC-CRF needs an LM, so its own n-gram stands in."""
        if self._unaided and (settings.greedy or not any(settings.weights.lms)):
            return self._unaided, Weights(lms=(1.0,))
        return self.searcher, None if settings.greedy else settings.weights

    def lm_score(self, text: str, settings: SearchSettings) -> float:
        searcher, weights = self._fused(settings)
        return searcher.fusion.score(text, weights) if weights else 0.0

    def encode(self, clips: Sequence[Clip]) -> list[Frames]:
        return self.model.frames(clips)

    def first_pass(self, encoded: Sequence[Frames], settings: SearchSettings) -> list[NBest]:
        ranked = (self.ranked(one.scores, settings) if len(one.scores) else NBest().hypotheses for one in encoded)
        return [self.timed(own, one.scores, one.seconds) for own, one in zip(ranked, encoded, strict=True)]

    def ranked(self, frames: np.ndarray, settings: SearchSettings) -> list[Hypothesis]:
        searcher, weights = self._fused(settings)
        if settings.greedy or weights is None:
            texts = [searcher.greedy(self.denominator.posteriors(frames)[1] if self.denominator else frames)]
        else:
            texts = searcher.search(frames, weights, settings.beam, settings.nbest + 4, settings.margin)
        return merge(searcher.score(frames, texts, weights), self.profile.normalise)[: settings.nbest]

    def score(self, encoded: Frames, texts: Sequence[str]) -> list[float]:
        if not len(encoded.scores):
            return [-math.inf] * len(texts)
        scored = self.searcher.score(encoded.scores, texts, None)
        return [h.acoustic if self.model.units.covers(h.text) else -math.inf for h in scored]

    def timed(self, ranked: Sequence[Hypothesis], frames: np.ndarray, frame_seconds: float = FRAME_SECONDS) -> NBest:
        """The list, with what is known of its best hypothesis's words."""
        words = align_words(self.model.units, frames, ranked[0].text, frame_seconds)
        return self._with_lm_scores(NBest(tuple(ranked), words))
