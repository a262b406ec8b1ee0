"""Where things go in a chart, as percentages of its box. The macros in templates/charts.html draw them.

x, y = linear([0, 1], "strength"), linear(aucs, "attack AUC")
chart = Chart("The frontier", x, y, [Series("input noise", "candidate", points, dots=True)])
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: dict[float, str]
    label: str = ""
    log: bool = False

    def at(self, value: float) -> float:
        """0 to 100. A value off the axis stays at its edge."""
        values = (min(max(value, self.low), self.high), self.low, self.high)
        inside, low, high = map(math.log, values) if self.log else values
        return round(100 * (inside - low) / (high - low), 2)

    def placed_ticks(self, *, down: bool = False) -> list[tuple[float, str]]:
        return [(round(100 - self.at(tick), 2) if down else self.at(tick), text) for tick, text in self.ticks.items()]


def linear(values: Iterable[float], label: str = "", *, steps: int = 5, whole: bool = False) -> Axis:
    """An axis that holds every value, from one round number to another in about `steps` steps."""
    held = list(values)
    low, high = min(held), max(held)
    rough = max((high - low) / steps, max(abs(low), abs(high)) * 1e-4, 1 if whole else 1e-6)
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size >= rough * 0.999)
    first = math.floor(low / step + 1e-9)
    last = max(math.ceil(high / step - 1e-9), first + 1)
    return Axis(first * step, last * step, {n * step: f"{n * step:g}" for n in range(first, last + 1)}, label)


def rates(lowest: float, label: str) -> Axis:
    """A log axis from just below `lowest` up to 100%, with a tick at each power of ten."""
    low = min(lowest * 0.8, 0.1)
    ticks = [10.0**power for power in range(math.ceil(math.log10(low)), 1)]
    return Axis(low, 1, {tick: f"{tick * 100:g}%" for tick in ticks}, label, log=True)


@dataclass(frozen=True)
class Series:
    label: str
    style: str
    """A class in the style sheet: `candidate`, `baseline`, `third`, `ink` or `guide`. No two differ only in colour."""
    points: list[tuple[float, float]]
    dots: bool = False
    filled: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: list[Series]

    def placed(self, series: Series) -> list[tuple[float, float]]:
        return [(self.x.at(x), round(100 - self.y.at(y), 2)) for x, y in series.points]

    def path(self, series: Series) -> str:
        placed = self.placed(series)
        if series.filled:
            placed = [(placed[0][0], 100), *placed, (placed[-1][0], 100)]
        return " ".join(f"{x:g},{y:g}" for x, y in placed)
