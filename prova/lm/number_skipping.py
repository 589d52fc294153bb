"""Fusion for a decoder that writes numbers, which prova's LMs do not predict."""

from collections.abc import Sequence

from prova.lm.fusion import Fusion
from prova.lm.query import LanguageModel
from prova.lm.texts import spelled_stretches
from prova.text.profile import Profile


class NumberSkippingFusion(Fusion):
    """Cuts a hypothesis at its numbers, as the LMs' text was cut, and scores the stretches between them.

    Otherwise leaving out the words round a number would cost less than writing it.
    """

    def __init__(self, lms: Sequence[LanguageModel], profile: Profile):
        super().__init__(lms)
        self.profile = profile

    def terms(self, text: str, finished: bool = True) -> list[float]:
        *earlier, last = list(spelled_stretches([text], self.profile)) or [""]
        rows = [Fusion.terms(self, stretch) for stretch in earlier]
        rows.append(super().terms(last, finished or not text.endswith(last)))
        return list(map(sum, zip(*rows, strict=True)))
