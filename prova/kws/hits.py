"""Searching an index, and ranking what is found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from prova.kws.candidates import Candidate, PartSearch, Spotter
from prova.kws.index import IndexPart
from prova.kws.probabilities import features, probabilities
from prova.kws.queries import Query


@dataclass(frozen=True)
class Hit:
    query: str  # as it was typed
    recording: str
    start: float  # seconds from the start of the recording
    end: float
    score: float  # the probability that the query is said there
    context: str  # the best transcript around it, with what that has at the place in square brackets
    candidate: Candidate = field(repr=False, compare=False)


def gather(spotter: Spotter, parts: Iterable[IndexPart], queries: Sequence[Query]) -> tuple[list[list[Candidate]], int]:
    """Each query's candidates, and the number of words in the speech. One part is in memory at a time."""
    found, words = [list[Candidate]() for _ in queries], 0
    for part in parts:
        search, words = PartSearch(spotter, part), words + part.text.count(" ")
        for query, own in zip(queries, found, strict=True):
            own += search.candidates(query)
    return found, words


def find_hits(spotter: Spotter, parts: Iterable[IndexPart], queries: Sequence[Query], least: float) -> list[Hit]:
    """The hits with a probability of `least` or more: by query in the order given, and then the likeliest first."""
    hits, (found, words) = [], gather(spotter, parts, queries)
    for query, candidates in zip(queries, found, strict=True):
        scores = probabilities(features(candidates, query, spotter.log_rate(query), words)).tolist()
        for score, one in sorted(zip(scores, candidates, strict=True), key=lambda pair: -pair[0]):
            if score >= least:
                context = "{} [{}] {}".format(*one.context).strip()
                hits.append(Hit(query.typed, one.stretch.recording, one.start, one.end, score, context, one))
    return hits
