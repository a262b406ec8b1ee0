"""The reproduction: what an independent replayer found when it checked one verdict. It holds aggregates only."""

from typing import Literal, Self

from pydantic import model_validator

from privreg.contracts.document import Digest, Document, require
from privreg.contracts.verdict import Time

Finding = Literal["identical", "within_tolerance", "not_reproduced"]


class Digests(Document):
    original: Digest
    replayed: Digest

    @property
    def same(self) -> bool:
        return self.original == self.replayed


class Figure(Document):
    original: float
    replayed: float
    tolerance: float

    @property
    def close(self) -> bool:
        return abs(self.original - self.replayed) <= self.tolerance


class Reproduction(Document):
    schema_version: Literal["privreg.reproduction.v1"]
    verdict_sha256: Digest
    candidate_model_sha256: Digest
    replayed_at: Time
    self_attested: bool
    retrained: bool
    """False where only the verdict was recomputed, from the signed scores."""
    finding: Finding
    problems: list[str]
    differences: list[str]
    """How the replay's build and hardware differ from the run's."""
    digests: dict[str, Digests]
    figures: dict[str, Figure]

    @property
    def failed(self) -> bool:
        return self.finding == "not_reproduced"

    @model_validator(mode="after")
    def _finding_follows(self) -> Self:
        require(
            (self.failed == bool(self.problems), "finding must be not_reproduced exactly when there are problems"),
            (self.failed or all(each.close for each in self.figures.values()), "a figure is outside its tolerance"),
            (self.finding != "identical" or all(each.same for each in self.digests.values()), "a digest differs"),
        )
        return self
