"""A deployer's terms: a pass under a lax or superseded policy is refused."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from privreg.contracts.attack import Signal
from privreg.contracts.document import Count, Digest, Rate, Text
from privreg.contracts.policy import Auc, AucChange, Confidence, TprLimit
from privreg.contracts.verdict import Decided
from privreg.typed_files import Settings

_GATE_OF = {
    "auc": "candidate_attack_auc",
    "advantage": "candidate_attack_advantage",
    "improvement": "privacy_improvement",
    "tpr_at_1pct_fpr": "candidate_tpr_at_1pct_fpr",
    "tpr_at_0_1pct_fpr": "candidate_tpr_at_0_1pct_fpr",
    "slice_auc": "worst_slice_auc",
    "canary_auc": "canary_auc",
    "utility_drop": "utility_budget",
    "utility_drop_bound": "utility_drop_bound",
    "utility": "utility_floor",
}


class Limits(Settings):
    """Limits as people write them, in privreg.yaml and in a trust file."""

    auc: Auc | None = None
    advantage: Rate | None = None
    improvement: AucChange | None = None
    no_worse_than: AucChange | None = None
    tpr_at_1pct_fpr: TprLimit | None = None
    tpr_at_0_1pct_fpr: TprLimit | None = None
    slice_auc: Auc | None = None
    canary_auc: Auc | None = None
    utility_drop: Rate | None = None
    utility_drop_bound: Rate | None = None
    utility: Rate | None = None


class Acceptance(Settings):
    policies: list[Annotated[Digest, BeforeValidator(lambda text: str(text).lower())]] = []
    limits: Limits = Limits()
    confidence: Confidence | None = None
    references: Count = 0
    canaries: Count = 0
    signals: list[Signal] = []
    slices: list[Text] = []
    metric: Text | None = None
    attempts: Annotated[int, Field(ge=1)] | None = None
    replay: bool = False
    identical_replay: bool = False
    training_records: bool = False

    @property
    def wants_replay(self) -> bool:
        return self.replay or self.identical_replay

    def objections(self, verdict: Decided) -> list[str]:
        found = []
        if self.policies and verdict.policy_sha256 not in self.policies:
            found.append(f"accept.policies: does not list this verdict's policy, {verdict.policy_sha256}")
        if self.confidence and verdict.uncertainty.confidence_level < self.confidence:
            found.append(f"accept.confidence: the policy's is {verdict.uncertainty.confidence_level}")
        plan = verdict.attack_plan
        for name in ("references", "canaries"):
            if (count := getattr(plan, name, 0)) < getattr(self, name):
                found.append(f"accept.{name}: the attack used {count}")
        if missing := [signal for signal in self.signals if f"threshold:{signal}" not in verdict.attackers]:
            found.append(f"accept.signals: the attack lacked {', '.join(missing)}")
        bounded = list(verdict.slices.figures) if verdict.slices else []
        if missing_slices := [c for c in self.slices if not any(s.startswith(f"{c.casefold()}=") for s in bounded)]:
            found.append(f"accept.slices: no slice of {', '.join(missing_slices)} was bounded")
        if self.metric not in (None, verdict.utility_metric_id):
            found.append(f"accept.metric: the policy's is {verdict.utility_metric_id}")
        if self.attempts and not verdict.attempt:
            found.append("accept.attempts: this verdict was made with no registry, so its attempt was not counted")
        if self.attempts and verdict.attempt and verdict.attempt > self.attempts:
            found.append(f"accept.attempts: this was attempt {verdict.attempt} on its data")
        if self.training_records and not verdict.replay_records_verified:
            found.append("accept.training_records: nobody checked how this pair was trained")
        return found + self._lax_limits(verdict)

    def _lax_limits(self, verdict: Decided) -> list[str]:
        wanted = self.limits.model_dump()
        margin = wanted.pop("no_worse_than")
        if verdict.comparison.no_worse_than_margin_applied and margin is not None:
            wanted["improvement"] = -margin
        found = []
        for name, limit in wanted.items():
            gate = verdict.gates.get(_GATE_OF[name])
            if limit is None:
                continue
            if gate is None:
                found.append(f"accept.limits.{name}: the policy sets no such limit")
            elif gate.limit > limit if gate.direction == "at_most" else gate.limit < limit:
                found.append(f"accept.limits.{name}: the policy's limit, {gate.limit}, is looser than {limit}")
        return found
