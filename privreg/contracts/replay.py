"""How a model is trained, and the record that is stored with it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from privreg.contracts.document import Count, Digest, Document, Text, added, canonical, require, sha256

Scaling = Literal["standard", "minmax", "none"]
Schedule = Literal["cosine", "constant"]
ClassWeights = Literal["balanced", "none"]
Positive = Annotated[int, Field(ge=1)]
Widths = Annotated[list[Annotated[int, Field(ge=1, le=16_384)]], Field(max_length=16)]
LearningRate = Annotated[float, Field(gt=0)]


class Recipe(Document):
    """Everything about training that the baseline, the candidate and their references share."""

    model: Literal["mlp"]
    hidden: Widths
    optimizer: Literal["adam"]
    learning_rate: LearningRate
    schedule: Schedule
    class_weights: ClassWeights
    epochs: Positive
    batch_size: Positive
    scaling: Scaling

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


def run_id(config: TrainingConfig, data_split_sha256: str, source_sha256: str) -> str:
    """Names a training run by all that decides it, so that a profile can name its baseline beforehand."""
    return "run-" + sha256(canonical([config.digest(), data_split_sha256, source_sha256]))[:24]


class Epoch(Document):
    """The plain loss, with no mechanism, on a sample of the members and on rows that were not trained on."""

    epoch: Positive
    train_loss: float
    validation_loss: float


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

    @model_validator(mode="after")
    def _digests_match(self) -> Self:
        expected = {
            "training_config_sha256": self.config.digest(),
            "training_code_sha256": self.config.recipe.binding(self.source_sha256),
            "seed_policy_sha256": seed_policy_sha256(self.config.seed),
        }
        require(*((getattr(self, key) == value, f"{key} does not match config") for key, value in expected.items()))
        return self
