"""Policies: the limits that a candidate must meet, bound to one exact comparison."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from privreg.contracts.attack import AttackPlan
from privreg.contracts.document import Count, Day, Digest, Document, ModelName, Rate, Text, added, parse, require
from privreg.errors import PolicyError

Auc = Annotated[float, Field(ge=0.5, le=1)]
AucChange = Annotated[float, Field(ge=0, le=0.5)]
TprLimit = Annotated[float, Field(gt=0, lt=1)]
Samples = Annotated[int, Field(ge=2)]
TestFraction = Annotated[float, Field(gt=0, lt=1)]
Resamples = Annotated[int, Field(ge=1000, le=100_000)]
Confidence = Annotated[float, Field(ge=0.9, lt=1)]

FPRS = {"tpr_at_1pct_fpr": 0.01, "tpr_at_0_1pct_fpr": 0.001}


def tail_of(confidence: float) -> float:
    """The chance that one one-sided bound is wrong."""
    return (1 - confidence) / 2


class PairBindings(Document):
    """What both the policy and the utility comparison say about the pair."""

    training_code_sha256: Digest
    data_split_sha256: Digest
    seed_policy_sha256: Digest
    baseline_profile_sha256: Digest
    candidate_profile_sha256: Digest
    evaluation_corpus_sha256: Digest
    utility_evaluator_image_sha256: Digest


class Bindings(PairBindings):
    attack_implementation_sha256: Digest
    score_evaluator_image_sha256: Digest


class Policy(Bindings):
    """The fields that both policy formats share."""

    schema_version: str
    policy_version: Text
    split_salt: Annotated[str, Field(min_length=16)]
    test_fraction: TestFraction
    max_candidate_attack_auc: Auc
    max_candidate_attack_advantage: Rate
    minimum_attack_auc_improvement: AucChange
    maximum_utility_drop: Annotated[float, Field(ge=0)]
    minimum_train_samples_per_class: Samples
    minimum_test_samples_per_class: Samples
    bootstrap_iterations: Resamples
    bootstrap_confidence_level: Confidence
    bootstrap_seed: Count
    utility_metric_id: Text
    utility_value_min: float
    utility_value_max: float
    utility_higher_is_better: bool

    @property
    def tail(self) -> float:
        return tail_of(self.bootstrap_confidence_level)

    @property
    def is_declared(self) -> bool:
        """Whether the owners agree to judge a pair that has no training records."""
        return getattr(self, "trained_elsewhere", False)

    def bindings(self) -> Bindings:
        return Bindings(**self.model_dump(include=set(Bindings.model_fields)))

    @model_validator(mode="after")
    def _utility_range(self) -> Self:
        width = self.utility_value_max - self.utility_value_min
        require(
            (self.utility_higher_is_better, "utility_higher_is_better must be true"),
            (width > 0, "utility_value_min must be below utility_value_max"),
            (self.maximum_utility_drop <= width, "maximum_utility_drop must fit in the utility range"),
        )
        return self


class PolicyV3(Policy):
    schema_version: Literal["aidefend.training-privacy-policy.v3"]


class PolicyV1(Policy):
    """The control's policy, with further gates and the attack plan spelt out."""

    schema_version: Literal["privreg.policy.v1"]
    model_name: ModelName
    expires_on: Day | None
    attack_plan: AttackPlan
    attack_source_sha256: Digest
    no_worse_than_margin: AucChange
    max_candidate_tpr_at_1pct_fpr: TprLimit | None
    max_candidate_tpr_at_0_1pct_fpr: TprLimit | None
    max_slice_auc: Auc | None
    minimum_slice_samples_per_class: Annotated[int, Field(ge=10)]
    max_canary_auc: Auc | None
    maximum_utility_drop_bound: Annotated[float, Field(ge=0)]
    minimum_candidate_utility: float
    max_train_validation_gap: Annotated[float, Field(ge=0)] | None = added()
    replay_required: bool = added(False)
    max_attempts: Annotated[int, Field(ge=1)] | None = added()
    unordered_data_sha256: Digest | None = added()
    verdict_days: Annotated[int, Field(ge=1, le=36_500)] | None = added()
    trained_elsewhere: bool = added(False)

    @model_validator(mode="after")
    def _plan_fits(self) -> Self:
        plan = self.attack_plan
        require(
            (
                plan.binding(self.attack_source_sha256) == self.attack_implementation_sha256,
                "attack_implementation_sha256 must be the digest of attack_plan and attack_source_sha256",
            ),
            (self.max_slice_auc is None or bool(plan.slices), "max_slice_auc needs a slice in attack_plan"),
            (self.max_canary_auc is None or plan.canaries > 0, "max_canary_auc needs canaries"),
            (
                not (self.trained_elsewhere and (self.replay_required or self.max_train_validation_gap is not None)),
                "trained_elsewhere leaves nothing to replay, and no learning curve",
            ),
            (
                self.utility_value_min <= self.minimum_candidate_utility <= self.utility_value_max,
                "minimum_candidate_utility must be in the utility range",
            ),
        )
        return self


def parse_policy(data: bytes, name: str = "policy.json") -> Policy:
    return parse(data, name, PolicyV3, PolicyV1)


def check_not_expired(expires_on: str | None) -> None:
    """A policy is good through the whole of its last day, in UTC."""
    if expires_on and datetime.now(UTC).date().isoformat() > expires_on:
        raise PolicyError(f"the policy expired on {expires_on}", "Approve a new policy and run the gate again.")
