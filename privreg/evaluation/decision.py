"""From verified evidence to findings: the control's reference comparison, and our stricter decision.

findings = decide(evidence)      # or InsufficientDataError
failures = failed_gates(findings.gates)
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from privreg.contracts import verdict
from privreg.contracts.document import SIDES, Side
from privreg.contracts.policy import Policy, PolicyV1
from privreg.contracts.privacy import Guarantee
from privreg.contracts.utility import Interval
from privreg.errors import InsufficientDataError
from privreg.evaluation import groups
from privreg.evaluation.attack import Attack, measure
from privreg.evaluation.attackers import REFERENCE, attack_each, strongest_attacker
from privreg.evaluation.bootstrap import interval
from privreg.evaluation.bounds import epsilon_lower
from privreg.evaluation.controls import check_audit
from privreg.evaluation.curves import curves_of
from privreg.evaluation.evidence import Evidence, check_consistent
from privreg.evaluation.gates import Reading, absolute_gates, at_least, gap_gates, utility_gates
from privreg.evaluation.partition import count_samples, each_id, find_slices, is_test_row
from privreg.evaluation.privacy import privacy_findings
from privreg.evaluation.roc import Mask
from privreg.evaluation.threads import workers

Attacks = dict[Side, dict[str, Attack]]
_CONTROL_ORDER = ("candidate_attack_auc", "candidate_attack_advantage", "privacy_improvement", "utility_budget")


@dataclass(frozen=True)
class _Rows:
    is_member: Mask
    fit: Mask
    test: Mask
    canary: Mask

    def counts(self) -> verdict.SampleCounts:
        return count_samples(self.is_member, self.fit, self.test)


def failed_gates(gates: dict[str, verdict.Gate]) -> list[str]:
    """The control's four gates in its order, then ours by name."""
    ordered = [*_CONTROL_ORDER, *sorted(set(gates) - set(_CONTROL_ORDER))]
    return [name for name in ordered if not gates[name].passed]


def decide(evidence: Evidence) -> verdict.Findings:
    check_consistent(evidence)
    policy, scores = evidence.policy, evidence.models["baseline"].scores
    test = is_test_row(each_id(scores.ids), policy.split_salt, policy.test_fraction)
    canary = np.zeros_like(test) if scores.is_canary is None else scores.is_canary
    rows = _Rows(scores.is_member, ~test & ~canary, test & ~canary, canary)
    # Sums split over threads round differently, which would move the fitted attackers.
    with threadpool_limits(1):
        check_audit(evidence, rows.counts(), rows.fit, rows.test)
        return _findings(evidence, rows)


def _findings(evidence: Evidence, rows: _Rows) -> verdict.Findings:
    policy, seed = evidence.policy, evidence.policy.bootstrap_seed
    signals = {side: model.scores.signals for side, model in evidence.models.items()}
    scored = attack_each([signals[side] for side in SIDES], rows.is_member, rows.fit, seed)

    def on(part: Mask) -> groups.AttackScores:
        return {side: scores.among(part[~rows.fit]) for side, scores in zip(SIDES, scored, strict=True)}

    tested = on(rows.test)
    attacks = _measure(policy, tested, rows.is_member[rows.test])
    figures = {side: {name: attack.figures() for name, attack in attacks[side].items()} for side in SIDES}
    slices, gated_slices = _slices(evidence, tested, rows)
    canaries = None
    if rows.canary.any():
        canaries = groups.canary_figures(on(rows.canary), rows.is_member[rows.canary], policy.tail)
    absolute = {
        side: absolute_gates(policy, figures[side], gated_slices[side], canaries.figures[side] if canaries else None)
        for side in SIDES
    }

    strongest, reverse = strongest_attacker(signals["baseline"], rows.is_member, rows.fit, seed)
    within_limits = all(gate.passed for gate in absolute["baseline"].values())
    minimum = policy.minimum_attack_auc_improvement
    if isinstance(policy, PolicyV1) and within_limits:
        minimum = 0.0 - policy.no_worse_than_margin
    baseline, candidate = (attacks[side][REFERENCE] for side in SIDES)
    claim_gates, guarantee = _privacy(evidence, attacks["candidate"], canaries)
    return verdict.Findings(
        baseline_attack=baseline.reference_figures(),
        candidate_attack=candidate.reference_figures(),
        attack_auc_improvement=baseline.auc - candidate.auc,
        sample_counts=rows.counts(),
        uncertainty=_uncertainty(policy, baseline, candidate),
        utility_drop=evidence.utility.drop,
        utility_metric_id=policy.utility_metric_id,
        gates={
            **absolute["candidate"],
            "privacy_improvement": at_least(minimum, _improvements(attacks, strongest, reverse)),
            **utility_gates(policy, evidence.utility),
            **claim_gates,
            **gap_gates(policy, evidence.models["candidate"].replay),
        },
        attackers={name: {side: figures[side][name] for side in SIDES} for name in figures["baseline"]},
        comparison=_comparison(policy, attacks, strongest, within_limits),
        slices=slices,
        canaries=canaries,
        differential_privacy=guarantee,
        training_variation=_training_variation(evidence),
        curves={side: curves_of(name, attacks[side][name].roc) for side in SIDES for name in [_best(attacks[side])]},
        learning={side: m.replay.learning for side, m in evidence.models.items() if m.replay and m.replay.learning}
        or None,
        utility=verdict.UtilityFigures(**{side: getattr(evidence.utility, f"{side}_utility") for side in SIDES}),
    )


