"""What a report draws of one attack. No step of the curve stands for only a few records."""

import numpy as np

from privreg.contracts.verdict import Curves
from privreg.evaluation.roc import Roc

FEWEST_IN_A_GROUP = 10
_LOG_POINTS, _EVEN_POINTS = 16, 10


def curves_of(attacker: str, roc: Roc) -> Curves:
    """Thresholds are spaced evenly in log FPR, for the ROC, and in rank, for the score distributions.

    Each step adds none of a class or at least `FEWEST_IN_A_GROUP`. A class's last few records are counted a step early:
    dropping those thresholds instead would leave an attack that is all but perfect with no curve.
    """
    end = np.array([roc.non_members, roc.members])
    by_fpr = np.searchsorted(roc.fp, np.geomspace(FEWEST_IN_A_GROUP, max(end[0], FEWEST_IN_A_GROUP), _LOG_POINTS))
    by_rank = np.searchsorted(roc.fp / end[0] + roc.tp / end[1], np.linspace(0, 2, _EVEN_POINTS + 1))
    points = [np.zeros_like(end)]
    for level in np.union1d(by_fpr, by_rank).clip(max=len(roc.fp) - 1):
        point = np.array([roc.fp[level], roc.tp[level]])
        point = np.where(end - point < FEWEST_IN_A_GROUP, end, point)
        step = point - points[-1]
        if step.any() and (step[step > 0] >= FEWEST_IN_A_GROUP).all() and (point < end).any():
            points.append(point)
    non_members, members = np.array([*points[1:], end]).T.tolist()
    return Curves(attacker=attacker, non_members=non_members, members=members)
