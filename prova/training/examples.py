"""What the loop trains on, and the order in which it does."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from prova.corpus.audio import Clip
from prova.corpus.data import Dataset
from prova.training.settings import TrainSettings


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


@dataclass(frozen=True)
class Visit:
    example: Example
    text: str
    speed: float

    @property
    def seconds(self) -> float:
        return self.example.clip.duration / self.speed


def gold_examples(data: Dataset, speeds: tuple[float, ...] = (1.0,)) -> list[Example]:
    return [Example(u.id, u.clip, (u.text,), speeds=speeds) for u in data.utterances if u.text]


def plan_epoch(examples: Sequence[Example], settings: TrainSettings, epoch: int) -> list[list[Visit]]:
    """Shuffled batches of similar length. They depend only on the seed and epoch, so a run can resume."""
    draw = random.Random(f"{settings.seed}-{epoch}")
    visits = [Visit(e, draw.choices(e.texts, e.probabilities)[0], draw.choice(e.speeds)) for e in examples]
    visits.sort(key=lambda visit: visit.seconds * draw.uniform(0.95, 1.05))
    batches: list[list[Visit]] = [[]]
    for visit in visits:
        if len(batches[-1]) >= settings.batch_size or len(batches[-1]) * visit.seconds >= settings.batch_seconds:
            batches.append([])
        batches[-1].append(visit)
    draw.shuffle(batches)
    return batches
