"""Controls on the audit itself. A broken attack looks like perfect privacy, so each of these stops a verdict."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.stats import rankdata

from privreg.contracts.attack import PLAIN_SIGNALS, REFERENCE_SIGNALS
from privreg.contracts.document import SIDES, Side
from privreg.contracts.policy import PolicyV1
from privreg.contracts.scores import Scores
from privreg.contracts.utility import UtilityV1
from privreg.contracts.verdict import SampleCounts
from privreg.errors import InsufficientDataError
from privreg.evaluation.evidence import Evidence, ModelEvidence
from privreg.evaluation.partition import count_problems
from privreg.evaluation.roc import Floats, Mask, Roc

# Chance reaches this many standard errors about three times in a million.
_BEYOND_CHANCE = 4.5
_LEAST_AGREEMENT = 0.2
_CLEAR_GAIN = 0.02


def is_flat(signal: Floats) -> bool:
    """Whether 98% of the values, or all but one, are the same to float32's precision."""
    middle = np.quantile(signal, 0.5, method="lower")
    with np.errstate(over="ignore"):
        others = np.count_nonzero(np.abs(signal - middle) > 1e-6 * abs(middle))
    return bool(others <= max(1, 0.02 * len(signal)))


def agreement(first: Floats, second: Floats, is_member: Mask) -> float:
    """Correlation within members and within non-members. Two models find the same records hard.

    It is the higher of that of the ranks and that of the values, which a few hard records can carry.
    """
    values, ranks = np.array([first, second]), np.zeros((2, len(is_member)))
    for rows in (is_member, ~is_member):
        ranks[:, rows] = rankdata(values[:, rows], axis=1) / (rows.sum() + 1) - 0.5
        values[:, rows] -= values[:, rows].mean(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        return float(np.nan_to_num([np.corrcoef(pair)[0, 1] for pair in (ranks, values)]).max())


def _agrees(correlation: float, scores: Scores) -> bool:
    # A model that is all but never wrong has no hard records, and so nothing to agree on.
    flawless = "correctness" in scores.signals and (scores.signals["correctness"] == 1).mean() >= 0.998
    return bool(flawless or correlation >= max(_LEAST_AGREEMENT, _BEYOND_CHANCE / math.sqrt(len(scores.ids))))


def _leaks_less_than(reference_aucs: list[float], scores: Scores) -> bool:
    """A model that also saw the non-members, or missed the members, looks private. Its references do not."""
    if "lira_online" not in scores.signals or len(reference_aucs) < 2:
        return False
    rows = slice(None) if scores.is_canary is None else ~scores.is_canary
    own = Roc.of(scores.signals["lira_online"][rows], scores.is_member[rows])
    error = math.sqrt(np.var(reference_aucs, ddof=1) + 1 / (6 * min(own.members, own.non_members)))
    return bool(np.mean(reference_aucs) - own.auc > _BEYOND_CHANCE * error)


def _fits_non_members_better(scores: Scores) -> bool:
    """As it would if the two sides' marks were swapped, which makes every TPR that of the wrong side."""
    roc = Roc.of(scores.signals["loss"], scores.is_member)
    error = 1 / math.sqrt(6 * min(roc.members, roc.non_members))
    return bool(roc.auc - 0.5 > _BEYOND_CHANCE * error)


def _saw_the_held_out_rows(evidence: Evidence) -> bool:
    """With no records and no references, a clear gain on held-out rows cannot be told from having trained on them."""
    policy, utility = evidence.policy, evidence.utility
    unchecked = isinstance(policy, PolicyV1) and policy.trained_elsewhere and not policy.attack_plan.references
    return unchecked and isinstance(utility, UtilityV1) and utility.drop_interval.upper < -_CLEAR_GAIN


def attack_problems(policy: PolicyV1, side: Side, model: ModelEvidence) -> Iterator[str]:
    name, record = f"{side}_attack.json", model.attack
    if record is None:
        yield f"{name}: is absent, so the attack's controls are unknown"
        return
    if record.scores_sha256 != model.scores_sha256:
        yield f"{name}: its controls were measured on another score file"
    controls, references = record.controls, record.references
    if controls.recheck_mismatches or not controls.rechecked_records:
        yield f"{name}: the positive control failed: records scored again by id did not get their rows' scores"
    if controls.records_on_both_sides:
        yield f"{name}: {controls.records_on_both_sides} held-out records repeat a member or share its person"
    if abs(controls.blind_auc - 0.5) > _BEYOND_CHANCE / math.sqrt(6 * controls.blind_rows_per_class):
        yield f"{name}: members and non-members can be told apart without the model (AUC {controls.blind_auc:.3f})"
    if policy.trained_elsewhere and _fits_non_members_better(model.scores):
        yield f"{name}: the {side} fits the rows marked as non-members better than its members. Are the marks swapped?"
    trained, planned = len(references.attack_aucs) if references else 0, policy.attack_plan.references
    if trained != planned:
        yield f"{name}: {trained} reference models were used, and the attack plan has {planned}"
    if references:
        if (references.profile_sha256, references.training_code_sha256) != (
            model.profile_sha256,
            policy.training_code_sha256,
        ):
            yield f"{name}: the reference models were not trained as the {side} was"
        if not _agrees(references.agreement, model.scores):
            yield f"{name}: the reference models' outputs are unrelated to the {side}'s"
        if _leaks_less_than(references.attack_aucs, model.scores):
            yield (
                f"{name}: the {side} leaks far less than its own reference models, so it was not trained as they "
                "were, or not on exactly the rows that are marked as members"
            )
    for signal, values in model.scores.signals.items():
        if signal in REFERENCE_SIGNALS and is_flat(values):
            yield f"{side}_scores.csv: score_{signal} is constant, or all but so"


def check_audit(evidence: Evidence, counts: SampleCounts, fit: Mask, test: Mask) -> None:
    policy = evidence.policy
    if problems := list(count_problems(policy, counts)):
        raise InsufficientDataError(problems, "Hold out and score more records.")
    for side, model in evidence.models.items():
        signals = model.scores.signals.values()
        if any(all(is_flat(values[rows]) for values in signals) for rows in (fit, test)):
            problems.append(f"{side}_scores.csv: every signal is constant, or all but so")
        if isinstance(policy, PolicyV1):
            problems += attack_problems(policy, side, model)
    if isinstance(policy, PolicyV1):
        baseline, candidate = (evidence.models[side].scores for side in SIDES)
        pairs = [(baseline.signals[name], candidate.signals[name]) for name in PLAIN_SIGNALS[policy.attack_plan.task]]
        agreements = (agreement(*pair, baseline.is_member) for pair in pairs)
        if not any(_agrees(each, baseline) and _agrees(each, candidate) for each in agreements):
            problems.append(
                "the two models' scores for the same ids are unrelated: scores slipped against their ids, "
                "or one model learned nothing"
            )
        if (
            baseline.is_canary is not None
            and np.bincount(baseline.is_member[baseline.is_canary], minlength=2).min() < 2
        ):
            problems.append("too few canaries were included, or too few left out")
    if _saw_the_held_out_rows(evidence):
        problems.append(
            "the candidate is clearly better on held-out rows, as it would be if it had trained on them: "
            "check its rows, or use reference models, which can tell"
        )
    if problems:
        raise InsufficientDataError(problems, "A broken attack is not privacy: fix the cause and run again.")
