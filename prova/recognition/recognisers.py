"""From clips to n-best lists, alike for every kind of model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import torch

from prova.corpus.audio import Clip
from prova.corpus.segmentation import speech_in
from prova.jobs.shards import by_seconds
from prova.lm.denominator import DenominatorLm
from prova.lm.fusion import Fusion, Weights
from prova.lm.number_skipping import NumberSkippingFusion
from prova.models import hardware
from prova.models.backbones import FRAME_SECONDS
from prova.models.network import Encoded, Network
from prova.models.pretrained import PretrainedCtc
from prova.search.alignment import align_words
from prova.search.attention import AttentionSearch, EncodedClip
from prova.search.ctc import CtcSearch
from prova.search.hypotheses import Hypothesis, NBest, SearchSettings, merge
from prova.text.profile import Profile

BATCH_SECONDS = 120.0
WHISPER_BATCH = 8


class Recogniser(ABC):
    usual_lm_weight: float  # where tuning starts,
    usual_letter_bonus = 1.0  # with this for each unit of that weight

    def __init__(self, profile: Profile, fusion: Fusion):
        self.profile, self.fusion = profile, fusion

    @abstractmethod
    def encode(self, clips: Sequence[Clip]) -> list[Any]:
        """What the acoustic model makes of clips of at most 30 s: all that a search needs."""

    @abstractmethod
    def search(self, encoded: Sequence[Any], settings: SearchSettings) -> list[NBest]: ...

    @abstractmethod
    def score(self, encoded: Any, texts: Sequence[str]) -> list[float]:
        """The acoustic log-probability of each text, for one clip."""

    def lm_score(self, text: str, settings: SearchSettings) -> float:
        """What a search with these settings adds to a text's acoustic score."""
        return 0.0 if settings.greedy else self.fusion.score(text, settings.weights)

    def _with_lm_scores(self, nbest: NBest) -> NBest:
        scores = self.fusion.letter_scores(nbest.text.split())
        words = tuple(replace(word, lm=score) for word, score in zip(nbest.words, scores, strict=True))
        priors = [lm.mean_score(nbest.text.split()) for lm in self.fusion.lms if lm.is_prior]
        return replace(nbest, words=words, features={"prior": round(priors[0], 4)} if priors else {})

    def silence(self, settings: SearchSettings) -> NBest:
        """The list for a clip with nothing in it."""
        return self.search([None], settings)[0]

    def transcribe(self, clips: Sequence[Clip], settings: SearchSettings) -> Iterator[NBest]:
        """One list a clip."""
        return self.nbests(clips, self.encode_batches(clips), settings)

    def encode_batches(self, clips: Sequence[Clip]) -> Iterator[list[Any]]:
        """`listen`, in batches, on the pieces of speech in clips of any length."""
        pieces = (piece for clip in clips for piece in speech_in(clip))
        return map(self.encode, by_seconds(pieces, BATCH_SECONDS, lambda piece: piece.duration))

    def nbests(self, clips: Sequence[Clip], encoded: Iterable[list[Any]], settings: SearchSettings) -> Iterator[NBest]:
        """One list a clip, from what `hear` gave."""
        nbests = (nbest for batch in encoded for nbest in self.search(batch, settings))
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

    def mean(tables: Sequence[dict[str, float]]) -> dict[str, float]:
        return {key: round(float(shares @ [table[key] for table in tables]), 4) for key in tables[0]}

    latents: dict[str, Any] = {}
    for name in nbests[0].latents:
        own = [nbest.latents[name] for nbest in nbests]
        if name == "bounds":
            latents[name] = [round(sum(column), 4) for column in zip(*filter(None, own), strict=True)]
        else:
            latents[name] = [word for piece in own for word in piece] if name == "switches" else mean(own)
    return NBest(tuple(joined), tuple(words), mean([nbest.features for nbest in nbests]), latents)


