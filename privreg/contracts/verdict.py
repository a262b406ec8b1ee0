"""The verdict: what the gate signs. It holds aggregates only, never an id or a row."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from privreg.contracts.attack import AttackPlan
from privreg.contracts.attempt import Trial
from privreg.contracts.document import (
    Count,
    Day,
    Digest,
    Document,
    ModelName,
    Side,
    added,
    load_object,
    require,
    validate,
)
from privreg.contracts.outputs import OutputPolicy
from privreg.contracts.policy import Bindings
from privreg.contracts.privacy import Guarantee
from privreg.contracts.replay import Epoch
from privreg.contracts.utility import Interval

EXIT_CODES = {"pass": 0, "error": 1, "fail": 3, "insufficient_data": 4}

Time = Annotated[str, Field(pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{6}Z$")]


class Gate(Document):
    """One limit, with the attacker that came closest to breaking it."""

    attacker: str | None = None
    slice: str | None = None
    figure: float | None
    bound: float | None
    limit: float
    direction: Literal["at_most", "at_least"]
    passed: bool


class Estimate(Document):
    """A figure and its upper bound. The figure is null where the rows cannot resolve it."""

    figure: float | None
    upper: float


class AttackFigures(Document):
    raw_attack_auc: float
    effective_attack_auc: float
    attack_advantage: float
    test_samples: Count


class AttackerFigures(AttackFigures):
    auc_upper: float
    advantage_upper: float
    tpr_at_1pct_fpr: Estimate
    tpr_at_0_1pct_fpr: Estimate


class SampleCounts(Document):
    train_member: Count
    train_nonmember: Count
    test_member: Count
    test_nonmember: Count


class Uncertainty(Document):
    method: Literal["paired_stratified_percentile_bootstrap"]
    confidence_level: float
    iterations: Count
    seed: Count
    candidate_attack_auc: Interval
    candidate_attack_advantage: Interval
    attack_auc_improvement: Interval


class Comparison(Document):
    """Each model's best attacker on the test rows, side by side."""

    finding: Literal["leaks_less", "leaks_more", "no_clear_difference"]
    baseline_auc: float
    candidate_auc: float
    baseline_within_limits: bool
    baseline_strongest_attacker: str
    no_worse_than_margin_applied: bool


class GroupFigures(Document):
    """The worst attacker on one group of records: a slice, or the canaries."""

    members: Count
    non_members: Count
    attacker: str
    auc: float
    auc_upper: float


class Slices(Document):
    figures: dict[str, dict[Side, GroupFigures]]
    too_small: Count


class Canaries(Document):
    figures: dict[Side, GroupFigures]
    epsilon_at_least: dict[Side, float]
    epsilon_note: str


class TrainingVariation(Document):
    """The improvement in AUC across pairs of reference models, which differ in seed and rows."""

    pairs: Count
    mean: float
    standard_deviation: float
    lowest: float
    highest: float


class Curves(Document):
    """A model's best attacker: the test rows at or above each of its thresholds, from the most suspicious down."""

    attacker: str
    non_members: list[Count]
    members: list[Count]


class UtilityFigures(Document):
    baseline: float
    candidate: float


class Findings(Document):
    """What the statistics say."""

    baseline_attack: AttackFigures
    candidate_attack: AttackFigures
    attack_auc_improvement: float
    sample_counts: SampleCounts
    uncertainty: Uncertainty
    utility_drop: float
    utility_metric_id: str
    gates: dict[str, Gate]
    attackers: dict[str, dict[Side, AttackerFigures]]
    comparison: Comparison
    slices: Slices | None
    canaries: Canaries | None
    training_variation: TrainingVariation | None
    curves: dict[Side, Curves] | None = added()
    learning: dict[Side, list[Epoch]] | None = added()
    utility: UtilityFigures | None = added()
    differential_privacy: Guarantee | None = added()


class Stamp(Document):
    """What every verdict has."""

    schema_version: Literal["aidefend.training-privacy-evaluation.v4"]
    failures: list[str]
    evaluated_at: Time
    self_attested: bool


class Decided(Stamp, Findings):
    status: Literal["pass", "fail"]
    input_evidence_state: Literal["verified"]
    policy_version: str
    model_name: ModelName | None
    expires_on: Day | None
    attack_plan: AttackPlan | None
    mechanism: str | None
    strength: float | None
    baseline_model_sha256: Digest
    candidate_model_sha256: Digest
    comparison_bindings: Bindings
    policy_sha256: Digest
    policy_bundle_sha256: Digest
    baseline_scores_sha256: Digest
    baseline_scores_bundle_sha256: Digest
    candidate_scores_sha256: Digest
    candidate_scores_bundle_sha256: Digest
    utility_report_sha256: Digest
    utility_report_bundle_sha256: Digest
    signers: dict[str, dict[str, str]]
    replay_records_verified: bool
    outputs: OutputPolicy | None = added()
    """The exposure that was judged. None is full outputs."""
    replay_required: bool = added(False)
    attempt: Annotated[int, Field(ge=1)] | None = added()
    max_attempts: Annotated[int, Field(ge=1)] | None = added()
    trial: Trial | None = added()
    description: str | None = added()
    """What the owners say of a declared change."""

    @model_validator(mode="after")
    def _status_follows_gates(self) -> Self:
        failed = {name for name, gate in self.gates.items() if not gate.passed}
        require(
            (bool(self.gates) and set(self.failures) == failed, "failures must name the gates that failed"),
            ((self.status == "pass") == (not failed), "status must be pass exactly when no gate failed"),
        )
        return self


class Undecided(Stamp):
    status: Literal["insufficient_data", "error"]
    failures: Annotated[list[str], Field(max_length=0)]
    input_evidence_state: Literal["unverified"]
    verified_input_digests: None
    reason: str
    candidate_model_sha256: Digest | None


class Insufficient(Undecided):
    status: Literal["insufficient_data"]


class Errored(Undecided):
    status: Literal["error"]
    error_class: str


Verdict = Decided | Insufficient | Errored


def parse_verdict(data: bytes, name: str = "verdict.json") -> Verdict:
    value = load_object(data, name)
    if value.get("status") == "error":
        return validate(value, name, Errored)
    if value.get("status") == "insufficient_data":
        return validate(value, name, Insufficient)
    return validate(value, name, Decided)
