"""The order in which the loop draws examples. It depends only on the seed and the epoch, so a run can resume."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prova.grouping import grouped
from prova.training.examples import Example, Sample
from prova.training.hooks import hooks
from prova.training.settings import TrainSettings


@dataclass(frozen=True)
class Update:
    """One optimiser step."""

    done: float  # the share of the run that is behind, at its middle
    batches: list[list[Sample]]


def plan_epoch(examples: Sequence[Example], settings: TrainSettings, epoch: int, taken: int = 0) -> list[Update]:
    """Plan the steps of an epoch that starts after `taken` steps; none once the run is over.

    Hooks may change which examples fill the steps, never how many steps there are.
    """
    if not settings.steps and epoch >= settings.epochs:
        return []
    whole = shuffled_batches(examples, settings, random.Random(f"{settings.seed}-{epoch}"))
    steps = [whole[n : n + settings.accumulate] for n in range(0, len(whole), settings.accumulate)]
    if settings.steps:
        steps = steps[: settings.steps - taken]
    easier: dict[float, Iterator[list[Sample]]] = {}
    updates = []
    for number, batches in enumerate(steps):
        if settings.steps:
            done = (taken + number + 0.5) / settings.steps
        else:
            done = (epoch + (number + 0.5) / len(steps)) / settings.epochs
        if (share := min((hook.admitted_share(done, settings) for hook in hooks()), default=1)) < 1:
            stream = easier.setdefault(share, _endless(examples, share, settings, epoch))
            batches = [next(stream) for _ in batches]
        updates.append(Update(done, batches))
    return updates


def _endless(examples: Sequence[Example], share: float, settings: TrainSettings, epoch: int) -> Iterator[list[Sample]]:
    draw = random.Random(f"{settings.seed}-{epoch}-{share}")
    pool = [example for example in examples if example.rank < share] or examples
    while True:
        yield from shuffled_batches(pool, settings, draw)


def shuffled_batches(examples: Sequence[Example], settings: TrainSettings, draw: random.Random) -> list[list[Sample]]:
    """One pass, in batches of similar length."""
    # Competitors are drawn apart, so that systems with and without them see the same batches.
    apart, samples = random.Random(hash(draw.getstate()[1])), []
    for e in _balanced(examples, settings.balance, draw):
        competitors = {type(hook): texts for hook in hooks() if (texts := hook.competitors(e, settings, apart))}
        samples.append(Sample(e, draw.choices(e.texts, e.probabilities)[0], draw.choice(e.speeds), competitors))
    samples.sort(key=lambda sample: sample.seconds * draw.uniform(0.95, 1.05))
    batches: list[list[Sample]] = [[]]
    for sample in samples:
        if len(batches[-1]) >= settings.batch_size or len(batches[-1]) * sample.seconds >= settings.batch_seconds:
            batches.append([])
        batches[-1].append(sample)
    draw.shuffle(batches)
    return batches


def _balanced(examples: Sequence[Example], balance: float, draw: random.Random) -> list[Example]:
    """With the smaller languages repeated; at a `balance` of 1, until each lasts as long as the largest."""
    languages = grouped(examples, lambda example: example.language)
    seconds = {language: sum(e.clip.duration for e in own) for language, own in languages.items()}
    chosen = []
    for language, own in languages.items():
        times, rest = divmod(round(len(own) * (max(seconds.values()) / seconds[language]) ** balance), len(own))
        chosen += own * times + draw.sample(own, rest)
    return chosen
