"""Each rule of a signed document, and each of a deployer's terms, broken on its own."""

import json

import pytest

from privreg.contracts.document import canonical, parse, validate
from privreg.contracts.policy import PolicyV1
from privreg.contracts.profile import PrivregProfile
from privreg.contracts.replay import ReplayRecord
from privreg.contracts.reproduction import Reproduction
from privreg.contracts.utility import UtilityV1, UtilityV2, parse_utility
from privreg.contracts.verdict import Decided
from privreg.errors import DocumentError, InsufficientDataError, NotApprovedError
from privreg.signing.acceptance import Acceptance
from privreg.steps.verify import check_full_outputs

OTHER = "0" * 64
FILES = {
    PolicyV1: "evidence/policy.json",
    PrivregProfile: "evidence/baseline_profile.json",
    ReplayRecord: "evidence/candidate_replay.json",
    UtilityV1: "evidence/utility.json",
    Decided: "verdict.json",
}
REPRODUCTION = {
    "schema_version": "privreg.reproduction.v1",
    "verdict_sha256": OTHER,
    "candidate_model_sha256": OTHER,
    "replayed_at": "2026-04-01T10:20:30.000040Z",
    "self_attested": False,
    "retrained": True,
    "finding": "identical",
    "problems": [],
    "differences": [],
    "digests": {name: {"original": OTHER, "replayed": OTHER} for name in "ab"},
    "figures": {name: {"original": 0.5, "replayed": 0.75, "tolerance": 0.25} for name in "ab"},
}


def document(finished, model, changes):
    fields = json.loads((finished.out / FILES[model]).read_bytes() if model in FILES else canonical(REPRODUCTION))
    for path, value in changes.items():
        *parents, last = path.split(".")
        part = fields
        for key in parents:
            part = part[key]
        part[last] = value(part[last]) if callable(value) else value
    return validate(fields, "file", model)


@pytest.mark.parametrize(
    ("model", "changes", "message"),
    [
        (PolicyV1, {"utility_higher_is_better": False}, "must be true"),
        (PolicyV1, {"utility_value_min": 1}, "must be below"),
        (PolicyV1, {"maximum_utility_drop": 1.01}, "must fit"),
        (PolicyV1, {"attack_source_sha256": OTHER}, "must be the digest"),
        (PolicyV1, {"attack_plan.slices": []}, "needs a slice"),
        (PolicyV1, {"max_canary_auc": 0.6}, "needs canaries"),
        (PolicyV1, {"trained_elsewhere": True, "replay_required": True}, "nothing to replay"),
        (PolicyV1, {"trained_elsewhere": True, "max_train_validation_gap": 1}, "nothing to replay"),
        (PolicyV1, {"minimum_candidate_utility": -0.01}, "in the utility range"),
        (PolicyV1, {"minimum_candidate_utility": 1.01}, "in the utility range"),
        (PolicyV1, {"attack_plan.signals": lambda names: names[::-1]}, "signals must be sorted"),
        (PolicyV1, {"attack_plan.slices": ["town", "town"]}, "slices must be sorted"),
        (PolicyV1, {"attack_plan.signals": lambda names: names[1:]}, "must include"),
        (PolicyV1, {"attack_plan.references": 9}, "must be even"),
        (PolicyV1, {"attack_plan.references": 6}, "8 references or more"),
        (PolicyV1, {"attack_plan.signals": lambda all: [n for n in all if n[:4] not in "lira rmia"]}, "no listed"),
        (PrivregProfile, {"mechanism": "mixup"}, "above 0"),
        (PrivregProfile, {"parameters.mixup_alpha": 0.1}, "must be 0"),
        (PrivregProfile, {"required_verification_artifacts": []}, "once each"),
        (PrivregProfile, {"description": "words"}, "has a description"),
        (
            PrivregProfile,
            {"mechanism": "declared", "description": "a", "output_policy": {}},
            "no output_policy",
        ),
        (PrivregProfile, {"output_policy": {"label_only": True, "top_k": 1}}, "cannot go with"),
        *(
            (ReplayRecord, {f"{name}_sha256": OTHER}, f"{name}_sha256 does not match")
            for name in ("training_config", "training_code", "seed_policy")
        ),
        *(
            (UtilityV1, {f"{name}_interval.{end}": value}, f"{name}_interval must contain")
            for name in ("drop", "candidate")
            for end, value in (("lower", 1), ("upper", -1))
        ),
        (Decided, {"gates": {}}, "failures must name"),
        (Decided, {"gates.utility_floor.passed": False, "status": "fail"}, "failures must name"),
        (Decided, {"gates.utility_floor.passed": False, "failures": ["utility_floor"]}, "exactly when"),
        (Reproduction, {"problems": ["one"]}, "exactly when"),
        (Reproduction, {"figures.b.replayed": 0.76}, "outside its tolerance"),
        (Reproduction, {"figures.b.replayed": 0.24}, "outside its tolerance"),
        (Reproduction, {"digests.b.replayed": "1" * 64}, "a digest differs"),
    ],
)
def test_a_document_that_breaks_one_rule_is_refused(finished, model, changes, message):
    document(finished, model, {})
    with pytest.raises(DocumentError, match=message):
        document(finished, model, changes)


