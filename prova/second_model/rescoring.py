"""A second acoustic model, for the embedded language, whose words compete with the first's at switches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import NamedTuple, cast

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.fuzz import partial_ratio_alignment
from scipy.ndimage import uniform_filter

from prova.corpus.audio import Clip
from prova.latents.posteriors import KEY, with_switches
from prova.lm.fusion import Fusion
from prova.lm.identifier import Identifier
from prova.recognition.build import pretrained_recogniser
from prova.recognition.model_config import ModelConfig
from prova.recognition.recognisers import FirstPass, Recogniser
from prova.scoring.edits import word_errors
from prova.search.hypotheses import IMPOSSIBLE, Hypothesis, NBest, SearchSettings
from prova.second_model.settings import RescoringWeights, SavedFields
from prova.text.tags import Kind

SWITCHED = 0.3  # the posterior from which a word is worth a second opinion
CONTEXT = 1.5  # seconds on each side of the switched words, since Whisper makes little of a word alone
SHORTEST, FARTHEST = 3, 0.5  # a word of the second model needs so many letters, and is this near the first's
LONGEST_ENDING = 12
THEIRS = SearchSettings(beam=32, attention_beam=5, nbest=5)


@dataclass(frozen=True)
class Candidates:
    """The alternatives for one or two words of the first model's best hypothesis."""

    places: range
    phrases: list[str]
    table: np.ndarray  # [phrases, 3]: each one's gain on those words, by the first model and the two weighted terms


class Replacement(NamedTuple):
    gain: float
    places: range
    phrase: str


Offered = tuple[FirstPass, list[Candidates]]


def second_model_rescorer(config: ModelConfig, _: Recogniser) -> "SecondModelRescorer | None":
    if not (second := cast(SavedFields, config).second):
        return None
    recogniser = pretrained_recogniser(second.acoustic, config.language, Fusion())
    return SecondModelRescorer(recogniser, second.rivalry, second.identifier)


@dataclass(frozen=True)
class SecondModelRescorer:
    second: Recogniser
    weights: RescoringWeights
    identifier: Identifier | None  # labels switches for a first model that cannot

    def rescore(self, batch: Sequence[FirstPass], settings: SearchSettings) -> list[NBest]:
        return [self.rescored(*pair, settings) for pair in self.candidates(batch, settings)]

    def _labelled(self, nbest: NBest) -> NBest:
        if not self.identifier:
            return nbest
        return with_switches(nbest, self.identifier.posteriors(nbest.text.split()).round(4).tolist())

    def candidates(self, batch: Sequence[FirstPass], settings: SearchSettings) -> list[Offered]:
        """Find each clip's switched words, and what the second model offers in their place."""
        batch = [first._replace(nbest=self._labelled(first.nbest)) for first in batch]
        switches = (first.nbest.notes[KEY]["switches"] for first in batch)
        places = [[n for n, q in enumerate(own) if 1 - q[Kind.MATRIX] >= SWITCHED] for own in switches]
        spans = {n: _span(batch[n].clip, batch[n].nbest, own) for n, own in enumerate(places) if own}
        others = dict(zip(spans, self.second.transcribe(list(spans.values()), THEIRS), strict=True))
        return [
            (first, [self._candidates_at(first, one, others[n], settings) for one in _stretches(first.nbest, own)])
            for n, (first, own) in enumerate(zip(batch, places, strict=True))
        ]

    def _candidates_at(self, first: FirstPass, places: range, theirs: NBest, settings: SearchSettings) -> Candidates:
        nbest, recogniser = first.nbest, first.recogniser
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
                max(acoustic, IMPOSSIBLE) + recogniser.lm_score(text, settings),
                -np.dot(shares, [edits_to_nearest(phrase.replace(" ", ""), other) for other in spelled]),
                sum(support[phrase].values()),
            )
            for phrase, text, acoustic in zip(support, texts, recogniser.score(first.encoded, texts), strict=True)
        ]
        return Candidates(places, list(support), np.array(table) - table[0])

    def rescored(self, first: FirstPass, candidates: Sequence[Candidates], settings: SearchSettings) -> NBest:
        """Put the best replacements at the head of the list. Each shares out the time of the words that it beat."""
        nbest = first.nbest
        if not (edits := best_replacements(candidates, self.weights)):
            return nbest
        text, words, switches = replaced_text(nbest, edits), list(nbest.words), list(nbest.notes[KEY]["switches"])
        for _, places, phrase in edits:
            beaten, count = words[places.start : places.stop], len(phrase.split())
            times = np.linspace(beaten[0].start, beaten[-1].end, count + 1).tolist()
            weakest = min(beaten, key=lambda word: word.acoustic)
            words[places.start : places.stop] = [replace(weakest, start=a, end=b) for a, b in pairwise(times)]
            switches[places.start : places.stop] = [switches[places.start]] * count
        lm = first.recogniser.lm_score(text, settings)
        best = Hypothesis(text, nbest.hypotheses[0].score + sum(edit.gain for edit in edits) - lm, lm)
        ranked = (best, *(h for h in nbest.hypotheses if h.text != text))[: len(nbest.hypotheses)]
        return self._labelled(with_switches(replace(nbest, hypotheses=ranked, words=tuple(words)), switches))


def best_replacements(candidates: Sequence[Candidates], weights: RescoringWeights) -> list[Replacement]:
    """Choose the replacements: of any that overlap, the one that gains most. The last in the text comes first."""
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
    """Put `root` in place of each start of `word` that is nearest to it, keeping the rest as an ending."""
    cuts = range(max(1, len(word) - LONGEST_ENDING), len(word) + 1)
    distances = [Levenshtein.distance(root, word[:cut]) for cut in cuts]
    if len(root) < SHORTEST or min(distances) > FARTHEST * len(root):
        return []
    return [root + word[cut:] for cut, distance in zip(cuts, distances, strict=True) if distance == min(distances)]


def edits_to_nearest(phrase: str, text: str) -> int:
    """The edits between a phrase and the stretch of `text` that is most like it."""
    found = partial_ratio_alignment(phrase, text) if len(text) > len(phrase) else None
    return Levenshtein.distance(phrase, text[found.dest_start : found.dest_end] if found else text)


def tune_rescoring(offered: Sequence[Offered], references: Sequence[str]) -> RescoringWeights:
    """Choose weights by word errors, averaged with the grid's neighbours. All zeros leaves the first model alone."""
    letters, words = (0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0), (0.0, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0)
    grid = [RescoringWeights(letters=a, word=b) for a, b in product(letters, words)]

    def errors_under(weights: RescoringWeights) -> int:
        texts = (replaced_text(first.nbest, best_replacements(candidates, weights)) for first, candidates in offered)
        return word_errors(references, texts).errors

    errors = np.array(list(map(errors_under, grid)))
    smooth = errors + uniform_filter(errors.reshape(len(letters), -1).astype(float), 3, mode="nearest").ravel()
    return grid[int(np.where(errors <= errors[0], smooth, np.inf).argmin())]
