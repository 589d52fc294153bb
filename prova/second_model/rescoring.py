"""A second acoustic model, for the embedded language, whose words compete with the first's at switches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
from pydantic import NonNegativeFloat
from rapidfuzz.distance import Levenshtein
from rapidfuzz.fuzz import partial_ratio_alignment
from scipy.ndimage import uniform_filter

from prova.corpus.audio import Clip
from prova.latents.decoding import IMPOSSIBLE
from prova.lm.identifier import Identifier
from prova.recognition.recognisers import Recogniser
from prova.scoring.edits import word_errors
from prova.search.hypotheses import Hypothesis, NBest, SearchSettings
from prova.settings import Settings
from prova.text.tags import Kind

SWITCHED = 0.3  # the posterior from which a word is worth a second opinion
CONTEXT = 1.5  # seconds heard on each side of the switched words, since Whisper makes little of a word alone
SHORTEST, FARTHEST = 3, 0.5  # a word of the second model needs so many letters, and is this near the first's
LONGEST_ENDING = 12
THEIRS = SearchSettings(beam=32, attention_beam=5, nbest=5)


class RescoringWeights(Settings):
    """What the second model's opinion counts for, beside the first model's scores."""

    letters: NonNegativeFloat = 0.0  # for each letter of a word that it did not hear
    word: NonNegativeFloat = 0.0  # for a root that it wrote as a word


@dataclass(frozen=True)
class Candidates:
    """The rivals for one or two words of the first model's best hypothesis."""

    places: range
    phrases: list[str]
    table: (
        np.ndarray
    )  # [phrases, 3]: what each gains on those words, in the first model's score and the two weighted terms


class Replacement(NamedTuple):
    gain: float
    places: range
    phrase: str


Encoding = tuple[Clip, Any]


class TwoModelRecogniser(Recogniser):
    def __init__(self, first: Recogniser, second: Recogniser, weights: RescoringWeights, identifier: Identifier | None):
        """The `identifier` labels switches for a first model that cannot."""
        super().__init__(first.profile, first.fusion)
        self.first, self.second, self.rivalry, self.identifier = first, second, weights, identifier
        self.usual_lm_weight, self.usual_letter_bonus = first.usual_lm_weight, first.usual_letter_bonus

    def encode(self, clips: Sequence[Clip]) -> list[Encoding]:
        return list(zip(clips, self.first.encode(clips), strict=True))

    def score(self, encoded: Encoding, texts: Sequence[str]) -> list[float]:
        return self.first.score(encoded[1], texts)

    def silence(self, settings: SearchSettings) -> NBest:
        return self._labelled(self.first.silence(settings))

    def search(self, encoded: Sequence[Encoding], settings: SearchSettings) -> list[NBest]:
        return [self.rescored(*case, settings) for case in self.candidates(encoded, settings)]

    def _labelled(self, nbest: NBest) -> NBest:
        if not self.identifier:
            return nbest
        switches = self.identifier.posteriors(nbest.text.split()).round(4).tolist()
        return replace(nbest, latents={"bounds": [], **nbest.latents, "switches": switches})

    def candidates(self, encoded: Sequence[Encoding], settings: SearchSettings) -> list[tuple[NBest, list[Candidates]]]:
        nbests = list(map(self._labelled, self.first.search([own for _, own in encoded], settings)))
        places = [
            [n for n, q in enumerate(nbest.latents["switches"]) if 1 - q[Kind.MATRIX] >= SWITCHED] for nbest in nbests
        ]
        spans = {n: _span(encoded[n][0], nbests[n], own) for n, own in enumerate(places) if own}
        others = dict(zip(spans, self.second.transcribe(list(spans.values()), THEIRS), strict=True))
        return [
            (
                nbest,
                [self._candidates_at(nbest, one, others[n], encoded[n], settings) for one in _stretches(nbest, own)],
            )
            for n, (nbest, own) in enumerate(zip(nbests, places, strict=True))
        ]

    def lm_score(self, text: str, settings: SearchSettings) -> float:
        return self.first.lm_score(text, settings)

    def _candidates_at(
        self, nbest: NBest, places: range, theirs: NBest, encoded: Encoding, settings: SearchSettings
    ) -> Candidates:
        words, shares = nbest.text.split(), theirs.posteriors(0.3).tolist()
        old, alone = words[places.start : places.stop], len(places) == 1
        alike = (other for h in nbest.hypotheses if alone and len(other := h.text.split()) == len(words))
        own = [" ".join(old), *(other[places.start] for other in alike)]
        support: dict[str, dict[int, float]] = {word: {} for word in own}  # the share of each hypothesis with its root
        for rank, hypothesis in enumerate(theirs.hypotheses):
            roots = hypothesis.text.split()
            roots += list(map(" ".join, pairwise(roots))) if alone else []  # the first model may have glued two words
            for phrase in (phrase for root in roots for phrase in root_substitutions(root, "".join(old))):
                support.setdefault(phrase, {})[rank] = shares[rank]
        texts = [" ".join([*words[: places.start], phrase, *words[places.stop :]]) for phrase in support]
        spelled = [h.text.replace(" ", "") for h in theirs.hypotheses]
        table = [
            (
                max(acoustic, IMPOSSIBLE) + self.lm_score(text, settings),
                -np.dot(shares, [edits_to_nearest(phrase.replace(" ", ""), other) for other in spelled]),
                sum(support[phrase].values()),
            )
            for phrase, text, acoustic in zip(support, texts, self.score(encoded, texts), strict=True)
        ]
        return Candidates(places, list(support), np.array(table) - table[0])

    def rescored(self, nbest: NBest, candidates: Sequence[Candidates], settings: SearchSettings) -> NBest:
        """The list with the winners at its head. Each shares out the time of the words that it beat."""
        if not (edits := best_replacements(candidates, self.rivalry)):
            return nbest
        text, words, switches = replaced_text(nbest, edits), list(nbest.words), list(nbest.latents["switches"])
        for _, places, phrase in edits:
            beaten, count = words[places.start : places.stop], len(phrase.split())
            times = np.linspace(beaten[0].start, beaten[-1].end, count + 1).tolist()
            weakest = min(beaten, key=lambda word: word.acoustic)
            words[places.start : places.stop] = [replace(weakest, start=a, end=b) for a, b in pairwise(times)]
            switches[places.start : places.stop] = [switches[places.start]] * count
        lm = self.lm_score(text, settings)
        best = Hypothesis(text, nbest.hypotheses[0].score + sum(edit.gain for edit in edits) - lm, lm)
        ranked = (best, *(h for h in nbest.hypotheses if h.text != text))[: len(nbest.hypotheses)]
        return self._labelled(NBest(ranked, tuple(words), nbest.features, nbest.latents | {"switches": switches}))


