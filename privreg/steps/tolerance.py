"""How close a replay must come where it cannot give the same bytes. docs/replay.md gives the reasons."""

import numpy as np
from scipy.stats import rankdata

from privreg.contracts.reproduction import Figure
from privreg.contracts.scores import Scores
from privreg.contracts.utility import Utility
from privreg.contracts.verdict import Findings, Gate

_SIGNAL = "loss"
_LEAST = 0.01
_MARGINS = 2
_STANDARD_ERRORS = 4
_LEAST_PAIRED = 0.005
_SHARE_OF_SPREAD = 0.05


def _margin(gate: Gate) -> float:
    return abs((gate.bound or 0) - (gate.figure or 0))


def gate_figures(original: Findings, replayed: Findings, *, same_scores: bool = False) -> dict[str, Figure]:
    """Each gate's bound, which unlike its figure does not jump when another attacker or slice becomes the worst."""
    return {
        name: Figure(
            original=bound,
            replayed=gate.bound,
            tolerance=_LEAST if same_scores else max(_LEAST, _MARGINS * _margin(gate)),
        )
        for name, gate in replayed.gates.items()
        if gate.bound is not None and name in original.gates and (bound := original.gates[name].bound) is not None
    }


def utility_figures(signed: Utility, measured: Utility) -> dict[str, Figure]:
    """The same models on the same rows: only a near tie can fall the other way."""
    tolerance = max(_LEAST, 2 / getattr(measured, "rows", np.inf))
    return {
        name: Figure(original=getattr(signed, name), replayed=getattr(measured, name), tolerance=tolerance)
        for name in ("baseline_utility", "candidate_utility")
    }


def loss_error(signed: Scores, measured: Scores) -> Figure:
    """The same model on the same records: their losses differ by rounding alone."""
    before, now = signed.signals[_SIGNAL], measured.signals[_SIGNAL]
    spread = float(np.abs(now - now.mean()).mean())
    return Figure(original=0.0, replayed=float(np.abs(before - now).mean()), tolerance=_SHARE_OF_SPREAD * spread)


def membership_fit(shipped: Scores, retrained: Scores) -> Figure:
    """The loss attack's AUC on two models, paired record by record.

    A model that saw the non-members, or missed the members, sets them less far apart than an honest one does.
    """
    member = retrained.is_member
    ranks = [rankdata(scores.signals[_SIGNAL]) / len(member) for scores in (shipped, retrained)]
    original, replayed = (0.5 + float(rank[~member].mean() - rank[member].mean()) for rank in ranks)
    change = ranks[0] - ranks[1]
    error = float(np.sqrt(sum(change[part].var() / part.sum() for part in (member, ~member))))
    return Figure(original=original, replayed=replayed, tolerance=max(_LEAST_PAIRED, _STANDARD_ERRORS * error))
