"""From clips to n-best lists, alike for every kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import torch

from prova.corpus.audio import Clip
from prova.corpus.segmentation import speech_in
from prova.lm.fusion import Fusion
from prova.models import hardware
from prova.models.backbones import FRAME_SECONDS
from prova.models.features import by_seconds
from prova.models.network import Encoded, Network
from prova.models.pretrained import PretrainedCtc
from prova.search.attention import AttentionSearch, Audio
from prova.search.ctc import CtcSearch
from prova.search.hypotheses import Hypothesis, NBest, SearchSettings, merge
from prova.text.profile import Profile

BATCH_SECONDS = 120.0
WHISPER_BATCH = 8


class Recogniser(ABC):
    usual_lm_weight: float  # where tuning starts

    def __init__(self, profile: Profile, fusion: Fusion):
        self.profile, self.fusion = profile, fusion

    @abstractmethod
    def listen(self, clips: Sequence[Clip]) -> list[Any]:
        """What the acoustic model makes of clips of at most 30 s: all that a search needs."""

    @abstractmethod
    def search(self, heard: Sequence[Any], settings: SearchSettings) -> list[NBest]: ...

    def _with_lm_scores(self, nbest: NBest) -> NBest:
        scores = self.fusion.letter_scores(nbest.text.split())
        return replace(nbest, words=tuple(replace(w, lm=score) for w, score in zip(nbest.words, scores, strict=True)))

    def forget(self) -> None:
        """Free the cached LM states."""
        self.fusion.forget()

    def transcribe(self, clips: Sequence[Clip], settings: SearchSettings) -> Iterator[NBest]:
        """One list a clip."""
        return self.lists(clips, self.hear(clips), settings)

    def hear(self, clips: Sequence[Clip]) -> Iterator[list[Any]]:
        """`listen`, in batches, on the pieces of speech in clips of any length."""
        pieces = (piece for clip in clips for piece in speech_in(clip))
        return map(self.listen, by_seconds(pieces, BATCH_SECONDS, lambda piece: piece.duration))

    def lists(self, clips: Sequence[Clip], heard: Iterable[list[Any]], settings: SearchSettings) -> Iterator[NBest]:
        """One list a clip, from what `hear` gave."""
        lists = (nbest for batch in heard for nbest in self.search(batch, settings))
        for clip in clips:
            pieces = speech_in(clip)
            yield join(clip, pieces, list(islice(lists, len(pieces))), settings.nbest)


def join(clip: Clip, pieces: Sequence[Clip], lists: Sequence[NBest], size: int) -> NBest:
    """The best concatenations of the hypotheses of a clip's pieces."""
    if list(pieces) == [clip]:
        return lists[0]
    joined, words = [Hypothesis("", 0.0)], []
    for piece, nbest in zip(pieces, lists, strict=True):
        pairs = sorted(((a, b) for a in joined for b in nbest.hypotheses), key=lambda p: -p[0].score - p[1].score)
        texts: dict[str, Hypothesis] = {}
        for a, b in pairs[:size]:
            text = f"{a.text} {b.text}".strip()
            texts.setdefault(text, Hypothesis(text, a.acoustic + b.acoustic, a.lm + b.lm))
        joined = list(texts.values())
        offset = piece.start - clip.start
        words += [replace(word, start=word.start + offset, end=word.end + offset) for word in nbest.words]
    return NBest(tuple(joined), tuple(words))


def encode(network: Network, clips: Sequence[Clip]) -> list[Encoded | None]:
    """Each clip through the network alone, so that it cannot depend on its neighbours. None if it is silent."""
    features = network.inputs([(clip, 1.0) for clip in clips])
    network.eval()
    with torch.no_grad(), hardware.autocast():
        return [network([one]) if len(one.layers[network.cut]) else None for one in features]


class CtcRecogniser(Recogniser):
    usual_lm_weight = 0.8

    def __init__(self, model: Network | PretrainedCtc, profile: Profile, fusion: Fusion):
        super().__init__(profile, fusion)
        self.model, self.searcher = model, CtcSearch(model.units, fusion)

    def listen(self, clips: Sequence[Clip]) -> list[tuple[np.ndarray, float]]:
        """Each clip's [frames, units] log-probabilities, and the seconds a frame lasts."""
        if isinstance(self.model, PretrainedCtc):
            posteriors = list(map(self.model.posteriors, clips))
            return [(p, clip.duration / max(1, len(p))) for p, clip in zip(posteriors, clips, strict=True)]
        silence = np.zeros((0, len(self.model.units)), np.float32)
        return [
            (silence if encoded is None or encoded.ctc is None else encoded.ctc[0].cpu().numpy(), FRAME_SECONDS)
            for encoded in encode(self.model, clips)
        ]

    def search(self, heard: Sequence[tuple[np.ndarray, float]], settings: SearchSettings) -> list[NBest]:
        return [self._search(frames, seconds, settings) if len(frames) else NBest() for frames, seconds in heard]

    def _search(self, frames: np.ndarray, frame_seconds: float, settings: SearchSettings) -> NBest:
        if settings.greedy:
            texts, weights = [self.searcher.greedy(frames)], None
        else:
            weights = settings.weights
            texts = self.searcher.search(frames, weights, settings.beam, settings.nbest + 4, settings.margin)
        ranked = merge(self.searcher.score(frames, texts, weights), self.profile.normalise)[: settings.nbest]
        return self.timed(ranked, frames, frame_seconds)

    def timed(self, ranked: Sequence[Hypothesis], frames: np.ndarray, frame_seconds: float = FRAME_SECONDS) -> NBest:
        """The list, with what is known of its best hypothesis's words."""
        return self._with_lm_scores(NBest(tuple(ranked), self.searcher.align(frames, ranked[0].text, frame_seconds)))

    def forget(self) -> None:
        self.searcher.forget()


class WhisperRecogniser(Recogniser):
    usual_lm_weight = 0.2  # its decoder is a language model already

    def __init__(self, network: Network, profile: Profile, fusion: Fusion, stock: bool):
        super().__init__(profile, fusion)
        assert network.decoder and network.tokens
        self.network = network
        language = network.settings.language
        self.searcher = AttentionSearch(network.decoder, network.tokens, fusion, profile.normalise, language, stock)

    def listen(self, clips: Sequence[Clip]) -> list[Audio | None]:
        pairs = zip(encode(self.network, clips), clips, strict=True)
        return [Audio(encoded.top[0].cpu(), clip.duration) if encoded else None for encoded, clip in pairs]

    def search(self, heard: Sequence[Audio | None], settings: SearchSettings) -> list[NBest]:
        weights, beam = settings.weights, settings.attention_beam
        if settings.greedy:
            weights, beam = weights.from_vector([0.0] * len(weights.vector)), 1
        lists = [NBest()] * len(heard)
        audible = sorted(((n, audio) for n, audio in enumerate(heard) if audio), key=lambda pair: pair[1].duration)
        for start in range(0, len(audible), WHISPER_BATCH):
            numbers, batch = zip(*audible[start : start + WHISPER_BATCH], strict=True)
            for number, audio, paths in zip(numbers, batch, self.searcher.paths(batch, weights, beam), strict=True):
                lists[number] = self.searcher.nbest(audio, paths, 1 if settings.greedy else settings.nbest)
        return list(map(self._with_lm_scores, lists))