def test_a_document_is_read_only_in_its_canonical_layout():
    with pytest.raises(DocumentError, match="not canonical"):
        parse(json.dumps(REPRODUCTION).encode(), "file", Reproduction)


@pytest.mark.parametrize(
    ("met", "unmet", "changes"),
    [
        ({"slices": ["CHURN"]}, {"slices": ["churn", "chur"]}, {}),
        ({}, {"slices": ["town"]}, {"slices": None}),
        ({"metric": "balanced_accuracy"}, {"metric": "auc"}, {}),
        ({"signals": ["loss"]}, {"signals": ["loss", "min_k"]}, {}),
        ({"references": 8}, {"references": 9}, {}),
        ({}, {"references": 1}, {"attack_plan": None}),
        ({"attempts": 2}, {"attempts": 1}, {"attempt": 2}),
        ({}, {"attempts": 9}, {}),
        ({}, {"training_records": True}, {"replay_records_verified": False}),
        ({"limits": {"utility": 0.5}}, {"limits": {"utility": 0.51}}, {"gates.utility_floor.limit": 0.5}),
        ({"limits": {"slice_auc": 0.7}}, {"limits": {"slice_auc": 0.69}}, {"gates.worst_slice_auc.limit": 0.7}),
        ({}, {"limits": {"canary_auc": 1}}, {}),
        (
            {"limits": {"improvement": 0.1, "no_worse_than": 0.02}},
            {"limits": {"no_worse_than": 0.01}},
            {"gates.privacy_improvement.limit": -0.02},
        ),
        (
            {"limits": {"improvement": 0}},
            {"limits": {"improvement": 0.1, "no_worse_than": 0.02}},
            {"gates.privacy_improvement.limit": 0, "comparison.no_worse_than_margin_applied": False},
        ),
    ],
)
def test_each_term_objects_on_its_own(finished, met, unmet, changes):
    verdict = document(finished, Decided, changes)
    assert [len(Acceptance(**terms).objections(verdict)) for terms in (met, unmet)] == [0, 1]


def test_a_pass_on_restricted_outputs_does_not_cover_full_ones(finished):
    assert check_full_outputs(finished.verdict) == finished.verdict
    with pytest.raises(NotApprovedError, match="only restricted outputs"):
        check_full_outputs(document(finished, Decided, {"outputs": {"top_k": 1}}))


def test_either_replay_term_asks_for_a_replay():
    assert [Acceptance(**{term: True}).wants_replay for term in ("replay", "identical_replay")] == [True, True]


def test_the_policy_decides_which_utility_comparison_counts(finished):
    """The control's version has no intervals, so it would skip two gates."""
    fields = document(finished, UtilityV1, {}).model_dump(include=set(UtilityV2.model_fields))
    older = canonical(fields | {"schema_version": "aidefend.utility-comparison.v2"})
    with pytest.raises(InsufficientDataError, match=r"needs privreg\.utility\.v1"):
        parse_utility(older, document(finished, PolicyV1, {}))
