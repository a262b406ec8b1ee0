"""Utility for every task, from targets and outputs, with paired intervals.

Targets are class numbers, or (rows, outputs) of flags or values. Outputs are logits, values or a text's statistics.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from privreg.contracts.attack import TOKEN_STATISTICS, Task
from privreg.contracts.utility import Interval
from privreg.errors import InputError
from privreg.evaluation import utility
from privreg.evaluation.roc import Floats, Mask

RESAMPLES = 1000
_COUNTS_AT_ONCE = 1 << 22

OwnMetric = Callable[[NDArray[Any], Floats], float]
Resampled = Callable[[Floats], Floats]
"""From (resamples, rows) of how often each row is drawn, to the metric in each resample."""


@dataclass(frozen=True)
class Measured:
    baseline: float
    candidate: float
    drop_interval: Interval
    candidate_interval: Interval


def _flags(task: Task, targets: NDArray[Any], outputs: Floats) -> tuple[Mask, Mask]:
    """For each class or label, whether each row has it, and whether the model says so."""
    if task == "multilabel":
        return targets > 0.5, outputs > 0
    classes = np.arange(outputs.shape[1])
    return targets[:, None] == classes, outputs.argmax(axis=1)[:, None] == classes


def _predictions(task: Task, outputs: Floats) -> Floats:
    return outputs if task == "regression" else expit(outputs) if task == "multilabel" else softmax(outputs, axis=1)


def _mean_where_defined(numerators: Floats, denominators: Floats) -> Floats:
    defined = denominators > 0
    return (numerators / np.where(defined, denominators, 1) * defined).sum(axis=1) / np.maximum(defined.sum(axis=1), 1)


def _f1(task: Task, targets: NDArray[Any], outputs: Floats) -> Resampled:
    has, said = _flags(task, targets, outputs)
    # The classes are those of the labels, so both models are averaged over the same ones.
    return lambda counts: _mean_where_defined(
        2 * counts @ (has & said), counts @ (1.0 * has + said) * (counts @ has > 0)
    )


def _mean_recall(task: Task, targets: NDArray[Any], outputs: Floats) -> Resampled:
    has, said = _flags(task, targets, outputs)
    return lambda counts: _mean_where_defined(counts @ np.c_[has & said, ~has & ~said], counts @ np.c_[has, ~has])


def _auc(task: Task, targets: NDArray[Any], outputs: Floats) -> Resampled:
    has, scores = _flags(task, targets, outputs)[0], _predictions(task, outputs)

    def measure(counts: Floats) -> Floats:
        ordered = np.zeros((len(counts), has.shape[1]))
        for column, (flags, values) in enumerate(zip(has.T, scores.T, strict=True)):
            others = np.flatnonzero(~flags)[np.argsort(values[~flags])]
            below = np.c_[np.zeros(len(counts)), counts[:, others].cumsum(axis=1)]
            beaten = sum(below[:, np.searchsorted(values[others], values[flags], side)] for side in ("left", "right"))
            ordered[:, column] = (counts[:, flags] * beaten).sum(axis=1) / 2
        return _mean_where_defined(ordered, (counts @ has) * (counts @ ~has))

    return measure


def _r2(task: Task, targets: NDArray[Any], outputs: Floats) -> Resampled:
    centred = targets - targets.mean(axis=0)

    def measure(counts: Floats) -> Floats:
        spread = counts @ centred**2 - (counts @ centred) ** 2 / counts.sum(axis=1, keepdims=True)
        return _mean_where_defined(spread - counts @ (outputs - targets) ** 2, spread).clip(0, 1)

    return measure


def _own(metric: OwnMetric, task: Task, targets: NDArray[Any], outputs: Floats) -> Resampled:
    predictions = _predictions(task, outputs)
    if task == "regression" and outputs.shape[1] == 1:
        targets, predictions = targets[:, 0], predictions[:, 0]

    def measure(counts: Floats) -> Floats:
        drawn = (np.repeat(np.arange(len(targets)), each.astype(np.int64)) for each in counts)
        values = np.array([float(metric(targets[rows], predictions[rows])) for rows in drawn])
        if not ((values >= 0) & (values <= 1)).all():
            raise InputError("statistics.metric: must return a number from 0 to 1, where higher is better")
        return values

    return measure


_RESAMPLED = {"f1": _f1, "balanced_accuracy": _mean_recall, "auc": _auc, "r2": _r2}


def _row_values(metric: str, task: Task, targets: NDArray[Any], outputs: Floats) -> Floats | None:
    """Where the metric is a weighted mean of one number from 0 to 1 for each row, those numbers."""
    if task == "language_model":
        loss, right = (outputs[:, TOKEN_STATISTICS.index(name)] for name in ("loss", "correctness"))
        return right if metric == "token_accuracy" else np.exp(-loss)
    if task == "classification" and metric in utility.CLASS_WEIGHTS:
        return (outputs.argmax(axis=1) == targets).astype(np.float64)
    return np.equal(*_flags(task, targets, outputs)).mean(axis=1) if metric == "accuracy" else None


def unseen_effect(metric: str, task: Task, targets: NDArray[Any], tail: float, rows: float | None = None) -> float:
    """How far a resampled metric could move by an event that no row of the rarest class showed.

    With `rows`, for that many rows in the same proportions. A mean over rows has an exact bound, and needs none.
    """
    if task == "language_model" or metric == "accuracy" or (task, metric) == ("classification", "balanced_accuracy"):
        return 0.0
    if task == "regression":
        counts = np.array([len(targets)])
    elif task == "multilabel":
        counts = np.minimum(targets.sum(axis=0), (1 - targets).sum(axis=0))
    else:
        counts = np.bincount(targets)
    counts = counts[counts > 0] * ((rows or len(targets)) / len(targets))
    # One class is a share of a mean over classes. With two classes, each one's AUC is the other's.
    is_mean = metric in ("f1", "balanced_accuracy") or (
        metric == "auc" and (task, len(counts)) != ("classification", 2)
    )
    return float((1 - tail ** (1 / counts.min())) / (len(counts) if is_mean else 1)) if len(counts) else 1.0


def _interval(figure: float, resamples: Floats, unseen: float, lowest: float, tail: float) -> Interval:
    """The longer arm of the percentile interval on both sides, joined with what the rows could not show."""
    low, high = np.quantile(resamples, [tail, 1 - tail])
    reach = np.hypot(max(figure - low, high - figure, 0), unseen)
    return Interval(lower=max(lowest, float(figure - reach)), upper=min(1.0, float(figure + reach)))


def measure_utility(
    metric: str,
    task: Task,
    targets: NDArray[Any],
    baseline: Floats,
    candidate: Floats,
    *,
    tail: float,
    seed: int,
    own: OwnMetric | None = None,
) -> Measured:
    before, after = (None if own else _row_values(metric, task, targets, outputs) for outputs in (baseline, candidate))
    rows = len(targets)
    if before is not None and after is not None:
        weights = utility.row_weights(targets if task == "classification" else np.zeros(rows), metric)
        return Measured(
            utility.score(before, weights),
            utility.score(after, weights),
            utility.drop_interval(before, after, weights, tail),
            utility.score_interval(after, weights, tail),
        )
    measures = [
        _own(own, task, targets, outputs) if own else _RESAMPLED[metric](task, targets, outputs)
        for outputs in (baseline, candidate)
    ]
    first, second = (float(measure(np.ones((1, rows)))[0].clip(0, 1)) for measure in measures)
    rng, size, parts = np.random.default_rng(seed), max(1, _COUNTS_AT_ONCE // rows), []
    for start in range(0, RESAMPLES, size):
        counts = rng.multinomial(rows, np.full(rows, 1 / rows), min(size, RESAMPLES - start)).astype(np.float64)
        parts.append([measure(counts) for measure in measures])
    firsts, seconds = np.concatenate(parts, axis=1)
    unseen = unseen_effect(metric, task, targets, tail)
    drop = _interval(first - second, firsts - seconds, unseen, -1.0, tail)
    return Measured(first, second, drop, _interval(second, seconds, unseen, 0.0, tail))
