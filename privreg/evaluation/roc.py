"""One attacker's ROC curve: its scores sorted once, and everything that follows from that order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Roc:
    """Members are the positive class, and tied scores move together."""

    is_member: Mask
    order: Ints
    """Rows from the highest score to the lowest."""
    tp: Ints
    """Members at or above each distinct score, after a leading zero."""
    fp: Ints
    """Non-members likewise."""

    @classmethod
    def of(cls, scores: Floats, is_member: Mask) -> Roc:
        order = np.argsort(-scores)
        ranked = scores[order]
        ends = np.flatnonzero(np.r_[True, ranked[1:] != ranked[:-1], True])
        tp = np.r_[0, np.cumsum(is_member[order])][ends]
        return cls(is_member, order, tp, ends - tp)

    def reversed(self) -> Roc:
        tp, fp = self.members - self.tp[::-1], self.non_members - self.fp[::-1]
        return Roc(self.is_member, self.order[::-1], tp, fp)

    def effective(self) -> Roc:
        """An attacker who is reliably wrong need only say the opposite."""
        return self if self.auc >= 0.5 else self.reversed()

    @property
    def members(self) -> int:
        return int(self.tp[-1])

    @property
    def non_members(self) -> int:
        return int(self.fp[-1])

    @cached_property
    def auc(self) -> float:
        return int(np.diff(self.fp) @ (self.tp[1:] + self.tp[:-1])) / (2 * self.members * self.non_members)

    @property
    def advantage(self) -> float:
        return float((self.tp / self.members - self.fp / self.non_members).max())

    def placements(self) -> tuple[Floats, Floats]:
        """For each member, then each non-member, the share of its pairs that the attacker orders rightly."""
        sizes = np.diff(self.tp + self.fp)
        level = np.empty_like(self.order)
        level[self.order] = np.repeat(np.arange(len(sizes)), sizes)
        of_member = 1 - (self.fp[1:] + self.fp[:-1]) / (2 * self.non_members)
        of_non_member = (self.tp[1:] + self.tp[:-1]) / (2 * self.members)
        return of_member[level[self.is_member]], of_non_member[level[~self.is_member]]
