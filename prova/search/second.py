"""A second acoustic model, for the embedded language, whose words compete with the first's at switches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat
from rapidfuzz.distance import Levenshtein
from rapidfuzz.fuzz import partial_ratio_alignment
from scipy.ndimage import uniform_filter

from prova.corpus.audio import Clip
from prova.lm.identifier import Identifier
from prova.search.hypotheses import Hypothesis, NBest, SearchSettings
from prova.search.latents import IMPOSSIBLE
from prova.search.recogniser import Recogniser
from prova.settings import Settings
from prova.text.tags import Kind

SWITCHED = 0.3  # the posterior from which a word is worth a second opinion
CONTEXT = 1.5  # seconds heard on each side of the switched words, since Whisper makes little of a word alone
SHORTEST, FARTHEST = 3, 0.5  # a word of the second model needs so many letters, and is this near the first's
LONGEST_ENDING = 12
THEIRS = SearchSettings(beam=32, attention_beam=5, nbest=5)


class Rivalry(Settings):
    """What the second model's opinion counts for, beside the first model's scores."""

    letters: NonNegativeFloat = 0.0  # for each letter of a word that it did not hear
    word: NonNegativeFloat = 0.0  # for a root that it wrote as a word


@dataclass(frozen=True)
class Contest:
    """The rivals for one word of the first model's best hypothesis, which is the first of them."""

    place: int
    phrases: list[str]
    table: np.ndarray  # [phrases, 3]: the first model's score, then what `Rivalry` multiplies

    def winner(self, rivalry: Rivalry) -> int:
        return int((self.table @ [1, rivalry.letters, rivalry.word]).argmax()) if rivalry != Rivalry() else 0


Heard = tuple[Clip, Any]


class TwoModelRecogniser(Recogniser):
    def __init__(self, first: Recogniser, second: Recogniser, rivalry: Rivalry, identifier: Identifier | None):
        """The `identifier` labels switches for a first model that cannot."""
        super().__init__(first.profile, first.fusion)
        self.first, self.second, self.rivalry, self.identifier = first, second, rivalry, identifier
        self.usual_lm_weight = first.usual_lm_weight

    def listen(self, clips: Sequence[Clip]) -> list[Heard]:
        return list(zip(clips, self.first.listen(clips), strict=True))

    def score(self, heard: Heard, texts: Sequence[str]) -> list[float]:
        return self.first.score(heard[1], texts)

    def silence(self, settings: SearchSettings) -> NBest:
        return self._labelled(self.first.silence(settings))

    def search(self, heard: Sequence[Heard], settings: SearchSettings) -> list[NBest]:
        return [self.settled(*case, settings) for case in self.contests(heard, settings)]

    def _labelled(self, nbest: NBest) -> NBest:
        if not self.identifier:
            return nbest
        switches = self.identifier.posteriors(nbest.text.split()).round(4).tolist()
        return replace(nbest, latents={"bounds": [], **nbest.latents, "switches": switches})

    def contests(self, heard: Sequence[Heard], settings: SearchSettings) -> list[tuple[NBest, list[Contest]]]:
        lists = list(map(self._labelled, self.first.search([own for _, own in heard], settings)))
        places = [
            [n for n, q in enumerate(nbest.latents["switches"]) if 1 - q[Kind.MATRIX] >= SWITCHED] for nbest in lists
        ]
        spans = {n: _span(heard[n][0], lists[n], own) for n, own in enumerate(places) if own}
        opinions = dict(zip(spans, self.second.transcribe(list(spans.values()), THEIRS), strict=True))
        return [
            (nbest, [self._contest(nbest, place, opinions[n], heard[n], settings) for place in own])
            for n, (nbest, own) in enumerate(zip(lists, places, strict=True))
        ]

    def _fused(self, text: str, settings: SearchSettings) -> float:
        return 0.0 if settings.greedy else self.fusion.score(text, settings.weights)

    def _contest(self, nbest: NBest, place: int, opinion: NBest, heard: Heard, settings: SearchSettings) -> Contest:
        words, shares = nbest.text.split(), opinion.posteriors(0.3).tolist()
        own = [other[place] for h in nbest.hypotheses if len(other := h.text.split()) == len(words)]
        backing: dict[str, dict[int, float]] = {word: {} for word in own}  # the share of each hypothesis with its root
        for rank, hypothesis in enumerate(opinion.hypotheses):
            for phrase in (phrase for root in hypothesis.text.split() for phrase in grafts(root, words[place])):
                backing.setdefault(phrase, {})[rank] = shares[rank]
        texts = [" ".join([*words[:place], phrase, *words[place + 1 :]]) for phrase in backing]
        spelled = [h.text.replace(" ", "") for h in opinion.hypotheses]
        table = [
            (
                max(acoustic, IMPOSSIBLE) + self._fused(text, settings),
                -np.dot(shares, [unheard(phrase, other) for other in spelled]),
                sum(backing[phrase].values()),
            )
            for phrase, text, acoustic in zip(backing, texts, self.score(heard, texts), strict=True)
        ]
        return Contest(place, list(backing), np.array(table))

    def settled(self, nbest: NBest, contests: Sequence[Contest], settings: SearchSettings) -> NBest:
        """The list with the winners at its head. Each has the place, and so the times, of the word it beat."""
        text = decided(nbest, contests, self.rivalry)
        if text == nbest.text:
            return nbest
        weights, lm = [1, self.rivalry.letters, self.rivalry.word], self._fused(text, settings)
        gain = sum(float((c.table[c.winner(self.rivalry)] - c.table[0]) @ weights) for c in contests)
        best = Hypothesis(text, nbest.hypotheses[0].score + gain - lm, lm)
        ranked = (best, *(h for h in nbest.hypotheses if h.text != text))[: len(nbest.hypotheses)]
        return self._labelled(replace(nbest, hypotheses=ranked))


