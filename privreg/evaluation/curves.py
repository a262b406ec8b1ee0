"""What a report draws of one attack. Every point stands for many records."""

import numpy as np

from privreg.contracts.verdict import Curves
from privreg.evaluation.roc import Roc

FEWEST_IN_A_GROUP = 10
_POINTS = 24


def curves_of(attacker: str, roc: Roc) -> Curves:
    """Thresholds are spaced evenly in log FPR, and dropped until each step adds enough records of both classes."""
    wanted = np.geomspace(FEWEST_IN_A_GROUP, max(roc.non_members, FEWEST_IN_A_GROUP), _POINTS)
    points, end = [(0, 0)], (roc.non_members, roc.members)
    for level in np.searchsorted(roc.fp, wanted).clip(max=len(roc.fp) - 1):
        point = int(roc.fp[level]), int(roc.tp[level])
        if min(*np.subtract(point, points[-1]), *np.subtract(end, point)) >= FEWEST_IN_A_GROUP:
            points.append(point)
    non_members, members = zip(*points[1:], end, strict=True)
    return Curves(attacker=attacker, non_members=list(non_members), members=list(members))
