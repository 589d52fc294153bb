"""The three gates: a near-miss is spelled unlike the reference, but sounds like it, to rules and to the model."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from rapidfuzz.distance.Levenshtein import normalized_distance

from prova.codeswitch.candidates import Candidate, Reference
from prova.codeswitch.phones import Reader
from prova.codeswitch.settings import NearMissSettings
from prova.text.tags import mixed_tokens

REMOVALS = ("repeated", "accepted", "textual", "phonetic", "acoustic", "surplus")  # in the order they apply
ROUNDING = 1e-9


@dataclass(frozen=True)
class Gates:
    settings: NearMissSettings
    reader: Reader
    spellings: Collection[tuple[str, str]] = ()  # pairs that are both right

    def distances(self, reference: Reference, candidate: Candidate) -> tuple[float, float]:
        """Measure a candidate's distance from the reference, on characters and on phones."""
        said = [(reference.original(range(n, n + 1)), reference.tokens[n].kind) for n in candidate.span]
        phones = self.reader.phones(said), self.reader.phones(self.reader.guessed(candidate.replacement))
        return normalized_distance(reference.original(candidate.span), candidate.replacement), normalized_distance(
            *phones
        )

    def sift(
        self,
        reference: Reference,
        candidates: Sequence[Candidate],
        listed: Sequence[str],
        score: Callable[[Sequence[str]], Sequence[float]],
    ) -> tuple[list[Candidate], Counter[str]]:
        """The survivors, and how many each step removed. `score` gives summed log-probabilities."""
        settings, removed = self.settings, Counter[str]()
        seen, kept = {tuple(mixed_tokens([reference.text]))}, []
        self.reader.guessed(" ".join(candidate.replacement for candidate in candidates))  # at once is quicker
        for candidate in candidates:
            tokens = tuple(mixed_tokens([reference.spliced(candidate)]))
            if failure := "repeated" if tokens in seen else self._failure(reference, candidate):
                removed[failure] += 1
            else:
                kept.append(candidate)
            seen.add(tokens)
        if settings.acoustic and kept:
            scores = score([*listed, *map(reference.spliced, kept)])
            floor = max(scores[: len(listed)]) - settings.margin
            ranked = sorted(zip(scores[len(listed) :], kept, strict=True), key=lambda pair: -pair[0])
            kept = [candidate for own, candidate in ranked if own >= floor and own > float("-inf")]
            removed["acoustic"] = len(ranked) - len(kept)
        removed["surplus"] = len(kept[settings.keep :])
        return kept[: settings.keep], +removed

    def _failure(self, reference: Reference, candidate: Candidate) -> str | None:
        if (reference.original(candidate.span), candidate.replacement) in self.spellings:
            return "accepted"
        text, phones = self.distances(reference, candidate)
        if self.settings.textual and text < self.settings.text_distance - ROUNDING:
            return "textual"
        return "phonetic" if self.settings.phonetic and phones > self.settings.phone_distance + ROUNDING else None
