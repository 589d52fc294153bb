"""Which utterances are most worth a person's time."""

import heapq
from collections import Counter
from collections.abc import Sequence

from prova.corpus.data import Utterance

OVERHEAD = 1.0  # seconds of effort that an utterance costs beyond its length
REPEAT = 0.5  # what a doubtful word is worth, for each time that it is in the queue already


def expected_errors(utterance: Utterance, seen: Counter[str] | None = None) -> float:
    """The wrong words that its consensus is expected to hold. Those `seen` in the queue count for less."""
    evidence = utterance.custom["route"]
    pairs = zip(evidence["consensus"].split(), evidence["word_confidences"], strict=True)
    return sum((1 - confidence) * REPEAT ** (seen[word] if seen else 0) for word, confidence in pairs)


def choose(groups: Sequence[Sequence[Utterance]], seconds: float) -> list[Utterance]:
    """Fill the budget from each group in turn, always taking the most new errors for the effort."""
    chosen, seen = [], Counter[str]()

    def cost(utterance: Utterance) -> float:
        return -expected_errors(utterance, seen) / (utterance.clip.duration + OVERHEAD)

    for group in groups:
        heap = [(cost(utterance), number) for number, utterance in enumerate(group)]
        heapq.heapify(heap)
        while heap:
            _, number = heapq.heappop(heap)
            utterance = group[number]
            if utterance.clip.duration > seconds:
                continue
            # Benefits only fall, so one that still leads after being worked out again is the best.
            if heap and (entry := (cost(utterance), number)) > heap[0]:
                heapq.heappush(heap, entry)
                continue
            chosen.append(utterance)
            seconds -= utterance.clip.duration
            evidence = utterance.custom["route"]
            for word, confidence in zip(evidence["consensus"].split(), evidence["word_confidences"], strict=True):
                seen[word] += 1 - confidence
    return chosen
