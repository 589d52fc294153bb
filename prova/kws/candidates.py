"""The places where a query may have been said, each with the evidence for it.

A scan of the frame posteriors proposes places. Each is then put to the LMs too: the query is written into the best
transcript there, and that text is scored against the best one, as the beam search would have scored it.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from typing import TYPE_CHECKING

import numpy as np

from prova.grouping import grouped
from prova.kws.index import BREAK, IndexPart, Stretch
from prova.kws.queries import Query, unmarked
from prova.kws.scan import after_boundary, scan
from prova.lm.fusion import Fusion
from prova.models.acoustic import AcousticModel, Frames
from prova.recognition.recognisers import CtcRecogniser
from prova.search.alignment import align_labels
from prova.search.hypotheses import IMPOSSIBLE, Hypothesis
from prova.text.units import BLANK, Units

if TYPE_CHECKING:
    from prova.recognition.model import Model

FLATTENING = 0.6  # posteriors are raised to this power, since a model is too sure of the letters that it gets wrong
FLOOR, LETTER_FLOOR = 1e-2, 0.08  # a place needs the first posterior, times the second for each letter of the query
LIKELY, DOUBTFUL = 1e-2, 4  # all places with this posterior are rescored, and so many others in five minutes
SPELLINGS = 3  # of a query that ignores marks, the commonest in the vocabulary that are tried
MARK_FRAMES = 12  # a mark that is a unit of its own comes at most so long after its letter
NEIGHBOURS, CONTEXT = 2, 5  # the words on each side that are rescored, and that are shown
UNSEEN = "\ufffd"  # a word after which an LM has no context to go by


@dataclass(frozen=True, slots=True)
class Candidate:
    stretch: Stretch
    start: float  # seconds into the recording
    end: float
    context: tuple[str, str, str]  # the best transcript's words before the place, at it and after it
    in_best: bool  # whether the best transcript has the query here
    posterior: float  # from the scan
    confidence: float  # of the best transcript's words here
    margin: float  # the score of the transcript with the query, less that of the best one
    lm_margin: float  # the LMs' part in that


class Spotter:
    """What a search needs of a model: its units, with and without marks, and its scores of texts."""

    def __init__(self, model: "Model", acoustic: AcousticModel):
        self.model, self.units, self.profile = model, acoustic.units, model.config.language
        self.recogniser = CtcRecogniser(acoustic, self.profile, Fusion(model.lms))
        bare = [unmarked(symbol, self.profile) for symbol in self.units.symbols]
        self.bare_units = Units(sorted(set(bare) - {"", " "}))
        self.bare_of = np.array([self.bare_units.index[symbol] for symbol in bare])  # a lone mark becomes the blank
        self.has_marks = bare != self.units.symbols

    @cached_property
    def _marked(self) -> dict[str, list[str]]:
        """The vocabulary's words that have marks, by their letters alone, the commonest first."""
        shares = {word: share for lm in self.model.lms for word, share in lm.unigrams.items()}
        words = sorted(shares, key=lambda word: -shares[word])
        pairs = zip(unmarked("\n".join(words), self.profile).split("\n"), words, strict=False)
        marked = grouped(((bare, word) for bare, word in pairs if bare != word), lambda pair: pair[0])
        return {bare: [word for _, word in own if self.units.covers(word)] for bare, own in marked.items()}

    def spellings(self, query: Query) -> list[str]:
        """The ways to write a query that are worth trying anywhere."""
        if not (query.ignores_marks and self.has_marks):
            return [query.text]
        ways = ([*self._marked.get(word, ())[:SPELLINGS], word] for word in query.text.split())
        return list(dict.fromkeys([*map(" ".join, islice(product(*ways), SPELLINGS)), query.text]))

    def log_rate(self, query: Query) -> float:
        """The log of the query's share of running words, by the LMs."""
        if query.starts_word and query.ends_word:
            return float(np.logaddexp.reduce([self._log_probability(text) for text in self.spellings(query)]))
        fusion = self.recogniser.fusion
        state = fusion.letters(0, UNSEEN + " " * query.starts_word)[0]
        return fusion.letters(state, query.text + " " * query.ends_word)[1]

    def _log_probability(self, text: str) -> float:
        """The word LMs' probability of some words in no context. For a word that they lack, it is its spelling's."""
        fusion, total = self.recogniser.fusion, 0.0
        letter_state, word_state = fusion.letters(0, f"{UNSEEN} ")[0], fusion.word(0, UNSEEN)[0]
        for word in text.split():
            letter_state, spelled = fusion.letters(letter_state, f"{word} ")
            word_state, scores = fusion.word(word_state, word)
            total += max((score for score in scores if not math.isnan(score)), default=spelled)
        return total

    def hypotheses(self, frames: np.ndarray, texts: list[str]) -> list[Hypothesis]:
        """Score texts as the beam search does."""
        recogniser, settings = self.recogniser, self.model.config.search
        pairs = zip(texts, recogniser.score(Frames(frames), texts), strict=True)
        return [Hypothesis(text, acoustic, recogniser.lm_score(text, settings)) for text, acoustic in pairs]


