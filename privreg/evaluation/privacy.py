"""A DP-SGD candidate's claim: stated in the verdict only if its code passed the audit and no attack contradicts it."""

from privreg.audit.limits import flag_large_epsilon
from privreg.contracts.privacy import Guarantee
from privreg.contracts.replay import ReplayRecord
from privreg.contracts.verdict import Gate
from privreg.errors import InsufficientDataError
from privreg.evaluation.gates import Reading, at_most

_COVERS = (
    "this one model's training, for adding or removing one row, only if what was fitted on the data is taken as public"
)
_NEVER_COVERED = [
    "several rows of one person",
    "the row count that the profile makes public",
    "the figures in this verdict",
    "other models trained on the same rows",
]


def privacy_findings(replay: ReplayRecord, epsilon_at_least: float) -> tuple[dict[str, Gate], Guarantee | None]:
    asked, audit = replay.config.privacy, replay.privacy_audit
    if asked is None or audit is None:
        raise InsufficientDataError("candidate_replay.json: holds no audit of its DP-SGD")
    over_budget = audit.accounted_epsilon is None or audit.accounted_epsilon > asked.epsilon
    faults = max(len(audit.findings), over_budget) + (not audit.delta_is_small)
    gates = {
        "dp_audit": at_most(0, [Reading(faults, None)]),
        "empirical_epsilon": at_most(asked.epsilon, [Reading(epsilon_at_least, None)]),
    }
    if not all(gate.passed for gate in gates.values()):
        return gates, None
    return gates, Guarantee(
        **asked.model_dump(exclude={"public_rows"}),
        accountant=audit.accountant,
        noise_multiplier=audit.noise_multiplier,
        epsilon_at_least=epsilon_at_least,
        covers=_COVERS,
        does_not_cover=[*audit.fitted_on_the_data, *_NEVER_COVERED],
        warning=flag_large_epsilon(asked.epsilon),
    )