def run_network(network: Network, clips: Sequence[Clip]) -> list[Encoded | None]:
    """Each clip through the network alone, so that it cannot depend on its neighbours. None if it is silent."""
    features = network.inputs([(clip, 1.0) for clip in clips])
    network.eval()
    with torch.no_grad(), hardware.autocast():
        return [network([one]) if len(one.layers[network.cut]) else None for one in features]


@dataclass(frozen=True)
class Frames:
    scores: np.ndarray  # [frames, units] log-probabilities
    seconds: float = FRAME_SECONDS  # that one lasts
    encoded: Encoded | None = None  # kept only if the head is to run again


class CtcRecogniser(Recogniser):
    usual_lm_weight = 0.8

    def __init__(self, model: Network | PretrainedCtc, profile: Profile, fusion: Fusion):
        super().__init__(profile, fusion)
        self.model, self.searcher = model, CtcSearch(model.units, fusion)
        self.denominator = model.denominator if isinstance(model, Network) else None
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
        if isinstance(self.model, PretrainedCtc):
            posteriors = list(map(self.model.posteriors, clips))
            return [Frames(p, clip.duration / max(1, len(p))) for p, clip in zip(posteriors, clips, strict=True)]
        return list(map(self._frames, run_network(self.model, clips)))

    def _frames(self, encoded: Encoded | None) -> Frames:
        silent = np.zeros((0, len(self.model.units)), np.float32)
        return Frames(silent if encoded is None or encoded.ctc is None else encoded.ctc[0].cpu().numpy())

    def silence(self, settings: SearchSettings) -> NBest:
        return self._search(self._frames(None), settings)

    def search(self, encoded: Sequence[Frames], settings: SearchSettings) -> list[NBest]:
        return [self._search(frames, settings) for frames in encoded]

    def _search(self, encoded: Frames, settings: SearchSettings) -> NBest:
        if not len(encoded.scores):
            return self._with_lm_scores(NBest())
        return self.timed(self.ranked(encoded.scores, settings), encoded.scores, encoded.seconds)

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


class WhisperRecogniser(Recogniser):
    usual_lm_weight = 0.2  # its decoder is a language model already

    def __init__(self, network: Network, profile: Profile, fusion: Fusion, pretrained: bool):
        if any(lm.lacks_numbers for lm in fusion.lms):
            fusion = NumberSkippingFusion(fusion.lms, profile)
        super().__init__(profile, fusion)
        assert network.decoder and network.tokens
        self.network = network
        language = network.settings.language
        self.searcher = AttentionSearch(
            network.decoder, network.tokens, fusion, profile.normalise, language, pretrained
        )

    def encode(self, clips: Sequence[Clip]) -> list[EncodedClip | None]:
        pairs = zip(run_network(self.network, clips), clips, strict=True)
        return [EncodedClip(encoded.top[0].cpu(), clip.duration) if encoded else None for encoded, clip in pairs]

    def search(self, encoded: Sequence[EncodedClip | None], settings: SearchSettings) -> list[NBest]:
        weights, beam = settings.weights, settings.attention_beam
        if settings.greedy:
            weights, beam = weights.from_vector([0.0] * len(weights.vector)), 1
        nbests = [NBest()] * len(encoded)
        audible = sorted(((n, audio) for n, audio in enumerate(encoded) if audio), key=lambda pair: pair[1].duration)
        for start in range(0, len(audible), WHISPER_BATCH):
            numbers, batch = zip(*audible[start : start + WHISPER_BATCH], strict=True)
            with hardware.autocast():
                for number, audio, paths in zip(numbers, batch, self.searcher.paths(batch, weights, beam), strict=True):
                    nbests[number] = self.searcher.nbest(audio, paths, 1 if settings.greedy else settings.nbest)
        return list(map(self._with_lm_scores, nbests))

    def score(self, encoded: EncodedClip | None, texts: Sequence[str]) -> list[float]:
        with hardware.autocast():
            return self.searcher.score(encoded, texts) if encoded else [-math.inf] * len(texts)
