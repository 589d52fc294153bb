"""What the loop trains on."""

from dataclasses import dataclass

from prova.corpus.audio import Clip
from prova.corpus.data import Dataset


@dataclass(frozen=True)
class Example:
    """A clip with a distribution over transcripts: one text for gold data, several for pseudo-labels.

    Each visit draws one text, which in expectation is the loss weighted over all, at the cost of one.
    """

    id: str
    clip: Clip
    texts: tuple[str, ...]
    probabilities: tuple[float, ...] = (1.0,)
    weight: float = 1.0
    speeds: tuple[float, ...] = (1.0,)
    language: str | None = None
    rank: float = 0.0  # for a curriculum: the share of its language's examples that are easier


def gold_examples(data: Dataset, speeds: tuple[float, ...] = (1.0,)) -> list[Example]:
    code = data.profile.code
    return [Example(u.id, u.clip, (u.text,), speeds=speeds, language=code) for u in data.utterances if u.text]
