"""Leakage within groups of records: slices, which averages would hide, and canaries."""

import numpy as np

from privreg.contracts.document import SIDES, Side
from privreg.contracts.verdict import Canaries, GroupFigures
from privreg.evaluation import bounds
from privreg.evaluation.attackers import Scored
from privreg.evaluation.partition import SliceRows, smaller_class
from privreg.evaluation.roc import Ints, Mask, Roc

AttackScores = dict[Side, Scored]

_FEWEST_TO_LOOK_AT = 5
_FEWEST_TO_NAME = 50
_EPSILON_NOTE = (
    "A lower bound, not a guarantee. Training that was epsilon-differentially private (delta 0) for a smaller "
    "epsilon would be unlikely to expose the canaries this much. The true loss can be far higher; 0 proves nothing."
)


def _curves(scores: Scored, is_member: Mask, rows: Ints) -> dict[str, Roc]:
    return {name: Roc.of(values, is_member[rows]).effective() for name, values in scores.among(rows).items()}


def _worst(curves: dict[str, Roc], tail: float) -> GroupFigures:
    uppers = {name: bounds.auc_upper(roc, tail) for name, roc in curves.items()}
    name = max(uppers, key=uppers.__getitem__)
    roc = curves[name]
    return GroupFigures(
        members=roc.members, non_members=roc.non_members, attacker=name, auc=roc.auc, auc_upper=uppers[name]
    )


def slice_figures(
    slices: SliceRows, scores: AttackScores, is_member: Mask, tail: float
) -> dict[str, dict[Side, GroupFigures]]:
    return {
        name: {side: _worst(_curves(scores[side], is_member, rows), tail) for side in SIDES}
        for name, rows in slices.large.items()
    }


def proven_leaks(
    slices: SliceRows, scores: Scored, is_member: Mask, limit: float, tail: float
) -> dict[str, GroupFigures]:
    """Small slices that measure above `limit`, and leak beyond doubt. Too few rows to clear one can convict it."""
    looked_at = [small for small in slices.small if smaller_class(is_member[small.rows]) >= _FEWEST_TO_LOOK_AT]
    leaks = {}
    for column, name, rows in looked_at:
        shared_tail = tail / (2 * len(looked_at) * len(scores))
        proven = {
            attacker: roc
            for attacker, roc in _curves(scores, is_member, rows).items()
            if roc.auc > limit and bounds.chance_of_auc(roc) < shared_tail
        }
        if proven:
            shown = name if smaller_class(is_member[rows]) >= _FEWEST_TO_NAME else f"{column} (a small group)"
            leaks[shown] = _worst(proven, tail)
    return leaks


def canary_figures(scores: AttackScores, is_member: Mask, tail: float) -> Canaries:
    curves = {side: _curves(scores[side], is_member, np.arange(len(is_member))) for side in SIDES}
    return Canaries(
        figures={side: _worst(curves[side], tail) for side in SIDES},
        epsilon_at_least={side: bounds.epsilon_lower(list(curves[side].values()), tail) for side in SIDES},
        epsilon_note=_EPSILON_NOTE,
    )