def best_replacements(candidates: Sequence[Candidates], weights: RescoringWeights) -> list[Replacement]:
    """Of those that overlap, the one that gains most. The last in the text comes first."""
    offers, edits = [], list[Replacement]()
    for one in candidates if weights != RescoringWeights() else ():
        gains = one.table @ [1, weights.letters, weights.word]
        offers.append(Replacement(float(gains.max()), one.places, one.phrases[int(gains.argmax())]))
    for offer in sorted(offers, key=lambda offer: -offer.gain):
        if offer.gain > 0 and not any(place in edit.places for edit in edits for place in offer.places):
            edits.append(offer)
    return sorted(edits, key=lambda edit: -edit.places.start)


def replaced_text(nbest: NBest, edits: Sequence[Replacement]) -> str:
    words = nbest.text.split()
    for _, places, phrase in edits:
        words[places.start : places.stop] = [phrase]
    return " ".join(words)


def _stretches(nbest: NBest, places: Sequence[int]) -> list[range]:
    """Each switched word, and the same with the next, which may be its ending or the rest of its root."""
    return [range(place, stop) for place in places for stop in (place + 1, place + 2) if stop <= len(nbest.words)]


def _span(clip: Clip, nbest: NBest, places: Sequence[int]) -> Clip:
    start = max(0.0, nbest.words[places[0]].start - CONTEXT)
    end = min(clip.duration, nbest.words[places[-1]].end + CONTEXT)
    return replace(clip, start=clip.start + start, duration=end - start)


def root_substitutions(root: str, word: str) -> list[str]:
    """`root` in place of each start of `word` that is nearest to it, with the rest kept as an ending."""
    cuts = range(max(1, len(word) - LONGEST_ENDING), len(word) + 1)
    distances = [Levenshtein.distance(root, word[:cut]) for cut in cuts]
    if len(root) < SHORTEST or min(distances) > FARTHEST * len(root):
        return []
    return [root + word[cut:] for cut, distance in zip(cuts, distances, strict=True) if distance == min(distances)]


def edits_to_nearest(phrase: str, text: str) -> int:
    """The edits between a phrase and the stretch of `text` that is most like it."""
    found = partial_ratio_alignment(phrase, text) if len(text) > len(phrase) else None
    return Levenshtein.distance(phrase, text[found.dest_start : found.dest_end] if found else text)


def tune_rescoring(cases: Sequence[tuple[NBest, list[Candidates]]], references: Sequence[str]) -> RescoringWeights:
    """By word errors, averaged with the neighbouring points of the grid. All zeros leaves the first model alone."""
    letters, words = (0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0), (0.0, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0)
    grid = [RescoringWeights(letters=a, word=b) for a, b in product(letters, words)]

    def errors_under(weights: RescoringWeights) -> int:
        texts = (replaced_text(nbest, best_replacements(candidates, weights)) for nbest, candidates in cases)
        return word_errors(references, texts).errors

    errors = np.array(list(map(errors_under, grid)))
    smooth = errors + uniform_filter(errors.reshape(len(letters), -1).astype(float), 3, mode="nearest").ravel()
    return grid[int(np.where(errors <= errors[0], smooth, np.inf).argmin())]
