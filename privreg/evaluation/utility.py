"""Utility metrics as weighted means of right answers, with paired intervals."""

from collections.abc import Callable

import numpy as np

from privreg.contracts.utility import Interval
from privreg.evaluation.bounds import headroom
from privreg.evaluation.roc import Floats

# From each class's share of the rows to the weight of one of its rows. Weights average 1.
CLASS_WEIGHTS: dict[str, Callable[[Floats], Floats]] = {
    "accuracy": np.ones_like,
    "balanced_accuracy": lambda shares: 1 / (len(shares) * shares),
}


def class_weights(shares: Floats, metric: str) -> Floats:
    """Another metric is sized as accuracy is."""
    return CLASS_WEIGHTS.get(metric, np.ones_like)(shares)


def row_weights(labels: np.ndarray, metric: str) -> Floats:
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return class_weights(counts / len(labels), metric)[classes]


def score(right: Floats, weights: Floats) -> float:
    return float((weights * right).sum() / weights.sum())


def _interval(figure: float, values: Floats, weights: Floats, lowest: float, tail: float) -> Interval:
    # The weights are fixed by the labels, so a row varies only in how far it is from the figure.
    errors, heaviest = weights * (values - figure), float(weights.max())
    return Interval(
        lower=max(lowest, figure - headroom(tail, (-errors, heaviest * (figure - lowest)))),
        upper=min(1.0, figure + headroom(tail, (errors, heaviest * (1 - figure)))),
    )


def score_interval(right: Floats, weights: Floats, tail: float) -> Interval:
    return _interval(score(right, weights), right.astype(np.float64), weights, 0.0, tail)


def drop_interval(baseline: Floats, candidate: Floats, weights: Floats, tail: float) -> Interval:
    drop = score(baseline, weights) - score(candidate, weights)
    return _interval(drop, np.subtract(baseline, candidate, dtype=np.float64), weights, -1.0, tail)
