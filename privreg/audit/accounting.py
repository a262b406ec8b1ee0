"""Composing the recorded calls into one epsilon, through dp-accounting's privacy-loss distributions."""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from dp_accounting.pld import privacy_loss_distribution as pld

from privreg.audit.values import Floats

_HOPELESS = 1e4
"""A single call that can lose this much gives no privacy worth computing."""


@dataclass(frozen=True)
class GaussianLoss:
    shift: float
    """Sensitivity over the standard deviation."""
    rate: float
    pure = math.inf

    @property
    def width(self) -> float:
        return self.shift * (self.shift / 2 + 10)

    def distribution(self, interval: float) -> Any:
        return pld.from_gaussian_mechanism(
            1 / self.shift, value_discretization_interval=interval, sampling_prob=self.rate
        )


@dataclass(frozen=True)
class LaplaceLoss:
    width: float
    """Sensitivity over the scale."""
    rate: float

    @property
    def pure(self) -> float:
        return self.width + math.log(self.rate + (1 - self.rate) * math.exp(-self.width))

    def distribution(self, interval: float) -> Any:
        return pld.from_laplace_mechanism(
            1 / self.width, value_discretization_interval=interval, sampling_prob=self.rate
        )


class SampledLoss:
    """From the probabilities of some outcomes without the record and with it."""

    def __init__(self, without: Floats, present: Floats, rate: float, fitted: GaussianLoss | None = None) -> None:
        self.fitted = fitted
        """A Gaussian that the samples fit. It has the tails that they are too few to show."""
        self.rate, self._without, self._with = rate, without, (1 - rate) * without + rate * present
        self._losses = np.log(self._with / without)
        self.width = self.pure = float(np.abs(self._losses).max())

    def distribution(self, interval: float) -> Any:
        def rounded_down(losses: Floats, masses: Floats) -> dict[int, float]:
            found: dict[int, float] = defaultdict(float)
            for loss, mass in zip(losses, masses, strict=True):
                found[math.floor(loss / interval)] += mass
            return found

        return pld.PrivacyLossDistribution.create_from_rounded_probability(
            rounded_down(self._losses, self._with),
            0,
            interval,
            rounded_probability_mass_function_add=rounded_down(-self._losses, self._without),
            infinity_mass_add=0,
            symmetric=False,
        )


Loss = GaussianLoss | LaplaceLoss | SampledLoss


def compose(losses: Sequence[tuple[Loss, int]], delta: float, claimed: float) -> float:
    """The epsilon of each loss, repeated so many times. `claimed` only sets how finely it is computed."""
    fitted = [(getattr(loss, "fitted", None) or loss, count) for loss, count in losses]
    return max(_compose(choice, delta, claimed) for choice in {tuple(losses), tuple(fitted)})


def _compose(losses: Sequence[tuple[Loss, int]], delta: float, claimed: float) -> float:
    losses = [(loss, count) for loss, count in losses if loss.width > 0]
    if any(loss.width > _HOPELESS for loss, _ in losses):
        return math.inf
    pure = sum(loss.pure * count for loss, count in losses)
    if delta == 0 or not losses:
        return pure
    widest = max(loss.width * max(1, loss.rate * math.sqrt(count)) for loss, count in losses)
    interval = max(1e-4 * min(1, claimed), widest / 1e5)
    parts = [loss.distribution(interval).self_compose(count) for loss, count in losses]
    return min(pure, float(functools.reduce(lambda a, b: a.compose(b), parts).get_epsilon_for_delta(delta)))
