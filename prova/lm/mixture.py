"""Estimating a mixture of n-gram models from normalised texts, and weighing the texts by cross-validation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prova.lm.arpa import write_arpa
from prova.lm.kneser_ney import BOS, NgramCounts, fit_mixture
from prova.lm.texts import HeldOut, spelled_stretches
from prova.lm.tokens import Tokeniser
from prova.text.profile import Profile

FOLDS = 5
MOST_HELD_OUT = 200_000  # tokens to fit the weights on


@dataclass(frozen=True)
class Text:
    name: str
    sentences: list[str]  # normalised
    transcripts: Path | None = None  # the data directory that they come from


class Mixture:
    """One model a text, over one vocabulary."""

    def __init__(self, texts: Sequence[Text], tokeniser: Tokeniser, order: int, profile: Profile | None):
        self.texts, self.tokeniser, self.order, self.profile = texts, tokeniser, order, profile
        self.counts = NgramCounts([self._tokens(text.sentences) for text in texts], order)
        self.models = [self.counts.estimate(number) for number in range(len(texts))]

    def _tokens(self, sentences: Iterable[str]) -> Iterator[list[str]]:
        return map(self.tokeniser.sentence, spelled_stretches(sentences, self.profile))

    def probabilities(self, sentences: Iterable[str]) -> np.ndarray:
        """The probabilities of the known tokens of held-out sentences, as [texts, tokens]."""
        tokens = list(self._tokens(sentences))
        scored = (self.counts.probabilities(model, tokens) for model in self.models)
        return np.array([found[numbers > BOS] for numbers, found in scored])

    def cross_validated_weights(self) -> np.ndarray | None:
        """The weights under which the transcripts are likeliest, each fold being left out of the models that score it.

        Folds are contiguous, since neighbouring sentences share a speaker and a topic. None if there is too little.
        """
        own = [number for number, text in enumerate(self.texts) if text.transcripts]
        if len(self.texts) < 2 or sum(len(self.texts[number].sentences) for number in own) < 2:
            return None
        folds = [scored for fold in range(FOLDS) if (scored := self._fold(own, fold)) is not None]
        if not folds:
            return None
        held_out = np.concatenate(folds, axis=1)
        held_out = held_out[:, :: 1 + held_out.shape[1] // MOST_HELD_OUT]
        tokens = fit_mixture(held_out) * held_out.shape[1] + 1  # one more each, so that no text drops out
        return tokens / tokens.sum()

    def _fold(self, own: Sequence[int], fold: int) -> np.ndarray | None:
        """As `probabilities`, for one fold of the transcripts. Only the transcripts' models are estimated again."""
        left_out, kept = [], []
        for sentences in (self.texts[number].sentences for number in own):
            first, last = (len(sentences) * edge // FOLDS for edge in (fold, fold + 1))
            left_out += sentences[first:last]
            kept.append(sentences[:first] + sentences[last:])
        if not (scored := list(self._tokens(left_out))):
            return None
        repeats = HeldOut(left_out)  # a prompt that several people read
        rest = [self._tokens(sentence for sentence in sentences if sentence not in repeats) for sentences in kept]
        counts = NgramCounts(rest, self.order, vocabulary=self.counts.index)
        rows, seen = [], np.zeros(len(counts.index), bool)
        for number, model in enumerate(self.models):
            source, place = (counts, own.index(number)) if number in own else (self.counts, number)
            tokens, found = source.probabilities(counts.estimate(place) if number in own else model, scored)
            rows.append(found)
            seen |= source.orders[0].counts[place] > 0
        known = (tokens > BOS) & seen[tokens]
        return np.array(rows)[:, known] if known.any() else None

    def write(self, folder: Path, weights: Sequence[float]) -> None:
        write_arpa(folder / "lm.arpa", self.counts, self.models, weights)
        if self.tokeniser.subwords:
            (folder / "subwords.model").write_bytes(self.tokeniser.subwords)
