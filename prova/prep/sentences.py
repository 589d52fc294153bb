"""Giving each sentence to one set, where several sets' speakers have read it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from prova.corpus.data import Utterance
from prova.prep.assignments import TRAIN


def repeating_sentences(
    sets: Mapping[str, Sequence[Utterance]], shares: Mapping[str, float], settled: Collection[str]
) -> set[str]:
    """The ids to leave out so that the sets share no sentence; none, if a set could not bear that.

    A sentence stays where a `settled` utterance has it, and otherwise goes to train. A held-out set that would lose
    over half of its speech takes sentences from train, the cheapest first, for up to its share of train.
    """
    seconds: dict[str | None, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    owners: dict[str | None, set[str]] = defaultdict(set)
    for name, utterances in sets.items():
        for u in utterances:
            seconds[u.text][name] += u.clip.duration
            owners[u.text].update([name] if u.id in settled else [])
    totals = {name: sum(u.clip.duration for u in utterances) for name, utterances in sets.items()}
    for text, readers in seconds.items():
        owners[text] = owners[text] or (set(readers) if len(readers) == 1 else set())
    for name in reversed(list(shares)):
        has, spent = sum(seconds[text].get(name, 0) for text in seconds if name in owners[text]), 0.0
        free = [text for text in seconds if name in seconds[text] and not owners[text]]
        for text in sorted(free, key=lambda text: (seconds[text].get(TRAIN, 0) / seconds[text][name], text)):
            spent += seconds[text].get(TRAIN, 0)
            if has and (2 * has >= totals[name] or spent > shares[name] * totals[TRAIN]):
                break
            owners[text], has = {name}, has + seconds[text][name]
    for text, readers in seconds.items():
        owners[text] = owners[text] or {TRAIN if TRAIN in readers else min(readers)}
    repeating, left = set(), Counter[str]()
    for name, utterances in sets.items():
        repeating |= {u.id for u in utterances if name not in owners[u.text]}
        left[name] = sum(name in owners[u.text] for u in utterances)
    bearable = all(left[name] for name in sets if sets[name]) and 4 * left[TRAIN] >= len(sets[TRAIN])
    return repeating if bearable else set()
