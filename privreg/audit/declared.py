"""Running a marked function alone, to see that it draws what it declares.

A sound function fails each test about once in 10^9 runs.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from privreg.audit.marks import Gaussian, Laplace
from privreg.audit.values import flatten, shifted, snapshot

_TAIL = 1e-9
_Z = 6.0
_VALUES = 50_000
_SAMPLES = 400


def noise_problem(release: Callable[[Any], Any], value: Any, noise: Gaussian | Laplace, scale: float) -> str | None:
    centre = flatten(value)
    # The sum of |noise / scale| ** power over n draws is gamma distributed under both laws.
    law, power = (stats.norm, 2) if isinstance(noise, Gaussian) else (stats.laplace, 1)
    count, stride = max(16, math.ceil(_VALUES / centre.size)), math.ceil(centre.size / _VALUES)
    sizes, kept = np.zeros(centre.size), []
    # Every other draw is on zeros, where noise that shrinks with its input shows.
    starts = (value, centre), (shifted(value, -centre), np.zeros_like(centre))
    for i in range(count):
        given, numbers = starts[i % 2]
        try:
            drawn = (flatten(release(snapshot(given))).reshape(centre.shape) - numbers) / scale
        except TypeError, ValueError:
            return "does not return its input plus noise; drop `noise=` to have it sampled"
        sizes += np.abs(drawn) ** power
        kept.append(drawn[::stride].copy())
    draws = np.array(kept)
    if not np.isfinite(sizes).all():
        return "returns values that are not finite"
    overall = sizes.sum() < stats.gamma.ppf(_TAIL, count * centre.size / power, scale=power)
    if overall or sizes.min() < stats.gamma.ppf(_TAIL / centre.size, count / power, scale=power):
        return "adds less noise than it declares"
    signs = np.sign(draws)
    for between, products in (("entries", signs[:, 1:] * signs[:, :-1]), ("calls", signs[1:] * signs[:-1])):
        if abs(products.sum()) > _Z * math.sqrt(products.size):
            return f"adds noise that is not independent between {between}"
    standard = draws.ravel() / sizes[::stride].mean() ** (1 / power) * count ** (1 / power)
    if stats.kstest(standard[: 2 * _VALUES], law.cdf, method="asymp").pvalue < _TAIL:
        return f"adds noise that is not {type(noise).__name__}; drop `noise=` to have it sampled"
    return None


def gaussian_scale(release: Callable[[Any], Any], value: Any) -> float | None:
    """An upper bound on the standard deviation, if the outputs look like the input plus Gaussian noise."""
    centre = flatten(value)

    def measure(values: int) -> float:
        outputs = (flatten(release(snapshot(value))) for _ in range(math.ceil(values / centre.size)))
        return math.sqrt(np.mean([np.square(output.reshape(centre.shape) - centre).mean() for output in outputs]))

    try:
        rough = measure(1000)
    except TypeError, ValueError:
        return None
    if not 0 < rough < math.inf or noise_problem(release, value, Gaussian(rough / 2), rough / 2):
        return None
    return measure(_VALUES) * (1 + _Z / math.sqrt(2 * _VALUES))


def sampler_problem(sample: Callable[[int], Any], rate: float) -> str | None:
    if not 0 < rate <= 1:
        return "has a rate outside (0, 1]"
    rows = min(max(1000, math.ceil(200 / rate)), 100_000)
    taken, sizes = np.zeros(rows, np.int64), []
    for _ in range(_SAMPLES):
        indices = np.asarray(sample(rows), np.int64)
        if len(np.unique(indices)) < len(indices):
            return "takes a row twice in one sample"
        taken[indices] += 1
        sizes.append(len(indices))
    overall = taken.sum() > stats.binom.isf(_TAIL, _SAMPLES * rows, rate)
    if overall or taken.max() > stats.binom.isf(_TAIL / rows, _SAMPLES, rate):
        return "takes rows more often than its rate"
    variance = np.mean(sizes) * (1 - np.mean(sizes) / rows)
    if variance > 5 and not 0.5 < np.var(sizes) / variance < 2:
        return "does not take each row independently"
    return None