class _View:
    """A part's posteriors and transcript, in the model's own units or without marks."""

    def __init__(self, spotter: Spotter, part: IndexPart, bare: bool):
        self.units = spotter.bare_units if bare else spotter.units
        posteriors = np.exp(part.posteriors.astype(np.float32))
        possible = posteriors.sum(axis=1, keepdims=True) > 0.5
        if bare:
            posteriors = posteriors @ np.eye(len(self.units), dtype=np.float32)[spotter.bare_of]
        posteriors **= FLATTENING
        self.posteriors = posteriors * (possible / posteriors.sum(axis=1, keepdims=True))
        self.word_starts = after_boundary(self.posteriors)
        self.word_ends = after_boundary(self.posteriors[::-1].copy())[::-1].copy()
        forms = {letter: unmarked(letter, spotter.profile) if bare else letter for letter in set(part.text)}
        self.text = part.text.translate(str.maketrans(forms))
        self.places = np.repeat(np.arange(len(part.text)), [len(forms[letter]) for letter in part.text])

    def scan(self, query: Query) -> list[tuple[int, int, float]]:
        labels = np.array(self.units.encode(query.text))
        entering = self.word_starts if query.starts_word else 1 - np.roll(self.posteriors[:, labels[0]], 1)
        leaving = self.word_ends if query.ends_word else 1 - np.roll(self.posteriors[:, labels[-1]], -1)
        return scan(self.posteriors, labels, entering, leaving, FLOOR * LETTER_FLOOR ** min(len(labels), 20))

    def matches(self, query: Query) -> Iterator[tuple[int, int]]:
        """Yield the ranges of the part's own text that are the query."""
        text, size, start = self.text, len(query.text), 0
        while (start := text.find(query.text, start)) >= 0:
            opens, closes = text[start - 1].isspace(), text[start + size].isspace()
            if found := (opens or not query.starts_word) and (closes or not query.ends_word):
                yield self.places.item(start), self.places.item(start + size)
            start += size if found else 1


