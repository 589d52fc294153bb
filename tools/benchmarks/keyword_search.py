"""How well `prova search` finds words: `python tools/benchmarks/keyword_search.py egs/suite MODELS WORK test`.

The queries are all the words of a language's dev and test transcripts, so many are not in the speech that is searched.
A word is known if the word LM has it. A hit is right if its middle is within half a second of that word in the aligned
reference. With `dev`, no test text is read: each half of dev is searched for the words of both. `--fit` then prints the
weights for prova/kws/probabilities.py, and scores each language with weights fitted on the others.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from prova.confidence.calibrators import sigmoid
from prova.corpus.audio import Clip
from prova.corpus.data import Dataset
from prova.io.markdown import table
from prova.kws.candidates import Candidate, Spotter
from prova.kws.hits import gather
from prova.kws.index import IndexPart
from prova.kws.probabilities import WEIGHTS, features, probabilities
from prova.kws.queries import Marks, Query, parse_queries, unmarked
from prova.kws.store import IndexStore
from prova.recognition.model import Model
from prova.recognition.tune import scorable
from prova.scoring.confidence import ece, reliability
from prova.search.alignment import align_words

TOLERANCE = 0.5  # seconds, as in NIST's evaluations
FEWEST_LETTERS = 4  # shorter words count in the fit, but not in the tables, which they would dominate
PRECISION, LISTED = 0.8, 0.1
Spoken = tuple[str, float, float]


@dataclass(frozen=True)
class Trial:
    """One query in some speech."""

    features: np.ndarray
    in_best: np.ndarray
    right: np.ndarray
    occurrences: int
    known: bool
    letters: int


def reference_words(spotter: Spotter, parts: Sequence[IndexPart], data: Dataset) -> dict[Clip, list[Spoken]]:
    rows = defaultdict(list)
    for part in parts:
        for one, (first, stop) in zip(
            part.stretches, pairwise([*(s.first for s in part.stretches), None]), strict=True
        ):
            rows[one.clip].append((part.scores[first:stop], part.times[first:stop]))
    spoken = {}
    for utterance in data:
        (scores, times), text = map(np.concatenate, zip(*rows[utterance.clip], strict=True)), utterance.text or ""
        aligned = zip(text.split(), align_words(spotter.units, scores.astype(np.float32), text, 1), strict=True)
        spoken[utterance.clip] = [(word, times[int(at.start)], times[round(at.end) - 1]) for word, at in aligned]
    return spoken


def judged(candidates: Sequence[Candidate], places: Iterable[tuple[Clip, float, float]]) -> np.ndarray:
    """Each occurrence makes one candidate right: the best transcript's, or else the one that sounds most like it."""
    right, by_clip = np.zeros(len(candidates), bool), defaultdict(list)
    for number, one in sorted(enumerate(candidates), key=lambda pair: (not pair[1].in_best, -pair[1].posterior)):
        by_clip[one.stretch.clip].append((number, (one.start + one.end) / 2))
    for clip, start, end in places:
        near = [n for n, middle in by_clip[clip] if start - TOLERANCE <= middle <= end + TOLERANCE and not right[n]]
        right[near[:1]] = True
    return right


