"""What the loop trains on."""

from dataclasses import dataclass, field

from prova.corpus.audio import Clip
from prova.corpus.data import Dataset
from prova.plugins import extensible
from prova.text.wildcards import wildcards_in


@extensible
@dataclass(frozen=True)
class Example:
    """A clip with a distribution over transcripts: one text for gold data, several for pseudo-labels.

    Each sample draws one text, which in expectation is the loss weighted over all, at the cost of one.
    """

    id: str
    clip: Clip
    texts: tuple[str, ...]
    probabilities: tuple[float, ...] = (1.0,)
    weight: float = 1.0
    speeds: tuple[float, ...] = (1.0,)
    language: str | None = None
    rank: float = 0.0  # the share of its language's examples that training admits before it
    wildcards: tuple[str, ...] = ()  # the words of its texts that stand for speech without spelling it


@dataclass(frozen=True)
class Sample:
    """An example as one batch has it."""

    example: Example
    text: str
    speed: float
    competitors: dict[type, tuple[str, ...]] = field(default_factory=dict)  # by the class of hooks that drew them

    @property
    def seconds(self) -> float:
        return self.example.clip.duration / self.speed


def gold_examples(data: Dataset, speeds: tuple[float, ...] = (1.0,)) -> list[Example]:
    """An example for each utterance of `data` that has words."""
    code, letters = data.profile.code, data.profile.letters
    return [
        Example(u.id, u.clip, (u.text,), speeds=speeds, language=code, wildcards=wildcards_in(u.text, letters))
        for u in data.utterances
        if u.text
    ]
