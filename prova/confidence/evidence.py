"""The evidence on a transcript and on each of its words, from one or more teachers' lists."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from rapidfuzz.distance import Levenshtein

from prova.scoring.edits import matches
from prova.search.consensus import Distribution, Pooling
from prova.search.hypotheses import NBest

FLATTENED = 0.3  # a second, softer scale for posteriors, which tells a narrow win from a wide one
WEAKEST = -9.0


@dataclass(frozen=True)
class Evidence:
    """In both tables the first feature is the raw confidence, as a logit."""

    words: list[str]
    word_features: np.ndarray  # [words, features]
    features: dict[str, float]


def logit(probability: np.ndarray | float) -> np.ndarray:
    clipped = np.minimum(np.maximum(probability, 1e-4), 1 - 1e-4)
    return np.asarray(np.log(clipped / (1 - clipped)))


def entropy(probabilities: np.ndarray) -> float:
    return float(-(probabilities * np.log(np.maximum(probabilities, 1e-300))).sum())


def overlap(p: Mapping[str, float], q: Mapping[str, float]) -> float:
    """Jaccard's index of two lists."""
    return len(p.keys() & q.keys()) / len(p.keys() | q.keys())


def jensen_shannon(p: Mapping[str, float], q: Mapping[str, float]) -> float:
    """The Jensen-Shannon divergence of two lists in nats, over their union."""
    pairs = [(p.get(text, 0.0), q.get(text, 0.0)) for text in {**p, **q}]
    return sum([x * math.log(2 * x / (a + b)) for a, b in pairs for x in (a, b) if x > 0]) / 2


def gather(
    words: list[str], nbests: Sequence[NBest], pooling: Pooling, pooled: Distribution, seconds: float
) -> Evidence:
    """The evidence for `words`: the teachers' consensus, or a lone model's best hypothesis."""
    texts = dict.fromkeys(hypothesis.text for nbest in nbests for hypothesis in nbest.hypotheses)
    places = {text: np.array(matches(words, text.split()), int) for text in texts}
    posterior = np.array(list(pooled.values())) @ np.array([places[text] >= 0 for text in pooled])
    features = _utterance_features(words, nbests, pooled, posterior, seconds)
    if not words:
        return Evidence(words, np.zeros((0, 0)), features)

    sharp, flat, own = [], [], []
    for nbest in nbests:
        holds = np.array([places[hypothesis.text] >= 0 for hypothesis in nbest.hypotheses])
        sharp.append(nbest.posteriors() @ holds)
        flat.append(nbest.posteriors(FLATTENED) @ holds)
        # What the teacher's best path says of each word; the last row stands for "not on it".
        rows = [(1, max(word.acoustic, WEAKEST), word.lm, word.end - word.start) for word in nbest.words]
        own.append(np.array([*rows, (0, 0, 0, 0)], float)[places[nbest.text]])
    weights = np.array(pooling.weights) / sum(pooling.weights)
    votes, acoustic, lm, duration = np.array(own).T @ weights
    backing, letters = np.maximum(votes, 1e-9), np.array([len(word) for word in words])
    soft = weights @ np.array(flat)
    beside = np.concatenate([soft[:1], soft, soft[-1:]])
    columns = [
        logit(posterior),
        posterior,
        soft,
        logit(soft),
        np.min(sharp, axis=0),
        np.max(sharp, axis=0),
        votes,
        np.where(votes > 0, acoustic / backing, WEAKEST),
        np.where(votes > 0, np.exp(acoustic / backing), 0),
        lm / backing,
        lm / backing * (letters + 1),
        np.log(0.02 + duration / backing / letters),
        np.log(letters),
        beside[:-2],
        beside[2:],
    ]
    shared = [soft.sum() / len(words), features["mean_entropy"], features["log_duration"]]
    shared += [value for nbest in nbests for value in nbest.features.values()]
    table = np.empty((len(columns) + len(shared), len(words)))
    table[: len(columns)], table.T[:, len(columns) :] = columns, shared
    return Evidence(words, table.T, features)


def own_evidence(nbest: NBest, seconds: float) -> Evidence:
    """The evidence for a model's best hypothesis, from its own list."""
    return gather(nbest.text.split(), [nbest], Pooling(), Pooling().pool([nbest]), seconds)


def _utterance_features(
    words: list[str], nbests: Sequence[NBest], pooled: Distribution, posterior: np.ndarray, seconds: float
) -> dict[str, float]:
    text, probabilities = " ".join(words), [nbest.posteriors() for nbest in nbests]
    entropies, probability = list(map(entropy, probabilities)), pooled.get(text, 0.0)
    features = {
        "posterior_logit": float(logit(probability)),
        "mean_word_posterior": float(posterior.mean()) if words else 0.0,
        "least_word_posterior": float(posterior.min()) if words else 0.0,
        "log_duration": math.log(seconds + 0.01),
        "letters_per_second": len(text) / (seconds + 0.01),
        "agreement": sum(nbest.text == text for nbest in nbests) / len(nbests),
        "log_rank": math.log1p(min(sum(p > pooled.get(nbest.text, 0.0) for p in pooled.values()) for nbest in nbests)),
        "mean_entropy": sum(entropies) / len(nbests),
    }
    for number, (p, spread) in enumerate(zip(probabilities, entropies, strict=True), 1):
        features |= {f"top1_logit_{number}": float(logit(p[0])), f"entropy_{number}": spread}
    features |= {f"{name}_{n}": value for n, nbest in enumerate(nbests, 1) for name, value in nbest.features.items()}
    texts = ([h.text for h in nbest.hypotheses] for nbest in nbests)
    tables = [dict(zip(own, p.tolist(), strict=True)) for own, p in zip(texts, probabilities, strict=True)]
    for a, b in combinations(range(len(nbests)), 2):
        first, second, pair = nbests[a].text, nbests[b].text, f"{a + 1}_{b + 1}"
        shorter, longer = sorted((len(first), len(second)))
        features |= {
            f"overlap_{pair}": overlap(tables[a], tables[b]),
            f"edit_distance_{pair}": Levenshtein.normalized_distance(first.split(), second.split()),
            f"length_agreement_{pair}": (shorter + 1) / (longer + 1),
            f"js_divergence_{pair}": jensen_shannon(tables[a], tables[b]),
        }
    return features