def trials(suite: Path, models: Path, language: str, name: str, work: Path, marks: Marks, size: int) -> list[Trial]:
    """Search a set for runs of `size` words."""
    model = Model.open(models / language)
    home = suite / "data" / language
    paths = [home / "test", home / "dev"] if name == "test" else [suite / model.config.origin["dev"]]
    sets = [scorable(Dataset.load(path)) for path in paths]
    store = IndexStore(model, (data := sets[0]).path, work / language / name)
    spotter, parts = Spotter(model, store.acoustic()), list(map(IndexPart.load, store.parts()))

    def form(text: str) -> str:
        return unmarked(text, spotter.profile) if marks == "ignore" else text

    def runs(words: Sequence[str]) -> list[str]:
        return [form(" ".join(words[n : n + size])) for n in range(len(words) - size + 1)]

    spoken, places = reference_words(spotter, parts, data), defaultdict(list)
    for clip, words in spoken.items():
        for n, run in enumerate(runs([word for word, _, _ in words])):
            places[run].append((clip, words[n][1], words[n + size - 1][2]))
    typed = sorted({run for one in sets for text in one.texts for run in runs(text.split())})
    queries = parse_queries(typed, spotter.profile, spotter.units, marks)
    found = dict(
        zip(
            (query.typed for query in queries),
            zip(queries, gather(spotter, parts, queries)[0], strict=True),
            strict=True,
        )
    )
    vocabulary, clips = {form(word) for lm in model.lms for word in lm.unigrams}, list(spoken)
    made = []
    for some in map(set, [clips[: len(clips) // 2], clips[len(clips) // 2 :]] if name == "dev" else [clips]):
        words_in_all = sum(len(spoken[clip]) for clip in some)
        for text in typed:
            query, every = found.get(text, (Query(text, text), []))
            own, said = [one for one in every if one.stretch.clip in some], [p for p in places[text] if p[0] in some]
            evidence = features(own, query, spotter.log_rate(query), words_in_all)
            in_best, known = np.array([one.in_best for one in own], bool), vocabulary.issuperset(text.split())
            made.append(
                Trial(evidence, in_best, judged(own, said), len(said), known, len(unmarked(text, spotter.profile)))
            )
    return made


def joined(some: Sequence[Trial]) -> list[np.ndarray]:
    return [np.concatenate([getattr(trial, name) for trial in some]) for name in ("features", "in_best", "right")]


def fit(some: Iterable[Trial]) -> list[float]:
    rows, _, right = joined(list(some))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = rows @ weights
        total = (np.logaddexp(0, logits) - right * logits).sum() + 0.1 * weights @ weights
        return total, rows.T @ (sigmoid(logits) - right) + 0.2 * weights

    return minimize(loss, np.zeros(rows.shape[1]), jac=True).x.round(3).tolist()


def row(some: Sequence[Trial], scores: np.ndarray) -> list[str]:
    """The best transcript's recall and precision; at PRECISION, the recall and share of its misses; the ECE."""
    (_, in_best, right), total = joined(some), sum(trial.occurrences for trial in some)
    order, matched = np.argsort(-scores, kind="stable"), (in_best & right).sum()
    enough = np.flatnonzero(np.cumsum(right[order]) >= PRECISION * np.arange(1, len(order) + 1))
    taken, listed = order[: enough.max(initial=-1) + 1], scores >= LISTED
    shares = (
        matched / total,
        matched / max(1, in_best.sum()),
        right[taken].sum() / total,
        (right & ~in_best)[taken].sum() / (total - matched),
    )
    return [str(total), *(f"{100 * share:.1f}" for share in shares), f"{ece(scores[listed], right[listed]):.3f}"]


def report(by_language: dict[str, list[Trial]], weights: Mapping[str, Sequence[float]]) -> None:
    rows, pooled = [], dict[str, list[tuple[list[Trial], np.ndarray]]](known=[], unknown=[], both=[])
    for language, every in by_language.items():
        for kind in pooled:
            some = [t for t in every if t.letters >= FEWEST_LETTERS and kind != ("unknown" if t.known else "known")]
            pooled[kind].append((some, probabilities(joined(some)[0], weights[language])))
            rows += [[language, kind, *row(*pooled[kind][-1])]] if kind != "both" else []
    for kind, pairs in pooled.items():
        some, scores = [trial for own, _ in pairs for trial in own], np.concatenate([own for _, own in pairs])
        rows.append(["all", kind, *row(some, scores)])
    header = [
        "language",
        "words",
        "occurrences",
        "best: recall",
        "best: precision",
        "search: recall",
        "misses found",
        "ECE",
    ]
    print(*table(header, rows), sep="\n")
    for one in reliability(scores[scores >= LISTED], joined(some)[2][scores >= LISTED]):
        print(f"{one.count} hits with a mean score of {one.confidence:.2f}: {one.accuracy:.2f} are right")
    absent = np.repeat([not trial.occurrences for trial in some], [len(trial.right) for trial in some])
    queries = sum(not trial.occurrences for trial in some)
    print(
        f"{queries} of {len(some)} queries are never said, and get {(scores[absent] >= 0.5).sum()} hits of 0.5 or more"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("models", type=Path, help="a folder with a model for each language")
    parser.add_argument("work", type=Path)
    parser.add_argument("set", choices=("dev", "test"))
    parser.add_argument("--languages", nargs="+", default=["kichwa", "kinyarwanda", "malagasy", "yoruba"])
    parser.add_argument("--marks", choices=("exact", "ignore"), default="exact")
    parser.add_argument("--phrase", type=int, default=1, help="the number of words in a query")
    parser.add_argument("--fit", action="store_true")
    given = parser.parse_args()
    if given.set != "dev" and given.fit:
        parser.error("fit on dev")
    found = {
        language: trials(given.suite, given.models, language, given.set, given.work, given.marks, given.phrase)
        for language in given.languages
    }
    weights: Mapping[str, Sequence[float]] = dict.fromkeys(found, WEIGHTS)
    if given.fit:
        print("WEIGHTS =", tuple(fit(chain(*found.values()))))
        weights = {one: fit(chain(*(own for other, own in found.items() if other != one))) for one in found}
    report(found, weights)


if __name__ == "__main__":
    main()