def _privacy(
    evidence: Evidence, attacks: dict[str, Attack], canaries: verdict.Canaries | None
) -> tuple[dict[str, verdict.Gate], Guarantee | None]:
    candidate = evidence.models["candidate"]
    if not (candidate.profile and candidate.profile.privacy and candidate.replay):
        return {}, None
    shown = epsilon_lower([attack.roc for attack in attacks.values()], evidence.policy.tail)
    return privacy_findings(candidate.replay, max(shown, canaries.epsilon_at_least["candidate"] if canaries else 0))


def _measure(policy: Policy, scores: groups.AttackScores, is_member: Mask) -> Attacks:
    measured = iter(
        measure(
            [(partial(scores[side].__getitem__, name), name == REFERENCE) for side in SIDES for name in scores[side]],
            is_member,
            iterations=policy.bootstrap_iterations,
            seed=policy.bootstrap_seed,
            level=policy.bootstrap_confidence_level,
        )
    )
    return {side: {name: next(measured) for name in scores[side]} for side in SIDES}


def _slices(
    evidence: Evidence, scores: groups.AttackScores, rows: _Rows
) -> tuple[verdict.Slices | None, dict[Side, dict[str, verdict.GroupFigures]]]:
    """What the verdict says of slices, and the figures that each model's slice gate sees."""
    policy, is_member = evidence.policy, rows.is_member[rows.test]
    if not isinstance(policy, PolicyV1) or not policy.attack_plan.slices:
        return None, {side: {} for side in SIDES}
    columns = {name: cells.filter(rows.test) for name, cells in evidence.models["baseline"].scores.slices.items()}
    found = find_slices(columns, is_member, policy.minimum_slice_samples_per_class)
    figures = groups.slice_figures(found, scores, is_member, policy.tail)
    gated = {side: {name: pair[side] for name, pair in figures.items()} for side in SIDES}
    if policy.max_slice_auc is not None:
        if not figures:
            raise InsufficientDataError(
                f"no slice has {policy.minimum_slice_samples_per_class} test rows of each class",
                "Hold out more records, or slice by a column with fewer values.",
            )
        for side in SIDES:
            gated[side] |= groups.proven_leaks(found, scores[side], is_member, policy.max_slice_auc, policy.tail)
    return verdict.Slices(figures=figures, too_small=len(found.small)), gated


def _improvements(attacks: Attacks, strongest: str, reverse: bool) -> list[Reading]:
    """The reference comparison, then the baseline's strongest attacker against each of the candidate's."""
    baseline, candidate = (attacks[side][REFERENCE] for side in SIDES)
    lower, _ = baseline.bootstrap_improvement(candidate)
    best, candidates = attacks["baseline"][strongest], attacks["candidate"]
    with workers(best.analytic.test_samples) as run:
        lowers = run([partial(best.improvement_lower, attack, reverse=reverse) for attack in candidates.values()])
    return [
        Reading(baseline.auc - candidate.auc, lower, REFERENCE),
        *(
            Reading(best.auc - attack.auc, bound, name)
            for (name, attack), bound in zip(candidates.items(), lowers, strict=True)
        ),
    ]


def _uncertainty(policy: Policy, baseline: Attack, candidate: Attack) -> verdict.Uncertainty:
    spans = {
        "candidate_attack_auc": interval(candidate.aucs, candidate.level),
        "candidate_attack_advantage": interval(candidate.advantages, candidate.level),
        "attack_auc_improvement": baseline.bootstrap_improvement(candidate),
    }
    return verdict.Uncertainty(
        method="paired_stratified_percentile_bootstrap",
        confidence_level=policy.bootstrap_confidence_level,
        iterations=policy.bootstrap_iterations,
        seed=policy.bootstrap_seed,
        **{name: Interval(lower=lower, upper=upper) for name, (lower, upper) in spans.items()},
    )


def _best(attacks: dict[str, Attack]) -> str:
    return max(attacks, key=lambda name: attacks[name].auc)


def _comparison(policy: Policy, attacks: Attacks, strongest: str, within_limits: bool) -> verdict.Comparison:
    baseline, candidate = (attacks[side][_best(attacks[side])] for side in SIDES)
    lower, upper = baseline.bootstrap_improvement(candidate)
    return verdict.Comparison(
        finding="leaks_less" if lower > 0 else "leaks_more" if upper < 0 else "no_clear_difference",
        baseline_auc=baseline.auc,
        candidate_auc=candidate.auc,
        baseline_within_limits=within_limits,
        baseline_strongest_attacker=strongest,
        no_worse_than_margin_applied=within_limits and isinstance(policy, PolicyV1),
    )


def _training_variation(evidence: Evidence) -> verdict.TrainingVariation | None:
    records = [evidence.models[side].attack for side in SIDES]
    aucs = [record.references.attack_aucs for record in records if record and record.references]
    if len(aucs) < 2:
        return None
    gains = np.subtract(aucs[0], aucs[1])
    return verdict.TrainingVariation(
        pairs=len(gains),
        mean=float(gains.mean()),
        standard_deviation=float(gains.std(ddof=1)),
        lowest=float(gains.min()),
        highest=float(gains.max()),
    )
