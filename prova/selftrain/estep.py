"""The E-step: from the student's and teachers' lists to weighted pseudo-labels."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from prova.corpus.data import Utterance
from prova.search.consensus import Aligned, Distribution, confusion_network, normalised, project
from prova.selftrain.constraints import Backing, Plausibility, admit, limit_drift
from prova.selftrain.judge import Verdict
from prova.selftrain.router import DISCARD, RESERVE, Outcome
from prova.selftrain.settings import EmSettings

UNLIKELY = 0.02  # of a span's best alternative: anything less is not worth judging


@dataclass(frozen=True)
class Label:
    utterance: Utterance
    texts: Distribution  # best first
    weight: float = 1.0
    confidence: float | None = None  # calibrated, as a mean over its words


@dataclass
class _Draft:
    verdict: Verdict
    weight: float
    spans: dict[range, Distribution]


@dataclass
class EStep:
    settings: EmSettings
    teachers: int  # how many of each case's lists are teachers'; a further one is the student's
    confidence_floor: float
    plausibility: Plausibility | None
    rescored: bool = False  # then the teachers have weighed every alternative, and C3 cannot remove a span's best
    counts: Counter[str] = field(default_factory=Counter)

    def run(
        self, verdicts: Iterable[Verdict], outcomes: dict[str, Outcome], earlier: Mapping[str, Distribution]
    ) -> tuple[list[Label], dict[str, Any]]:
        """The labels and the round's statistics. Utterances that leave the reserve are moved in `outcomes`."""
        drafts = []
        for verdict in verdicts:
            key = verdict.case.utterance.id
            if outcomes[key] == RESERVE != verdict.outcome:
                outcomes[key] = verdict.outcome
                self.counts["rerouted"] += 1
            weight = 0.0 if outcomes[key] == DISCARD else getattr(self.settings.weights, outcomes[key])
            if not weight or not verdict.words:
                self.counts["routed_out"] += 1
            elif draft := self._constrain(verdict, weight):
                drafts.append(draft)
        step, drift = self._limit_drift(drafts, earlier)
        labels = [
            Label(
                draft.verdict.case.utterance,
                best_texts(list(draft.spans.values()), self.settings.hypotheses),
                draft.weight,
                float(draft.verdict.word_confidences.mean()),
            )
            for draft in drafts
        ]
        kinds = ("alternatives", "words", "utterances")
        drops = {name: {kind: self.counts[f"{name} {kind}"] for kind in kinds} for name in ("c1", "c3", "c4")}
        routing = {name: self.counts[name] for name in ("rerouted", "routed_out")}
        return labels, {
            "drops": drops,
            **routing,
            "confidence_floor": self.confidence_floor,
            "step": step,
            "drift": drift,
        }

    def _constrain(self, verdict: Verdict, weight: float) -> _Draft | None:
        settings, pivot = self.settings, verdict.words
        backing = Backing(pivot, verdict.case.lists[: self.teachers]) if settings.c3 else None
        spans, doubtful = {}, Counter[str]()
        for span, alternatives in confusion_network(pivot, verdict.pooled).items():
            alternatives = normalised(alternatives, UNLIKELY)
            tests: dict[str, Any] = {}
            if backing:
                tests["c3"] = lambda phrase, span=span: backing.teachers(span, phrase) >= settings.min_teachers
            if settings.c4 and self.plausibility:
                tests["c4"] = partial(self.plausibility.passes, pivot[: span.start])
            failed = None
            for name, passes in tests.items():
                admitted, best = admit(alternatives, passes), max(alternatives, key=alternatives.__getitem__)
                if admitted and (best in admitted or not (self.rescored and name == "c3")):
                    self.counts[f"{name} alternatives"] += len(alternatives) - len(admitted)
                    alternatives = admitted
                else:
                    failed = failed or name
            if failed:
                doubtful[failed] += len(span)
            elif settings.c1:
                doubtful["c1"] += int((verdict.word_confidences[span.start : span.stop] < self.confidence_floor).sum())
            spans[span] = alternatives
        self.counts.update({f"{name} words": count for name, count in doubtful.items()})
        doubt = doubtful.total() / len(pivot)
        if doubt > settings.max_doubt or doubt == 1:
            self.counts[f"{doubtful.most_common(1)[0][0]} utterances"] += 1
            return None
        return _Draft(verdict, weight * (1 - doubt), spans)

    def _limit_drift(self, drafts: Sequence[_Draft], earlier: Mapping[str, Distribution]) -> tuple[float, float]:
        """Apply C2 in place. With C2 off the drift is still measured."""
        places, pairs, segments = [], [], 0
        for draft in drafts:
            if old := earlier.get(draft.verdict.case.utterance.id):
                segments += 1
                aligned = [Aligned.to(draft.verdict.words, text) for text in old]
                for span, new in draft.spans.items():
                    if len(new) > 1:
                        places.append((draft, span))
                        pairs.append((new, project(span, aligned, old)))
        mixed, step, drift = limit_drift(pairs, segments, self.settings.max_drift if self.settings.c2 else math.inf)
        for (draft, span), alternatives in zip(places, mixed, strict=True):
            draft.spans[span] = alternatives
        return step, drift


def best_texts(spans: Sequence[Distribution], count: int) -> Distribution:
    """The `count` most probable ways through a confusion network, renormalised."""
    texts = {"": 1.0}
    for alternatives in spans:
        grown: Distribution = defaultdict(float)
        for text, probability in texts.items():
            for phrase, share in alternatives.items():
                grown[f"{text} {phrase}".strip()] += probability * share
        texts = normalised(dict(heapq.nlargest(count, grown.items(), key=lambda item: item[1])))
    return texts
