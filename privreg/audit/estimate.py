"""The privacy loss of an untrusted primitive, from its outputs on two inputs.

A fifth of the samples chooses a test and its thresholds. The rest gives a lower confidence bound on that
test's ROC curve, whose hull is a pair of distributions that are no easier to tell apart than the primitive's.
"""

import itertools
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special, stats

from privreg.audit.values import Floats, digest, flatten, snapshot

_TAIL = 1e-6
_LEVELS = special.expit(np.linspace(-8, 8, 41))
_ENTRIES_HELD = 4_000_000
Score = Callable[[list[Any]], Floats]


def _matrix(outputs: list[Any]) -> Floats:
    numbers = isinstance(outputs[0], int | float | np.number)
    rows = np.array(outputs, np.float64)[:, None] if numbers else np.array([flatten(output) for output in outputs])
    return np.clip(np.nan_to_num(rows, nan=1e100), -1e100, 1e100)


def _by_frequency(first: list[Any], second: list[Any]) -> Score:
    counts = [Counter(map(digest, outputs)) for outputs in (first, second)]
    return lambda outputs: np.array([(counts[1][key] + 1) / (counts[0][key] + 1) for key in map(digest, outputs)])


def _choose_score(first: list[Any], second: list[Any], start: Floats, end: Floats) -> Score:
    """The one number that best tells the two kinds of output apart."""
    try:
        a, b = _matrix(first), _matrix(second)
    except TypeError, ValueError:
        return _by_frequency(first, second)
    weights = (b.mean(0) - a.mean(0)) / (a.var(0) + b.var(0) + 1e-30)
    scores: list[Callable[[Floats], Floats]] = [lambda rows: rows @ weights, lambda rows: np.abs(rows).sum(1)]
    if a.shape[1] == 1:
        return lambda outputs: _matrix(outputs)[:, 0]
    if a.shape[1] == start.size:
        scores += [lambda rows: rows @ (end - start), lambda rows: (np.abs(rows - start) - np.abs(rows - end)).sum(1)]
    best = max(scores, key=lambda score: stats.ks_2samp(score(a), score(b), method="asymp").statistic)
    return lambda outputs: best(_matrix(outputs))


def _hull(points: list[tuple[float, float]]) -> Floats:
    hull: list[tuple[float, float]] = []
    for x, y in sorted({(0.0, 0.0), (1.0, 1.0), *points}):
        while len(hull) > 1:
            (x0, y0), (x1, y1) = hull[-2:]
            if (x1 - x0) * (y - y0) < (y1 - y0) * (x - x0):
                break
            hull.pop()
        hull.append((x, y))
    return np.array(hull)


def output_distributions(
    release: Callable[[Any], Any], first: Any, second: Any, samples: int
) -> tuple[Floats, Floats] | None:
    """Probabilities of the same few outcomes under each input; None if the outputs never overlapped."""

    def draw(value: Any, count: int) -> list[Any]:
        return [release(snapshot(value)) for _ in range(count)]

    start, end = flatten(first), flatten(second)
    chunk = max(50, min(samples // 5, _ENTRIES_HELD // start.size))
    training = draw(first, chunk), draw(second, chunk)
    score = _choose_score(*training, start, end)
    seen = [score(outputs) for outputs in training]
    # Each edge has a bin of its own, so that a discrete output is never merged with the next.
    edges = np.unique([np.quantile(scores, _LEVELS, method="nearest") for scores in seen])

    def histogram(scores: Floats) -> Any:
        bins = np.searchsorted(edges, scores, "left") + np.searchsorted(edges, scores, "right")
        return np.bincount(bins, minlength=2 * len(edges) + 1)

    rounds = max(1, samples // chunk - 1)
    held = np.array([sum(histogram(score(draw(x, chunk))) for _ in range(rounds)) for x in (first, second)])
    if not (held[0] * held[1]).any():
        return None
    natural = np.arange(held.shape[1])
    learnt = np.argsort((histogram(seen[0]) + 1) / (histogram(seen[1]) + 1), kind="stable")
    false, true = np.hstack([held[:, order].cumsum(1) for order in (natural, natural[::-1], learnt)])
    total, tail = rounds * chunk, _TAIL / (2 * len(false))
    useful = (false < total) & (true > 0)
    false, true = false[useful], true[useful]
    bounds = stats.beta.isf(tail, false + 1, total - false), stats.beta.ppf(tail, true, total - true + 1)
    corners = _hull(list(zip(*bounds, strict=True)))
    steps = np.array([after - before for before, after in itertools.pairwise(corners)])
    return steps[:, 0], steps[:, 1]
