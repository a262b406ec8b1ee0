"""The row counts that an audit will really have, and the floor that they put under each limit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from privreg.contracts.attack import AttackPlan, Task
from privreg.contracts.policy import FPRS, tail_of
from privreg.contracts.verdict import SampleCounts
from privreg.data.split import CANARIES, Role, Split
from privreg.evaluation.floors import Floors
from privreg.evaluation.metrics import unseen_effect
from privreg.evaluation.partition import count_samples, find_slices, is_test_row, smaller_class
from privreg.evaluation.utility import class_weights, row_weights, score_interval
from privreg.project.config import Statistics


@dataclass(frozen=True)
class Floor:
    """How low one limit can go, as a function of the rows that it is measured on."""

    limit: str
    of: str
    rows: int
    at: Callable[[float], float]


@dataclass(frozen=True)
class Sizes:
    counts: SampleCounts
    slices: dict[str, int]
    """Test rows a class, for each slice that is large enough to gate."""
    small_slices: dict[str, int]
    canaries: int
    utility_labels: np.ndarray
    metric: str
    task: Task
    utility_values: np.ndarray | None = None

    @classmethod
    def of(cls, split: Split, statistics: Statistics) -> Sizes:
        audited = split.one_row_each(Role.AUDITED_MEMBER, Role.NON_MEMBER)
        is_member = split.role[audited] == Role.AUDITED_MEMBER
        test = is_test_row((split.corpus.ids[row] for row in audited), split.salt(), statistics.test_fraction)
        found = find_slices(split.corpus.slice_values(audited[test]), is_member[test], statistics.slice_rows)
        return cls(
            counts=count_samples(is_member, ~test, test),
            slices={name: smaller_class(is_member[test][rows]) for name, rows in found.large.items()},
            small_slices={small.name: smaller_class(is_member[test][small.rows]) for small in found.small},
            canaries=smaller_class(split.role[split.one_row_each(*CANARIES)] == Role.CANARY_IN),
            utility_labels=split.corpus.labels[split.one_row_each(Role.UTILITY)],
            metric=statistics.metric,
            task=split.corpus.task,
            utility_values=None
            if split.corpus.values is None
            else split.corpus.values[split.one_row_each(Role.UTILITY)],
        )

    @property
    def utility_rows(self) -> int:
        return len(self.utility_labels)

    @property
    def utility_shares(self) -> np.ndarray:
        return np.unique(self.utility_labels, return_counts=True)[1] / self.utility_rows

    @property
    def guessing(self) -> float:
        """The utility of always giving one answer."""
        if self.task != "classification" or self.metric not in ("accuracy", "balanced_accuracy"):
            return 0.5 if self.metric in ("auc", "accuracy", "balanced_accuracy") else 0.0
        return float((self.utility_shares * class_weights(self.utility_shares, self.metric)).max())

    def floors(self, model: Floors) -> list[Floor]:
        rows, test = min(self.counts.test_member, self.counts.test_nonmember), "test rows a class"
        weights = class_weights(self.utility_shares, self.metric)
        targets = self.utility_labels if self.utility_values is None else self.utility_values
        unseen = partial(unseen_effect, self.metric, self.task, targets, model.tail)
        found = [
            Floor("auc", test, rows, model.auc),
            Floor("advantage", test, rows, model.advantage),
            Floor("no_worse_than", test, rows, model.no_worse_than),
            *(Floor(name, test, rows, partial(model.tpr, fpr=fpr)) for name, fpr in FPRS.items()),
            *(
                Floor("slice_auc", f"{test} in {name}", count, partial(model.auc, groups=len(self.slices)))
                for name, count in self.slices.items()
            ),
            Floor(
                "utility_drop_bound",
                "utility rows",
                self.utility_rows,
                lambda count: float(np.hypot(model.utility_drop(count, weights, self.utility_shares), unseen(count))),
            ),
        ]
        return [*found, Floor("canary_auc", "canaries a side", self.canaries, model.auc)] if self.canaries else found

    def best_utility_bound(self, tail: float) -> float:
        """The lower bound that a model with no mistakes would get."""
        right = np.ones(self.utility_rows)
        return score_interval(right, row_weights(self.utility_labels, self.metric), tail).lower


def likely(plan: AttackPlan, statistics: Statistics) -> Floors:
    """Floors that a model which leaks nothing stays under 19 times in 20."""
    return Floors(attackers=len(plan.signals) + 2, tail=tail_of(statistics.confidence))


def hopeless(statistics: Statistics) -> Floors:
    """Floors that such a model stays under once in 20 at best, even if its attackers were only two."""
    return Floors(attackers=2, tail=tail_of(statistics.confidence), assurance=0.05)
