"""The E-step: from the student's and teachers' lists to weighted pseudo-labels."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import Any

from prova.corpus.data import Utterance
from prova.corpus.parts import Record
from prova.search.consensus import Aligned, Distribution, confusion_network, normalised, project
from prova.selftrain.confidence_model import RoutingResult
from prova.selftrain.constraints import Plausibility, TeacherSupport, admit
from prova.selftrain.drift import Drift, moved
from prova.selftrain.router import DISCARD, RESERVE, Outcome
from prova.selftrain.settings import EmSettings

UNLIKELY = 0.02  # of a span's best alternative: anything less is not worth judging


@dataclass(frozen=True)
class PseudoLabel:
    utterance: Utterance
    texts: Distribution  # best first
    weight: float = 1.0
    confidence: float | None = None  # calibrated, as a mean over its words


@dataclass(frozen=True)
class PseudoLabels:
    """The two iterators read from disk."""

    labels: Iterator[PseudoLabel]
    statistics: dict[str, Any]
    outcomes: Iterator[tuple[str, Outcome]]


@dataclass(frozen=True)
class EStep:
    settings: EmSettings
    teachers: int  # how many of each entry's lists are teachers'; a further one is the student's
    confidence_floor: float
    plausibility: Plausibility | None
    rescored: bool = False  # then the teachers have weighed every alternative, and C3 cannot remove a span's best

    def draft(self, result: RoutingResult | None, outcome: Outcome, earlier: Distribution | None) -> Record:
        """An utterance's spans under C1, C3 and C4, each with what it had before. C2 needs the whole pool's."""
        counts = Counter[str]()
        if result and outcome == RESERVE != result.outcome:
            outcome, counts["rerouted"] = result.outcome, 1
        weight = 0.0 if outcome == DISCARD else getattr(self.settings.weights, outcome)
        if not (weight and result and result.words):
            return {"outcome": outcome, "counts": counts + Counter(["routed_out"])}
        spans, doubt = self._constrain(result, counts)
        if not spans:
            return {"outcome": outcome, "counts": +counts}
        record = {"outcome": outcome, "counts": +counts, "spans": list(spans.values()), "weight": weight * (1 - doubt)}
        if earlier:
            aligned = [Aligned.to(result.words, text) for text in earlier]
            record["old"] = [project(span, aligned, earlier) if len(new) > 1 else None for span, new in spans.items()]
        return record | {"confidence": float(result.word_confidences.mean())}

    def _constrain(self, result: RoutingResult, counts: Counter[str]) -> tuple[dict[range, Distribution], float]:
        """The spans, or none if the utterance is left out, and the share of its words that are doubtful."""
        settings, pivot = self.settings, result.words
        support = TeacherSupport(pivot, result.entry.nbests[: self.teachers]) if settings.c3 else None
        spans, doubtful = {}, Counter[str]()
        for span, alternatives in confusion_network(pivot, result.pooled).items():
            alternatives = normalised(alternatives, UNLIKELY)
            tests: dict[str, Any] = {}
            if support:
                tests["c3"] = lambda phrase, span=span: support.teachers(span, phrase) >= settings.min_teachers
            if settings.c4 and self.plausibility:
                tests["c4"] = partial(self.plausibility.passes, pivot[: span.start])
            failed = None
            for name, passes in tests.items():
                admitted, best = admit(alternatives, passes), max(alternatives, key=alternatives.__getitem__)
                if admitted and (best in admitted or not (self.rescored and name == "c3")):
                    counts[f"{name} alternatives"] += len(alternatives) - len(admitted)
                    alternatives = admitted
                else:
                    failed = failed or name
            if failed:
                doubtful[failed] += len(span)
            elif settings.c1:
                doubtful["c1"] += int((result.word_confidences[span.start : span.stop] < self.confidence_floor).sum())
            spans[span] = alternatives
        counts.update({f"{name} words": count for name, count in doubtful.items()})
        doubt = doubtful.total() / len(pivot)
        if doubt > settings.max_doubt or doubt == 1:
            counts[f"{doubtful.most_common(1)[0][0]} utterances"] += 1
            return {}, doubt
        return spans, doubt


def settle(drafts: Callable[[], Iterable[tuple[Utterance, Record]]], settings: EmSettings) -> PseudoLabels:
    """Go through the drafts once for C2's step, and again for the labels. With C2 off the drift is still measured."""
    counts, drift = Counter[str](), Drift()
    for _, draft in drafts():
        counts.update(draft["counts"])
        if "old" in draft:
            drift.add([(new, old) for new, old in zip(draft["spans"], draft["old"], strict=True) if old is not None])
    step, mean = drift.limit(settings.max_drift if settings.c2 else math.inf)

    def label(utterance: Utterance, draft: Record) -> PseudoLabel:
        pairs = zip_longest(draft["spans"], draft.get("old", ()))
        spans = [new if old is None else moved(new, old, step) for new, old in pairs]
        return PseudoLabel(utterance, best_texts(spans, settings.hypotheses), draft["weight"], draft["confidence"])

    kinds = ("alternatives", "words", "utterances")
    drops = {name: {kind: counts[f"{name} {kind}"] for kind in kinds} for name in ("c1", "c3", "c4")}
    statistics = {
        "drops": drops,
        **{name: counts[name] for name in ("rerouted", "routed_out")},
        "step": step,
        "drift": mean,
    }
    labels = (label(utterance, draft) for utterance, draft in drafts() if "spans" in draft)
    return PseudoLabels(labels, statistics, ((utterance.id, draft["outcome"]) for utterance, draft in drafts()))


def best_texts(spans: Sequence[Distribution], count: int) -> Distribution:
    """The `count` most probable ways through a confusion network, renormalised."""
    texts = {"": 1.0}
    for alternatives in spans:
        if len(alternatives) == 1:
            (phrase,) = alternatives
            if phrase:
                texts = {f"{text} {phrase}".lstrip(): probability for text, probability in texts.items()}
            continue
        grown: Distribution = defaultdict(float)
        for text, probability in texts.items():
            for phrase, share in alternatives.items():
                grown[f"{text} {phrase}".strip()] += probability * share
        texts = normalised(dict(heapq.nlargest(count, grown.items(), key=lambda item: item[1])))
    return texts
