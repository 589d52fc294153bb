"""From features to the probability of being right.

Each calibrator minimises log loss plus `smoothness` times its squared slopes: lightly on the raw
confidence, heavily on the other features and on the isotonic curve's bends. The first feature is
the raw confidence as a logit, and is all that the first two methods read.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from prova.errors import InputError
from prova.libraries import require_libraries
from prova.settings import Settings

Method = Literal["temperature", "isotonic", "lightgbm"]
METHODS: tuple[Method, ...] = ("temperature", "isotonic", "lightgbm")
KNOTS = 12
FOLDS = 5
BOOSTING = {
    "learning_rate": 0.05,
    "num_leaves": 4,
    "feature_fraction": 0.5,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_row_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}


class Calibrator(Settings):
    """A logistic model over a basis of the features, plus boosted trees for `lightgbm`."""

    method: Method
    weights: tuple[float, ...] = ()
    knots: tuple[float, ...] = ()
    centre: tuple[float, ...] = ()
    spread: tuple[float, ...] = ()
    trees: str = ""

    def _basis(self, features: np.ndarray) -> np.ndarray:
        if self.method == "temperature":  # its one weight is 1 / T
            return features[:, :1]
        if self.method == "isotonic":  # a ramp between each pair of knots, none falling
            columns = np.clip((features[:, :1] - self.knots[:-1]) / np.diff(self.knots), 0, 1)
        else:
            columns = np.clip((features - self.centre) / self.spread, -8, 8)
        return np.column_stack([columns, np.ones(len(features))])

    def predict(self, features: np.ndarray) -> np.ndarray:
        if not len(features):
            return np.zeros(0)
        logits = self._basis(features) @ self.weights
        if self.trees:
            logits += booster(self.trees).predict(features, raw_score=True, num_threads=1)
        return sigmoid(logits)

    @classmethod
    def fit(cls, method: Method, features: np.ndarray, right: np.ndarray, smoothness: float = 1.0) -> "Calibrator":
        from scipy.optimize import minimize

        # Platt's targets stop short of 0 and 1, which keeps the fit finite when all outcomes are alike.
        hits, misses = right.sum(), len(right) - right.sum()
        targets = np.where(right, (hits + 1) / (hits + 2), 1 / (misses + 2))
        shape: dict[str, Any] = {}
        if method == "isotonic":
            shape = {"knots": np.linspace(features[:, 0].min() - 0.1, features[:, 0].max() + 0.1, KNOTS).tolist()}
        elif method == "lightgbm":
            shape = {"centre": features.mean(axis=0).tolist(), "spread": (features.std(axis=0) + 1e-3).tolist()}
        basis = cls(method=method, **shape)._basis(features)
        size = basis.shape[1]
        slopes = np.eye(size)[: size if method == "temperature" else -1]  # the others end in an intercept
        if method == "isotonic":
            penalised = np.concatenate([3 * np.diff(slopes, axis=0), 0.3 * slopes])
        else:
            penalised = np.concatenate([0.3 * slopes[:1], 2 * slopes[1:]])
        penalty = smoothness * penalised.T @ penalised

        def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logits = basis @ weights
            loss = (np.logaddexp(0, logits) - targets * logits).sum() + weights @ penalty @ weights
            return loss, basis.T @ (sigmoid(logits) - targets) + 2 * penalty @ weights

        bounds = [(0 if n < len(slopes) and method != "lightgbm" else None, None) for n in range(size)]
        weights = minimize(objective, np.zeros(size), jac=True, method="L-BFGS-B", bounds=bounds).x
        if method == "lightgbm":
            options = {"objective": "cross_entropy", "lambda_l2": 10 * smoothness, "path_smooth": 10 * smoothness}
            shape["trees"] = boost(features, targets, options | {"min_data_in_leaf": 30}, 40, basis @ weights)
        return cls(method=method, weights=weights.tolist(), **shape)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 * (1 + np.tanh(logits / 2)))


def boost(
    features: np.ndarray, labels: np.ndarray, options: dict[str, Any], rounds: int, start: np.ndarray | None = None
) -> str:
    """Fit boosted trees, and return them in LightGBM's text format, which holds no code."""
    require_libraries("lightgbm")
    import lightgbm

    # One thread in every call: on macOS, LightGBM's and torch's copies of OpenMP crash when both start threads.
    data = lightgbm.Dataset(features, labels, init_score=start, params=BOOSTING | options)
    return str(lightgbm.train(BOOSTING | options, data, rounds).model_to_string())


@lru_cache(maxsize=16)
def booster(trees: str) -> Any:
    require_libraries("lightgbm")
    import lightgbm

    try:
        # Loading takes no thread limit, but without the trees' sizes it reads them one after another.
        return lightgbm.Booster(model_str=re.sub(r"(?m)^tree_sizes=.*\n", "", trees))
    except lightgbm.basic.LightGBMError:
        raise InputError("a calibrator's trees are damaged; fit it again with prova tune or prova calibrate") from None


def out_of_fold(utterances: np.ndarray, predict: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """Predict rows, in utterance order, each without its utterance, by `predict(fit_on, held_out)`."""
    ranks = np.unique(utterances, return_inverse=True)[1]
    folds = ranks * FOLDS // (ranks.max() + 1)
    return np.concatenate([predict(folds != fold, folds == fold) for fold in np.unique(folds)])