class PartSearch:
    """Finds candidates in one part of an index."""

    def __init__(self, spotter: Spotter, part: IndexPart):
        self.spotter, self.part, self.scores = spotter, part, part.scores.astype(np.float32)
        self.views: dict[bool, _View] = {}
        self.firsts, self.lasts = (part.letters[name].tolist() for name in ("first", "last"))
        self.openings = [stretch.first for stretch in part.stretches]
        self.doubtful = math.ceil(DOUBTFUL * len(part.scores) / 15_000)

    def candidates(self, query: Query) -> Iterator[Candidate]:
        if (bare := query.ignores_marks) not in self.views:
            self.views[bare] = _View(self.spotter, self.part, bare)
        view = self.views[bare]
        places = view.scan(query)
        ends, taken = [last for _, last, _ in places], set[int]()
        for start, stop in view.matches(query):
            first, last = self.firsts[start], self.lasts[stop - 1]
            nearby = range(number := bisect_right(ends, first - 1), min(number + 3, len(places)))
            taken.update(same := [n for n in nearby if places[n][0] <= last])
            yield self._candidate(first, last, start, stop, True, sum(places[n][2] for n in same), (0.0, 0.0))
        others = sorted((place for n, place in enumerate(places) if n not in taken), key=lambda place: -place[2])
        spellings = self.spotter.spellings(query) if others else []
        for first, last, posterior in others[: sum(place[2] > LIKELY for place in others) + self.doubtful]:
            heard = []
            if bare and self.spotter.has_marks:
                text, last = self._with_marks(view, query, first, last)
                heard.append(text)
            start, stop = bisect_right(self.lasts, first - 1), bisect_right(self.firsts, last)
            margins = self._margins(query, {*spellings, *heard}, first, last, start, max(start, stop))
            yield self._candidate(first, last, start, max(start, stop), False, posterior, margins)

    def _with_marks(self, view: _View, query: Query, first: int, last: int) -> tuple[str, int]:
        """The query with the marks that the model hears on it, and its last frame, which a final mark puts later."""
        labels, bare_of, units = view.units.encode(query.text), self.spotter.bare_of, list[int]()
        spans = (first + align_labels(np.log(view.posteriors[first : last + 1] + 1e-30), labels)).tolist()
        for label, (begins, ends), (follows, _) in zip(
            labels, spans, [*spans[1:], (last + MARK_FRAMES, 0)], strict=True
        ):
            heard = self.part.posteriors[begins : ends + 1].max(axis=0)
            units.append(int(np.where(bare_of == label, heard, -np.inf).argmax()))
            for frame, unit in enumerate(self.part.posteriors[ends + 1 : follows].argmax(axis=1).tolist(), ends + 1):
                if bare_of[unit] != BLANK:
                    break
                if unit != BLANK:
                    units, last = units + [unit] * (unit != units[-1]), max(last, frame)
        return self.spotter.profile.normalise(self.spotter.units.decode(units)), last

    def _around(self, start: int, stop: int, words: int) -> tuple[int, int]:
        """Widen a range of the text to whole words, and then by so many more on each side, within its stretch."""
        text = self.part.text
        opening, closing = text.rfind(BREAK, 0, start) + 1, text.index(BREAK, stop)
        start += 1
        for _ in range(words + 1):
            start = max(opening, text.rfind(" ", opening, max(opening, start - 1)) + 1)
            stop = text.find(" ", stop, closing) + 1 or closing
        return start, stop

    def _margins(
        self, query: Query, spellings: set[str], first: int, last: int, start: int, stop: int
    ) -> tuple[float, float]:
        """How the best transcript's score, and the LMs' part in it, change if the query replaces some of its text."""
        text, (left, right) = self.part.text, self._around(start, stop, NEIGHBOURS)
        before, after = text[left:start], text[stop:right]
        # What is left of a word that the query cuts into may be a word of its own, or belong to the query's sounds.
        befores = {f"{before} ", before[: before.rfind(" ") + 1]} if query.starts_word else {before}
        afters = {f" {after}", after[after.find(" ") :]} if query.ends_word else {after}
        texts = sorted({" ".join("".join(parts).split()) for parts in product(befores, spellings, afters)})
        opening = self.lasts[left - 1] + 1 if left else 0
        closing = self.firsts[right - 1 if right > left and text[right] != BREAK else right]
        frames = self.scores[min(opening, first) : max(closing, last + 1)]
        best, *others = self.spotter.hypotheses(frames, [text[left:right].strip(), *texts])
        total = max(IMPOSSIBLE, float(np.logaddexp.reduce([other.score for other in others])))
        return total - max(IMPOSSIBLE / 2, best.score), max(others, key=lambda other: other.score).lm - best.lm

    def _candidate(
        self,
        first: int,
        last: int,
        start: int,
        stop: int,
        in_best: bool,
        posterior: float,
        margins: tuple[float, float],
    ) -> Candidate:
        part, (left, right) = self.part, self._around(start, stop, CONTEXT)
        inner = part.text[start:stop]
        begins, ends = self._around(start + inner.startswith(" "), stop - inner.endswith(" "), 0)
        context = (part.text[left:begins].strip(), part.text[begins:ends].strip(), part.text[ends:right].strip())
        confidence = float(part.letters["confidence"][start:stop].min(initial=1.0))
        stretch = part.stretches[bisect_right(self.openings, first) - 1]
        return Candidate(
            stretch,
            part.times.item(first),
            part.times.item(last + 1),
            context,
            in_best,
            posterior,
            confidence,
            *margins,
        )
