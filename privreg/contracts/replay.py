"""How a model is trained, and the record that is stored with it."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from privreg.contracts.document import Count, Digest, Document, Text, added, canonical, pattern, require, sha256
from privreg.contracts.outputs import OutputPolicy
from privreg.contracts.privacy import PrivacyAudit, PrivacyBudget

SCRIPT = ":__main__"
_FUNCTION = r"[A-Za-z_][\w.]*:[A-Za-z_]\w*"


def own_or(*built_in: str) -> Any:
    """A constraint on text: one of `built_in`, or a team's own function."""
    choices = [*built_in, "package.module:function"]
    return pattern(f"^({'|'.join([*built_in, _FUNCTION])})$", f"must be {' or '.join(choices)}")


Function = Annotated[str, own_or()]
Network = Annotated[str, own_or("mlp")]
Optimizer = Annotated[str, own_or("adam")]
Schedule = Annotated[str, own_or("cosine", "constant")]
Precision = Literal["fp32", "bf16", "fp16"]
Processes = Annotated[int, Field(ge=1, le=16)]
Scaling = Literal["standard", "minmax", "none"]
ClassWeights = Literal["balanced", "none"]
Positive = Annotated[int, Field(ge=1)]
Widths = Annotated[list[Annotated[int, Field(ge=1, le=16_384)]], Field(max_length=16)]
LearningRate = Annotated[float, Field(gt=0)]


class Recipe(Document):
    """Everything about training that the baseline, the candidate and their references share."""

    model: Network
    hidden: Widths
    optimizer: Optimizer
    learning_rate: LearningRate
    schedule: Schedule
    class_weights: ClassWeights
    epochs: Positive
    batch_size: Positive
    scaling: Scaling
    augment: Function | None = added()
    tokenizer: Function | None = added()
    loop: Function | None = added()
    precision: Precision = added("fp32")
    processes: Processes = added(1)
    code_sha256: Digest | None = added()
    """The digest of the archive that holds a team's own functions."""

    def steps_an_epoch(self, rows: int) -> int:
        """A last batch that would leave a process with one row, which BatchNorm refuses, joins the one before."""
        whole, left = divmod(rows, self.batch_size)
        return max(1, whole + (left >= 2 * self.processes))

    def binding(self, source_sha256: str) -> str:
        """The policy's `training_code_sha256`: this recipe, and the code that follows it."""
        return sha256(canonical({"recipe": self.model_dump(), "source_sha256": source_sha256}))


def seed_policy_sha256(seed: int) -> str:
    return sha256(canonical({"seed": seed, "streams": "numpy.random.SeedSequence(seed, spawn_key)"}))


class TrainingConfig(Document):
    recipe: Recipe
    mechanism: Text
    strength: Annotated[float, Field(ge=0)]
    seed: Count
    outputs: OutputPolicy | None = added()
    privacy: PrivacyBudget | None = added()


def run_id(config: TrainingConfig, data_split_sha256: str, source_sha256: str) -> str:
    """Names a training run by all that decides it, so that a profile can name its baseline beforehand."""
    return "run-" + sha256(canonical([config.digest(), data_split_sha256, source_sha256]))[:24]


class Epoch(Document):
    """The plain loss, with no mechanism, on a sample of the members and on rows that were not trained on."""

    epoch: Positive
    train_loss: float
    validation_loss: float
    standard_error: float = added(0.0)
    """Of the gap between the two."""


class ReplayRecord(Document):
    schema_version: Literal["privreg.replay-record.v1"]
    run_id: Text
    config: TrainingConfig
    training_config_sha256: Digest
    profile_sha256: Digest
    code_commit: Text | None
    source_sha256: Digest
    training_code_sha256: Digest
    data_split_sha256: Digest
    seed_policy_sha256: Digest
    initial_weights_sha256: Digest
    steps: Positive
    model_sha256: Digest
    environment: dict[str, str]
    learning: list[Epoch] | None = added()
    privacy_audit: PrivacyAudit | None = added()

    @model_validator(mode="after")
    def _digests_match(self) -> Self:
        expected = {
            "training_config_sha256": self.config.digest(),
            "training_code_sha256": self.config.recipe.binding(self.source_sha256),
            "seed_policy_sha256": seed_policy_sha256(self.config.seed),
        }
        require(*((getattr(self, key) == value, f"{key} does not match config") for key, value in expected.items()))
        return self
