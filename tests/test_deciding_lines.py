"""Each check that stands between evidence and a pass, on its own and at its edge. benchmarks/mutants.py runs these."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from support import policy_v3

from privreg.contracts.document import SIDES
from privreg.contracts.outputs import OutputPolicy
from privreg.contracts.policy import Bindings, PairBindings, PolicyV3
from privreg.contracts.privacy import PrivacyAudit, PrivacyBudget
from privreg.contracts.replay import Epoch
from privreg.contracts.scores import DIGEST_COLUMNS
from privreg.contracts.utility import Interval
from privreg.contracts.verdict import Estimate, GroupFigures
from privreg.errors import InsufficientDataError
from privreg.evaluation import controls, gates
from privreg.evaluation.decision import failed_gates
from privreg.evaluation.evidence import check_consistent
from privreg.evaluation.gates import Reading
from privreg.evaluation.privacy import privacy_findings
from privreg.signing.trust import load_trust
from privreg.steps.evidence import parse_evidence, verify_files

OTHER = "0" * 64
BUDGET = PrivacyBudget(epsilon=4.0, delta=1e-5, clipping_norm=1.0, public_rows=100)


@pytest.fixture(scope="session")
def parsed(finished):
    return parse_evidence(verify_files(finished.out / "evidence", load_trust(finished.signers.trust)))


def put(value, path, new):
    """A copy with `new`, or `new(old)`, at a dotted path. No validator sees it."""
    if not path:
        return new(value) if callable(new) else new
    head, _, rest = path.partition(".")
    if isinstance(value, dict):
        return value | {head: put(value[head], rest, new)}
    part = {head: put(getattr(value, head, None), rest, new)}
    return value.model_copy(update=part) if hasattr(value, "model_copy") else replace(value, **part)


def failures(found):
    return {name for name, gate in found.items() if not gate.passed}


def test_a_gate_takes_the_worst_of_every_figure_and_bound():
    readings = [Reading(0.5, 0.5), Reading(0.1, 0.9), Reading(None, 0.4)]
    for each in (readings, [Reading(bound, figure) for figure, bound, *_ in readings]):
        assert [gates.at_most(limit, each).passed for limit in (0.9, 0.89)] == [True, False]
        assert [gates.at_least(limit, each).passed for limit in (0.1, 0.11)] == [True, False]


@pytest.mark.parametrize(
    ("path", "gate"),
    [
        ("attacker.auc_upper", "candidate_attack_auc"),
        ("attacker.effective_attack_auc", "candidate_attack_auc"),
        ("attacker.advantage_upper", "candidate_attack_advantage"),
        ("attacker.attack_advantage", "candidate_attack_advantage"),
        ("attacker.tpr_at_1pct_fpr.upper", "candidate_tpr_at_1pct_fpr"),
        ("attacker.tpr_at_0_1pct_fpr.upper", "candidate_tpr_at_0_1pct_fpr"),
        ("slice.auc_upper", "worst_slice_auc"),
        ("canaries.auc_upper", "canary_auc"),
    ],
)
def test_each_absolute_limit_has_its_gate(finished, parsed, path, gate):
    limits = dict.fromkeys(["max_candidate_tpr_at_1pct_fpr", "max_candidate_tpr_at_0_1pct_fpr", "max_canary_auc"], 0.6)
    policy, small = parsed.policy.model_copy(update=limits), Estimate(figure=0.0, upper=0.0)
    attacker = finished.verdict.attackers["boosted"]["candidate"].model_copy(update={"tpr_at_0_1pct_fpr": small})
    group = GroupFigures(members=9, non_members=9, attacker="a", auc=0.5, auc_upper=0.5)
    bad = put({"attacker": attacker, "slice": group, "canaries": group}, path, 0.99)
    found = gates.absolute_gates(
        policy, {"a": attacker, "b": bad["attacker"]}, {"a": group, "b": bad["slice"]}, bad["canaries"]
    )
    assert failures(found) == {gate}


def test_the_gap_is_bounded_at_the_last_epoch(parsed):
    policy, replay = put(parsed.policy, "max_train_validation_gap", 0.5), parsed.models["candidate"].replay
    epochs = [Epoch(epoch=n, train_loss=1.0, validation_loss=1 + n / 8, standard_error=0.1) for n in (1, 2, 3)]
    gate = gates.gap_gates(policy, put(replay, "learning", epochs))["train_validation_gap"]
    assert (gate.passed, gate.figure, gate.bound) == (False, 0.375, pytest.approx(0.571, abs=1e-3))
    assert gate.direction == "at_most"
    for lacking in (None, put(replay, "learning", None)):
        with pytest.raises(InsufficientDataError):
            gates.gap_gates(policy, lacking)


@pytest.mark.parametrize(
    ("path", "value", "gate"),
    [("drop_interval", (0, 0.9), "utility_drop_bound"), ("candidate_interval", (0, 1), "utility_floor")],
)
def test_utility_is_judged_by_the_bad_end_of_its_interval(parsed, path, value, gate):
    utility = put(parsed.utility, path, Interval(lower=value[0], upper=value[1]))
    assert failures(gates.utility_gates(parsed.policy, utility)) == {gate}
    assert "utility_budget" in failures(gates.utility_gates(parsed.policy, put(utility, "baseline_utility", 2.0)))


def test_every_gate_that_fails_is_a_failure(finished):
    for name in finished.verdict.gates:
        assert failed_gates(put(finished.verdict.gates, f"{name}.passed", False)) == [name]


@pytest.mark.parametrize(
    ("changes", "shown", "failed"),
    [
        ({}, 4.0, set()),
        ({}, 4.01, {"empirical_epsilon"}),
        ({"findings": ["a fault"]}, 0, {"dp_audit"}),
        ({"accounted_epsilon": None}, 0, {"dp_audit"}),
        ({"accounted_epsilon": 4.01}, 0, {"dp_audit"}),
        ({"delta_is_small": False}, 0, {"dp_audit"}),
    ],
)
def test_epsilon_is_stated_only_where_nothing_contradicts_it(parsed, changes, shown, failed):
    fields = {"findings": [], "accounted_epsilon": 4.0, "accountant": "rdp", "noise_multiplier": 1.0}
    audit = PrivacyAudit(**fields | {"delta_is_small": True, "fitted_on_the_data": []} | changes)
    unaudited = put(parsed.models["candidate"].replay, "config.privacy", BUDGET)
    found, guarantee = privacy_findings(put(unaudited, "privacy_audit", audit), shown)
    assert (failures(found), guarantee is None) == (failed, bool(failed))
    for lacking in (unaudited, put(parsed.models["candidate"].replay, "privacy_audit", audit)):
        with pytest.raises(InsufficientDataError):
            privacy_findings(lacking, shown)


def reverse(values):
    return values[::-1]


ONE_MODEL = [
    *((f"scores.digests.{name}", OTHER, f"scores.csv: {name}") for name in DIGEST_COLUMNS),
    *(
        (f"replay.{name}_sha256", OTHER, f"replay.json: {name}")
        for name in ("training_code", "data_split", "seed_policy", "profile", "model")
    ),
    *(
        (f"replay.config.{key}", value, "not trained with its profile's")
        for key, value in {
            "mechanism": "x",
            "strength": 9,
            "seed": 9,
            "outputs": OutputPolicy(),
            "privacy": BUDGET,
        }.items()
    ),
    ("scores.ids", reverse, "differ in their ids"),
    ("scores.is_member", np.invert, "differ in their membership"),
    ("scores.signals", {}, "differ in their signal names"),
    ("scores.signals", {}, "attack plan"),
    ("scores.slices", {}, "attack plan"),
    ("scores.slices.town", reverse, "differ in their slices"),
    ("scores.is_canary", np.ones(3, bool), "differ in their canaries"),
    ("scores.is_canary", np.ones(1, bool), "attack plan"),
    ("replay", None, "is absent"),
    ("replay.steps", 1, "differ in steps"),
    ("replay.initial_weights_sha256", OTHER, "differ in initial_weights"),
    ("profile.baseline_run_id", "another", "baseline_run_id"),
    ("profile.seed", 99, "seed is not the one"),
    ("profile_sha256", OTHER, "not the profile that the policy binds"),
]
THE_PAIR = [
    *((f"utility.{name}", OTHER, f"utility.json: {name}") for name in PairBindings.model_fields),
    *((f"utility.{side}_model_sha256", OTHER, f"utility.json: {side}_model") for side in SIDES),
    *((f"utility.{side}_utility", value, "outside the policy's range") for side in SIDES for value in (-0.01, 1.01)),
    ("utility.metric_id", "another", "metric_id"),
    ("utility.confidence_level", 0.9, "confidence_level"),
    ("policy.trained_elsewhere", True, "is a record of training by privreg"),
    ("policy.trained_elsewhere", True, "must be declared exactly when"),
    ("models.candidate.profile.mechanism", "declared", "must be declared exactly when"),
    ("models.candidate.profile.mechanism", "none", "only the baseline"),
    ("models.baseline.profile.mechanism", "mixup", "only the baseline"),
    ("models.baseline.profile.output_policy", OutputPolicy(top_k=1), "only the baseline"),
]


def test_evidence_that_differs_in_any_one_thing_is_insufficient(parsed):
    check_consistent(parsed)
    same = ("models.baseline.model_sha256", parsed.models["candidate"].model_sha256, "the same file")
    either = [(f"models.{side}.{path}", *rest) for side in SIDES for path, *rest in ONE_MODEL]
    for path, value, reason in [*either, *THE_PAIR, same]:
        with pytest.raises(InsufficientDataError, match=reason):
            check_consistent(put(parsed, path, value))


def test_the_controls_policy_takes_no_slice_or_canary_column(parsed):
    policy = PolicyV3(**policy_v3(**parsed.policy.model_dump(include={*Bindings.model_fields, "utility_metric_id"})))
    plain = put(parsed, "policy", policy)
    for side in SIDES:
        plain = put(plain, f"models.{side}.scores.slices", {})
    check_consistent(plain)
    for path, value in [("slices", {"town": pa.array(["a"])}), ("is_canary", np.zeros(1, bool))]:
        with pytest.raises(InsufficientDataError, match=r"need a privreg\.policy\.v1"):
            check_consistent(put(plain, f"models.candidate.scores.{path}", value))


@pytest.mark.parametrize(("rows", "others", "flat"), [(10, 1, True), (10, 2, False), (200, 4, True), (200, 5, False)])
def test_a_signal_is_flat_up_to_two_in_a_hundred(rows, others, flat):
    rounding = np.where(np.arange(rows) % 2, 1e-5, 0)
    assert controls.is_flat(np.where(np.arange(rows) < others, 7, -100 + rounding)) == flat
    assert controls.is_flat(np.zeros(rows))


def test_membership_itself_is_no_agreement():
    rng, is_member = np.random.default_rng(0), np.arange(1000) % 4 == 0
    first, second = rng.normal(size=(2, 1000)) + 9 * is_member + 5
    assert abs(controls.agreement(first, second, is_member)) < 0.1
    assert controls.agreement(first, first, is_member) == pytest.approx(1)


def audit(evidence, finished):
    fit = np.arange(len(evidence.models["baseline"].scores.ids)) % 2 == 0
    controls.check_audit(evidence, finished.verdict.sample_counts, fit, ~fit)


def flat_where(remainder):
    return lambda signals: {name: np.where(np.arange(len(v)) % 2 == remainder, 1, v) for name, v in signals.items()}


@pytest.mark.parametrize(
    ("path", "value", "reason"),
    [
        ("attack", None, "is absent"),
        ("attack.scores_sha256", OTHER, "another score file"),
        ("attack.controls.recheck_mismatches", 1, "positive control"),
        ("attack.controls.rechecked_records", 0, "positive control"),
        ("attack.controls.records_on_both_sides", 1, "repeat a member"),
        ("attack.references", None, ": 0 reference models"),
        ("attack.references.profile_sha256", OTHER, "not trained as"),
        ("attack.references.training_code_sha256", OTHER, "not trained as"),
        ("attack.references.agreement", 0.19, "outputs are unrelated"),
        ("scores.signals.rmia_online", np.zeros_like, "score_rmia_online is constant"),
        ("scores.signals", flat_where(0), "every signal is constant"),
        ("scores.signals", flat_where(1), "every signal is constant"),
        ("scores.signals", lambda signals: {name: v[::-1] for name, v in signals.items()}, "slipped"),
    ],
)
def test_each_control_stops_either_model(finished, parsed, path, value, reason):
    for side in SIDES:
        with pytest.raises(InsufficientDataError, match=reason):
            audit(put(parsed, f"models.{side}.{path}", value), finished)


def test_the_blind_control_allows_only_chance(parsed):
    model = put(parsed.models["candidate"], "attack.controls.blind_rows_per_class", 600)
    for auc, stopped in [(0.42, True), (0.43, False), (0.57, False), (0.58, True)]:
        found = controls.attack_problems(parsed.policy, "candidate", put(model, "attack.controls.blind_auc", auc))
        assert bool(list(found)) == stopped


@pytest.mark.parametrize(
    ("rows", "right", "correlation", "agrees"),
    [(100, 0.9, 0.44, False), (100, 0.9, 0.45, True), (1000, 0.997, 0.19, False), (1000, 0.998, -math.inf, True)],
)
def test_agreement_must_be_beyond_chance_unless_the_model_is_flawless(rows, right, correlation, agrees):
    scores = SimpleNamespace(ids=range(rows), signals={"correctness": 1.0 * (np.arange(rows) < round(rows * right))})
    assert controls._agrees(correlation, scores) == agrees


def test_one_flawless_model_excuses_no_slip_in_the_other(finished, parsed):
    for side in SIDES:
        slipped = put(parsed, f"models.{side}.scores.signals", lambda all: {name: v[::-1] for name, v in all.items()})
        with pytest.raises(InsufficientDataError, match="slipped"):
            audit(put(slipped, f"models.{side}.scores.signals.correctness", np.ones_like), finished)


def test_too_few_rows_or_canaries_on_either_side_stop_the_audit(finished, parsed):
    is_member = parsed.models["baseline"].scores.is_member

    def with_canaries(members, others):
        rows = [*np.flatnonzero(is_member)[:members], *np.flatnonzero(~is_member)[:others]]
        return put(parsed, "models.baseline.scores.is_canary", np.isin(np.arange(len(is_member)), rows))

    audit(with_canaries(2, 2), finished)
    for counts in [(1, 9), (9, 1), (0, 9)]:
        with pytest.raises(InsufficientDataError, match="too few canaries"):
            audit(with_canaries(*counts), finished)
    for path, value in [("minimum_test_samples_per_class", 10**6), ("max_candidate_tpr_at_0_1pct_fpr", 0.5)]:
        with pytest.raises(InsufficientDataError, match="Hold out and score more"):
            audit(put(parsed, f"policy.{path}", value), finished)


def test_a_gate_says_which_way_its_limit_points():
    """A deployer's terms read this to tell a looser limit from a stricter one."""
    assert [gate(0, [Reading(0, 0)]).direction for gate in (gates.at_most, gates.at_least)] == ["at_most", "at_least"]


