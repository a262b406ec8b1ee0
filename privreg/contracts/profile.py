"""Regularization profiles: the one change to training that an owner approves."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from privreg.contracts.document import Count, Document, Side, Text, added, parse, require
from privreg.contracts.outputs import OutputPolicy
from privreg.contracts.policy import Policy, PolicyV1
from privreg.contracts.privacy import PrivacyBudget
from privreg.contracts.replay import seed_policy_sha256

ControlMechanism = Literal["mixup", "input_noise", "label_smoothing"]
Mechanism = Literal["none", ControlMechanism, "dropout", "weight_decay", "early_stopping"]
ProfileMechanism = Literal[Mechanism, "declared"]
"""A declared change was made outside privreg, and is known only by its description."""
RequiredArtifact = Literal["task_utility_report", "membership_inference_report", "training_config_digest"]
REQUIRED_ARTIFACTS: list[RequiredArtifact] = list(get_args(RequiredArtifact))
PARAMETER_OF = {
    "mixup": "mixup_alpha",
    "input_noise": "input_noise_stddev",
    "label_smoothing": "label_smoothing",
    "dropout": "dropout",
    "weight_decay": "weight_decay",
    "early_stopping": "early_stopping_patience",
}


def parameters_for(mechanism: str, strength: float) -> dict[str, float]:
    chosen = {PARAMETER_OF[mechanism]: strength} if mechanism in PARAMETER_OF else {}
    return dict.fromkeys(Parameters.model_fields, 0.0) | chosen


class Parameters(Document):
    mixup_alpha: Annotated[float, Field(ge=0)]
    input_noise_stddev: Annotated[float, Field(ge=0)]
    label_smoothing: Annotated[float, Field(ge=0, lt=1)]


class FurtherParameters(Parameters):
    dropout: Annotated[float, Field(ge=0, lt=1)] = added(0.0)
    weight_decay: Annotated[float, Field(ge=0)] = added(0.0)
    early_stopping_patience: Annotated[float, Field(ge=0, multiple_of=1)] = added(0.0)


class Profile(Document):
    schema_version: str
    profile_version: Text
    owner: Text
    baseline_run_id: Text
    mechanism: str
    parameters: Parameters
    seed: Count
    required_verification_artifacts: list[RequiredArtifact]

    @property
    def strength(self) -> float:
        return max(self.parameters.model_dump().values())

    @property
    def outputs(self) -> OutputPolicy | None:
        """The exposure that is attacked and may be served. None is full outputs."""
        return getattr(self, "output_policy", None)

    @property
    def privacy(self) -> PrivacyBudget | None:
        return getattr(self, "budget", None)

    @model_validator(mode="after")
    def _one_mechanism(self) -> Self:
        selected = PARAMETER_OF.get(self.mechanism)
        require(
            *(
                (value > 0, f"parameters.{name} must be above 0")
                if name == selected
                else (value == 0, f"parameters.{name} must be 0 under {self.mechanism}")
                for name, value in self.parameters
            ),
            (
                sorted(self.required_verification_artifacts) == sorted(REQUIRED_ARTIFACTS),
                f"required_verification_artifacts must name {', '.join(REQUIRED_ARTIFACTS)} once each",
            ),
        )
        return self


class AidefendProfile(Profile):
    schema_version: Literal["aidefend.training-privacy-regularization.v1"]
    mechanism: ControlMechanism


class PrivregProfile(Profile):
    """Adds further mechanisms, an output policy, and "no mechanism", which is what a baseline trains with."""

    schema_version: Literal["privreg.profile.v1"]
    mechanism: ProfileMechanism
    parameters: FurtherParameters
    output_policy: OutputPolicy | None = added()
    description: Text | None = added()

    @model_validator(mode="after")
    def _described(self) -> Self:
        is_declared = self.mechanism == "declared"
        require(
            (is_declared == bool(self.description), "mechanism declared, and no other, has a description"),
            (not (is_declared and self.output_policy), "a declared change has no output_policy"),
        )
        return self


class DpProfile(Profile):
    """DP-SGD. Its seed gives the initial weights alone: batches and noise come from secret entropy."""

    schema_version: Literal["privreg.dp-profile.v1"]
    mechanism: Literal["dp_sgd"]
    budget: PrivacyBudget
    output_policy: OutputPolicy | None = added()


def parse_profile(data: bytes, name: str) -> Profile:
    return parse(data, name, AidefendProfile, PrivregProfile, DpProfile, any_layout=True)


def profile_problems(policy: Policy, profiles: dict[Side, tuple[Profile, str]]) -> Iterator[str]:
    """Whether two profiles, each with its digest, are the pair that `policy` approves."""
    for side, (profile, digest) in profiles.items():
        if digest != getattr(policy, f"{side}_profile_sha256"):
            yield f"{side}_profile.json: is not the profile that the policy binds"
        if (profile.mechanism == "none" and not profile.outputs) != (side == "baseline"):
            yield f"{side}_profile.json: the baseline, and only the baseline, must have mechanism none and full outputs"
        if side == "candidate" and (profile.mechanism == "declared") != policy.is_declared:
            yield f"{side}_profile.json: mechanism must be declared exactly when the policy has trained_elsewhere"
        if isinstance(policy, PolicyV1) and seed_policy_sha256(profile.seed) != policy.seed_policy_sha256:
            yield f"{side}_profile.json: seed is not the one that the policy binds"
