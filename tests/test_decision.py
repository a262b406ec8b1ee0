"""Which model's figures reach which gate, where one model leaks and the other does not."""

import numpy as np
import pytest
from test_deciding_lines import BUDGET, failures, parsed, put  # noqa: F401

from privreg.contracts.attack import OUTPUT_SIGNALS
from privreg.contracts.document import SIDES
from privreg.contracts.privacy import PrivacyAudit
from privreg.errors import InsufficientDataError
from privreg.evaluation import decision

FITTED = {}
LEAKAGE = {"candidate_attack_auc", "candidate_attack_advantage", "candidate_tpr_at_1pct_fpr", "worst_slice_auc"}


@pytest.fixture
def decide(parsed, monkeypatch):  # noqa: F811
    """Decide on the real run, with canaries, where the members that `exposed` picks stand out in the `leaky` model."""
    rows = np.arange(len(parsed.models["baseline"].scores.ids))

    def run(leaky, exposed="all", changes=None):
        evidence, scores = put(parsed, "policy.max_canary_auc", 0.75), parsed.models[leaky].scores
        canary, oslo = rows % 8 == 0, np.array(scores.slices["town"].to_pylist()) == "Oslo"
        leak = 50 * (scores.is_member & {"all": True, "canaries": canary, "oslo": oslo}[exposed])
        for side in SIDES:
            signals = {name: parsed.models[side].scores.signals[name] for name in OUTPUT_SIGNALS}
            signals["margin"] = signals["margin"] + leak * (side == leaky)
            evidence = put(
                put(evidence, f"models.{side}.scores.signals", signals), f"models.{side}.scores.is_canary", canary
            )
        plan = {"policy.attack_plan.signals": list(OUTPUT_SIGNALS), "policy.attack_plan.canaries": int(canary.sum())}
        for path, value in (plan | (changes or {})).items():
            evidence = put(evidence, path, value)
        with monkeypatch.context() as patch:
            # Fitting is the slow part, so the same scores are fitted once.
            for fit in (decision.attack_each, decision.strongest_attacker):
                patch.setattr(decision, fit.__name__, once(fit))
            return decision.decide(evidence)

    return run


def once(fit):
    def fitted(signals, is_member, rows, seed):
        each = signals if isinstance(signals, list) else [signals]
        key = (*(one["margin"].tobytes() for one in each), rows.tobytes())
        if key not in FITTED:
            FITTED[key] = fit(signals, is_member, rows, seed)
        return FITTED[key]

    return fitted


def claiming(epsilon):
    audit = PrivacyAudit(
        findings=[],
        accounted_epsilon=0.0,
        accountant="a",
        noise_multiplier=1.0,
        delta_is_small=True,
        fitted_on_the_data=[],
    )
    budget = put(BUDGET, "epsilon", epsilon)
    parts = {"profile.budget": budget, "replay.config.privacy": budget, "replay.privacy_audit": audit}
    return {f"models.candidate.{path}": value for path, value in parts.items()}


def test_a_leaky_candidate_fails_every_gate_on_leakage(decide):
    found = decide("candidate", changes=claiming(1.0))
    assert failures(found.gates) == LEAKAGE | {"canary_auc", "privacy_improvement", "empirical_epsilon"}
    assert found.gates["privacy_improvement"].bound <= found.gates["privacy_improvement"].figure < -0.4
    assert found.gates["empirical_epsilon"].figure > found.canaries.epsilon_at_least["candidate"]
    assert found.attack_auc_improvement < -0.4
    assert (found.comparison.finding, found.comparison.no_worse_than_margin_applied) == ("leaks_more", True)
    assert found.gates["privacy_improvement"].limit == -0.125


def test_a_leaky_baseline_earns_no_margin(decide):
    found = decide("baseline", changes={"policy.minimum_attack_auc_improvement": 0.5})
    gate = found.gates["privacy_improvement"]
    assert (failures(found.gates), gate.limit) == ({"privacy_improvement"}, 0.5)
    assert 0.3 < gate.bound < gate.figure < 0.5
    assert (found.comparison.finding, found.comparison.no_worse_than_margin_applied) == ("leaks_less", False)


def test_a_baseline_past_only_one_limit_earns_no_margin(decide):
    found = decide("baseline", "canaries", {"policy.minimum_attack_auc_improvement": 0.1})
    assert (failures(found.gates), found.gates["privacy_improvement"].limit) == ({"privacy_improvement"}, 0.1)
    assert found.uncertainty.candidate_attack_auc.upper > found.candidate_attack.effective_attack_auc


def test_exposed_canaries_alone_contradict_epsilon(decide):
    gap = {"policy.max_train_validation_gap": 9.0, "models.candidate.replay.learning": None}
    assert failures(decide("candidate", "canaries", claiming(1.0)).gates) == {"canary_auc", "empirical_epsilon"}
    with pytest.raises(InsufficientDataError, match="no train-validation gap"):
        decide("candidate", "canaries", gap)


def test_a_slice_too_small_to_clear_can_still_convict(decide):
    assert decide("candidate", "oslo").gates["worst_slice_auc"].slice == "town=Oslo"


@pytest.mark.parametrize(
    ("path", "value", "reason"),
    [
        ("policy.minimum_slice_samples_per_class", 10**6, "no slice has"),
        ("utility.metric_id", "another", "metric_id"),
        ("models.candidate.attack", None, "controls are unknown"),
    ],
)
def test_no_decision_is_made_on_what_cannot_support_one(decide, path, value, reason):
    with pytest.raises(InsufficientDataError, match=reason):
        decide("candidate", changes={path: value})
