"""Gates: each compares the worst attacker's bound with its limit, with no tolerance. Equal passes."""

from collections.abc import Iterable
from statistics import NormalDist
from typing import NamedTuple

from privreg.contracts.policy import FPRS, Policy, PolicyV1
from privreg.contracts.replay import ReplayRecord
from privreg.contracts.utility import Utility, UtilityV1
from privreg.contracts.verdict import AttackerFigures, Gate, GroupFigures
from privreg.errors import InsufficientDataError


class Reading(NamedTuple):
    figure: float | None
    bound: float | None
    attacker: str | None = None
    slice: str | None = None

    def values(self) -> list[float]:
        return [value for value in (self.figure, self.bound) if value is not None]


def at_most(limit: float, readings: Iterable[Reading]) -> Gate:
    worst = max(readings, key=lambda reading: max(reading.values()))
    return Gate(**worst._asdict(), limit=limit, direction="at_most", passed=max(worst.values()) <= limit)


def at_least(limit: float, readings: Iterable[Reading]) -> Gate:
    worst = min(readings, key=lambda reading: min(reading.values()))
    return Gate(**worst._asdict(), limit=limit, direction="at_least", passed=min(worst.values()) >= limit)


def absolute_gates(
    policy: Policy,
    attackers: dict[str, AttackerFigures],
    slices: dict[str, GroupFigures],
    canaries: GroupFigures | None,
) -> dict[str, Gate]:
    """The limits on leakage that one model meets or misses on its own."""
    aucs = [Reading(a.effective_attack_auc, a.auc_upper, name) for name, a in attackers.items()]
    advantages = [Reading(a.attack_advantage, a.advantage_upper, name) for name, a in attackers.items()]
    gates = {
        "candidate_attack_auc": at_most(policy.max_candidate_attack_auc, aucs),
        "candidate_attack_advantage": at_most(policy.max_candidate_attack_advantage, advantages),
    }
    if not isinstance(policy, PolicyV1):
        return gates
    for rate in FPRS:
        if (limit := getattr(policy, f"max_candidate_{rate}")) is not None:
            estimates = {name: getattr(figures, rate) for name, figures in attackers.items()}
            gates[f"candidate_{rate}"] = at_most(limit, [Reading(e.figure, e.upper, n) for n, e in estimates.items()])
    if policy.max_slice_auc is not None:
        readings = [Reading(group.auc, group.auc_upper, group.attacker, name) for name, group in slices.items()]
        gates["worst_slice_auc"] = at_most(policy.max_slice_auc, readings)
    if policy.max_canary_auc is not None and canaries:
        reading = Reading(canaries.auc, canaries.auc_upper, canaries.attacker)
        gates["canary_auc"] = at_most(policy.max_canary_auc, [reading])
    return gates


def gap_gates(policy: Policy, replay: ReplayRecord | None) -> dict[str, Gate]:
    """The limit on the candidate's validation loss minus its training loss, at the epoch that was kept."""
    if not isinstance(policy, PolicyV1) or policy.max_train_validation_gap is None:
        return {}
    if not (replay and replay.learning):
        raise InsufficientDataError("candidate_replay.json: has no train-validation gap, and the policy limits it")
    last = replay.learning[-1]
    gap = last.validation_loss - last.train_loss
    bound = gap + NormalDist().inv_cdf(1 - policy.tail) * last.standard_error
    return {"train_validation_gap": at_most(policy.max_train_validation_gap, [Reading(gap, bound)])}


def utility_gates(policy: Policy, utility: Utility) -> dict[str, Gate]:
    gates = {"utility_budget": at_most(policy.maximum_utility_drop, [Reading(utility.drop, None)])}
    if isinstance(policy, PolicyV1) and isinstance(utility, UtilityV1):
        drop = Reading(utility.drop, utility.drop_interval.upper)
        level = Reading(utility.candidate_utility, utility.candidate_interval.lower)
        gates["utility_drop_bound"] = at_most(policy.maximum_utility_drop_bound, [drop])
        gates["utility_floor"] = at_least(policy.minimum_candidate_utility, [level])
    return gates