def decided(nbest: NBest, contests: Sequence[Contest], rivalry: Rivalry) -> str:
    winners = {contest.place: contest.phrases[contest.winner(rivalry)] for contest in contests}
    return " ".join(winners.get(place, word) for place, word in enumerate(nbest.text.split()))


def _span(clip: Clip, nbest: NBest, places: Sequence[int]) -> Clip:
    start = max(0.0, nbest.words[places[0]].start - CONTEXT)
    end = min(clip.duration, nbest.words[places[-1]].end + CONTEXT)
    return replace(clip, start=clip.start + start, duration=end - start)


def grafts(root: str, word: str) -> list[str]:
    """`root` in place of each start of `word` that is nearest to it, with the rest kept as an ending."""
    cuts = range(max(1, len(word) - LONGEST_ENDING), len(word) + 1)
    distances = [Levenshtein.distance(root, word[:cut]) for cut in cuts]
    if len(root) < SHORTEST or min(distances) > FARTHEST * len(root):
        return []
    return [root + word[cut:] for cut, distance in zip(cuts, distances, strict=True) if distance == min(distances)]


def unheard(phrase: str, text: str) -> int:
    """The edits between a phrase and the stretch of `text` that is most like it."""
    found = partial_ratio_alignment(phrase, text) if len(text) > len(phrase) else None
    return Levenshtein.distance(phrase, text[found.dest_start : found.dest_end] if found else text)


def tune_rivalry(cases: Sequence[tuple[NBest, list[Contest]]], references: Sequence[str]) -> Rivalry:
    """By word errors, averaged with the neighbouring points of the grid. All zeros leaves the first model alone."""
    letters, words = (0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0), (0.0, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0)
    grid = [Rivalry(letters=a, word=b) for a, b in product(letters, words)]
    pairs = list(zip(cases, references, strict=True))
    errors = np.array(
        [sum(Levenshtein.distance(decided(*case, one).split(), said.split()) for case, said in pairs) for one in grid]
    )
    smooth = errors + uniform_filter(errors.reshape(len(letters), -1).astype(float), 3, mode="nearest").ravel()
    return grid[int(np.where(errors <= errors[0], smooth, np.inf).argmin())]