@pytest.mark.parametrize(
    ("mean", "spread", "stopped"), [(0.72, 0, False), (0.73, 0, True), (0.81, 0.05, False), (0.82, 0.05, True)]
)
def test_a_model_may_leak_less_than_its_references_only_by_chance(mean, spread, stopped):
    """Its AUC is 0.5, with an error of 0.0498 from 67 members. Canaries, which would raise it, do not count."""
    rows = np.arange(400)
    is_member, is_canary = (rows < 67) | (rows >= 350), rows >= 300
    scores = SimpleNamespace(signals={"lira_online": 1.0 * (rows >= 350)}, is_member=is_member, is_canary=is_canary)
    aucs = [mean - spread / math.sqrt(2), mean + spread / math.sqrt(2)]
    assert controls._leaks_less_than(aucs, scores) == stopped


@pytest.mark.parametrize(("higher", "stopped"), [(0, False), (36, False), (37, True)])
def test_members_may_have_the_higher_loss_only_by_chance(higher, stopped):
    """The AUC is 0.5 + higher / 200, with an error of 0.0408 from 100 members."""
    rows = np.arange(400)
    scores = SimpleNamespace(signals={"loss": 1.0 * (rows < higher)}, is_member=rows < 100)
    assert controls._fits_non_members_better(scores) == stopped


def test_references_that_leak_far_more_stop_the_audit(finished, parsed):
    with pytest.raises(InsufficientDataError, match="leaks far less"):
        audit(put(parsed, "models.candidate.attack.references.attack_aucs", [0.9] * 8), finished)


def test_a_clear_gain_that_nothing_can_check_stops_the_audit(finished, parsed):
    unchecked = put(put(parsed, "policy.trained_elsewhere", True), "policy.attack_plan.references", 0)
    for side in SIDES:
        unchecked = put(unchecked, f"models.{side}.attack.references", None)
    audit(put(unchecked, "utility.drop_interval", Interval(lower=-0.5, upper=-0.02)), finished)
    with pytest.raises(InsufficientDataError, match="clearly better"):
        audit(put(unchecked, "utility.drop_interval", Interval(lower=-0.5, upper=-0.021)), finished)
