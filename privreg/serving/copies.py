"""Noticing a caller who sends many slightly altered copies of its inputs, as label-only attacks must.

Distance between rows cannot tell alone: in a real table, two people are often closer than a row and its noisy copy.
So two things are watched, each against a sample of the caller's earlier traffic:

- runs of rows that are close, row for row, to an earlier run;
- rows that are very close to an earlier row, in any order.

Either counts only if there are few near misses, of which chance gives many more than hits.
No row is kept, only digests and random projections.
"""

import time
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MEMORY_SECONDS = 3600
_ROW_SKETCH, _RUN_SKETCH = 16, 64
_DIGESTS = 1 << 16
_STRIDE, _LEVELS, _KEPT_A_LEVEL = 8, 14, 8
"""Every 8th row is kept. Each level takes half as many as the one below, and so remembers twice as far back."""
_ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class _Rule:
    radius: float
    """As a share of the usual distance between the caller's inputs."""
    copies: int
    gap: float
    others: int
    """How many inputs that are not copies may lie within `gap` radii."""


_RUNS = _Rule(radius=0.4, copies=6, gap=1.5, others=5)
_ROWS = _Rule(radius=0.05, copies=24, gap=4, others=4)


@cache
def _projection(width: int, to: int) -> Floats:
    """Keeps distances, roughly."""
    return np.random.default_rng([width, to]).normal(0, to**-0.5, (width, to))


def _sizes(rows: Floats) -> Floats:
    """A floor for the usual squared distance, which a caller who sends only copies of one row never shows.

    It is the row's own spread. Its three extreme cells count for little, as an unscaled column would swamp the rest.
    """
    middle = rows.shape[1] // 2
    squares = np.sort(np.square(rows - np.partition(rows, middle, axis=1)[:, middle, None]), axis=1)
    return squares[:, :-3].sum(axis=1) + squares[:, -3:].sum(axis=1) / 25


class _Sample:
    """Earlier inputs, each with the later ones that came close to it."""

    def __init__(self, rule: _Rule, width: int) -> None:
        size = _LEVELS * _KEPT_A_LEVEL
        self._rule, self._count = rule, 0
        self._points, self._squares = np.zeros((size, width)), np.zeros(size)
        self._since, self._reach = np.zeros(size, np.int64), np.full(size, -np.inf)
        self._around = np.zeros(size, np.int64)
        self._copies: list[set[int]] = [set() for _ in range(size)]

    def _keep(self, place: int, point: Floats, size: float, digest: int) -> None:
        turn = place // _STRIDE + 1
        level = min((turn & -turn).bit_length() - 1, _LEVELS - 1)
        slot = level * _KEPT_A_LEVEL + (turn >> (level + 1)) % _KEPT_A_LEVEL
        others = np.sort(np.square(self._points[self._reach >= 0] - point).sum(axis=1))
        usual = max(others[len(others) // 2] if len(others) else 0, size)
        self._points[slot], self._squares[slot], self._since[slot] = point, point @ point, place
        self._reach[slot], self._around[slot], self._copies[slot] = self._rule.radius**2 * usual, 0, {digest}

    def see(self, points: Floats, sizes: Floats, digests: list[int]) -> bool:
        """All lengths here are squared."""
        first, rule = self._count, self._rule
        self._count += len(points)
        for row in range(-first % _STRIDE, len(points), _STRIDE):
            self._keep(first + row, points[row], sizes[row], digests[row])
        apart = self._squares[:, None] - 2 * self._points @ points.T + np.square(points).sum(axis=1)
        near = (apart <= rule.gap**2 * self._reach[:, None]) & (np.arange(first, self._count) > self._since[:, None])
        if not near.any():
            return False
        copied = near & (apart <= self._reach[:, None])
        self._around += (near & ~copied).sum(axis=1)
        found = False
        for slot in np.flatnonzero(copied.any(axis=1)):
            copies = self._copies[slot]
            copies.update(digests[row] for row in np.flatnonzero(copied[slot]))
            if len(copies) > rule.copies:
                found |= bool(self._around[slot] * rule.copies <= rule.others * len(copies))
                self._around[slot], self._copies[slot] = 0, set()
        return found


class _Traffic:
    """One caller's."""

    def __init__(self, features: int) -> None:
        self.began = time.monotonic()
        self._seen = np.zeros(_DIGESTS, np.int64)
        # Narrow rows need a longer run to rule out chance.
        self._run = max(8, 96 // features)
        self._last = np.zeros((0, _ROW_SKETCH + 1))
        self._rows, self._runs = _Sample(_ROWS, _ROW_SKETCH), _Sample(_RUNS, _RUN_SKETCH)

    def _unseen(self, vectors: NDArray[np.float32]) -> dict[int, int]:
        """Digests by row, less exact repeats, which tell a caller nothing new."""
        fresh = {}
        for row, vector in enumerate(vectors):
            digest = hash(vector.tobytes())
            if self._seen[digest % _DIGESTS] != digest:
                self._seen[digest % _DIGESTS] = fresh[row] = digest
        return fresh

    def see(self, vectors: NDArray[np.float32]) -> bool:
        if not (fresh := self._unseen(vectors)):
            return False
        rows, digests = np.nan_to_num(vectors[list(fresh)]).astype(np.float64), list(fresh.values())
        sketches, sizes = rows @ _projection(rows.shape[1], _ROW_SKETCH), _sizes(rows)
        found = self._rows.see(sketches, sizes, digests)
        recent = np.vstack([self._last, np.column_stack([sketches, sizes])])
        self._last = recent[1 - self._run :]
        if len(recent) >= self._run:
            runs = sliding_window_view(recent, self._run, axis=0)
            points = runs[:, :-1].reshape(len(runs), -1) @ _projection(_ROW_SKETCH * self._run, _RUN_SKETCH)
            found |= self._runs.see(points, runs[:, -1].sum(axis=1), digests[-len(runs) :])
        return found


class CopyDetector:
    """Takes under 1 MB a caller, however much is sent. For one thread."""

    def __init__(self) -> None:
        self._traffic: dict[str, _Traffic] = {}

    def see(self, caller: str, vectors: NDArray[np.float32]) -> bool:
        """Whether these rows complete a set of altered copies."""
        oldest = time.monotonic() - MEMORY_SECONDS
        if caller not in self._traffic or self._traffic[caller].began < oldest:
            self._traffic = {name: traffic for name, traffic in self._traffic.items() if traffic.began >= oldest}
            self._traffic[caller] = _Traffic(vectors.shape[1])
        starts = range(0, len(vectors), _ROWS_AT_ONCE)
        return sum(self._traffic[caller].see(vectors[start : start + _ROWS_AT_ONCE]) for start in starts) > 0
