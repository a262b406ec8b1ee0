"""The utility comparison: how well each model does on rows that neither trained on."""

from typing import Literal, Self

from pydantic import model_validator

from privreg.contracts.attack import Task
from privreg.contracts.document import Count, Digest, Document, Text, load_object, require, schema_name, validate
from privreg.contracts.policy import Confidence, PairBindings, Policy, PolicyV1
from privreg.errors import InsufficientDataError

METRICS: dict[Task, tuple[str, ...]] = {
    "classification": ("balanced_accuracy", "accuracy", "f1", "auc"),
    "multilabel": ("f1", "accuracy", "balanced_accuracy", "auc"),
    "regression": ("r2",),
    "language_model": ("token_accuracy", "inverse_perplexity"),
}
"""Each is between 0 and 1, and higher is better. The first is the default."""


class Interval(Document):
    lower: float
    upper: float


class Utility(PairBindings):
    schema_version: str
    metric_id: Text
    baseline_utility: float
    candidate_utility: float
    baseline_model_sha256: Digest
    candidate_model_sha256: Digest

    @property
    def drop(self) -> float:
        return self.baseline_utility - self.candidate_utility


class UtilityV2(Utility):
    schema_version: Literal["aidefend.utility-comparison.v2"]


class UtilityV1(Utility):
    """Adds paired intervals."""

    schema_version: Literal["privreg.utility.v1"]
    rows: Count
    confidence_level: Confidence
    drop_interval: Interval
    candidate_interval: Interval

    @model_validator(mode="after")
    def _intervals_hold_their_figures(self) -> Self:
        drop, candidate = self.drop_interval, self.candidate_interval
        require(
            (drop.lower <= self.drop <= drop.upper, "drop_interval must contain the drop"),
            (
                candidate.lower <= self.candidate_utility <= candidate.upper,
                "candidate_interval must contain candidate_utility",
            ),
        )
        return self


def parse_utility(data: bytes, policy: Policy, name: str = "utility.json") -> Utility:
    """Read the version that `policy` calls for. Another version is no error, but it is no evidence."""
    model: type[Utility] = UtilityV1 if isinstance(policy, PolicyV1) else UtilityV2
    value = load_object(data, name)
    version = value.get("schema_version")
    if isinstance(version, str) and version != schema_name(model):
        raise InsufficientDataError(f"{name}: schema_version: this policy needs {schema_name(model)}")
    return validate(value, name, model)
