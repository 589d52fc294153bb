"""Estimating a mixture of n-gram models from normalised texts, and weighing the texts by cross-validation."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from prova.lm.arpa import Arpa, write_arpa
from prova.lm.kneser_ney import BOS, NgramCounts, fit_mixture
from prova.lm.texts import HeldOut, Text, spelled_stretches
from prova.lm.tokens import END, Tokeniser
from prova.text.profile import Profile

FOLDS = 5
MOST_HELD_OUT = 200_000  # tokens to fit the weights on
SENTENCE_WORDS = 10  # how long a sentence is taken to be, where a word list cannot tell


class Mixture:
    """One model a text, over one vocabulary. An `earlier` LM is one more model, after theirs.

    A word list says which words there are, but not which follows which, nor where sentences end. So a word model counts
    its words as unigrams only, and a model of letters or subwords learns their spelling from them in a random order.
    """

    def __init__(
        self,
        texts: Sequence[Text],
        tokeniser: Tokeniser,
        order: int,
        profile: Profile | None,
        earlier: Arpa | None = None,
    ):
        self.texts, self.tokeniser, self.order, self.profile = texts, tokeniser, order, profile
        lists, by_word = list(map(self._listed, texts)), tokeniser.unit == "word"
        sentences = (text.sentences + ([] if by_word else _strung(own)) for text, own in zip(texts, lists, strict=True))
        unigrams = [own + Counter({END: own.total() // SENTENCE_WORDS}) for own in lists if by_word]
        vocabulary, ngrams = (earlier.vocabulary, earlier.longest()) if earlier else ([], [])
        self.counts = NgramCounts(list(map(self._tokens, sentences)), order, vocabulary, unigrams, ngrams)
        self.models = [self.counts.estimate(number) for number in range(len(texts))]
        self.models += [earlier.estimate(self.counts)] if earlier else []

    def _listed(self, text: Text) -> Counter[str]:
        words = Counter[str]()
        for entry, count in text.entries.items():
            for stretch in spelled_stretches([entry], self.profile):
                words.update(dict.fromkeys(stretch.split(), count))
        return words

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
        return weights_for(np.concatenate(folds, axis=1))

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


def weights_for(held_out: np.ndarray) -> np.ndarray:
    """The weights that best fit probabilities of [models, tokens], of which none is 0."""
    held_out = held_out[:, :: 1 + held_out.shape[1] // MOST_HELD_OUT]
    tokens = fit_mixture(held_out) * held_out.shape[1] + 1  # one more each, so that no text drops out
    return tokens / tokens.sum()


def _strung(words: Iterable[str]) -> list[str]:
    """The words as sentences, in a fixed random order."""
    random.Random(0).shuffle(shuffled := sorted(words))
    return [" ".join(shuffled[start : start + SENTENCE_WORDS]) for start in range(0, len(shuffled), SENTENCE_WORDS)]
