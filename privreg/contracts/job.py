"""The job: what a pipeline needs besides the signed documents. The policy's bindings cover its effects."""

from typing import Literal

from privreg.contracts.attack import Task
from privreg.contracts.document import Count, Document, Text, added
from privreg.contracts.replay import Positive, Recipe

Device = Literal["auto", "cpu", "cuda"]
DecimalMark = Literal[".", ","]


class TableLayout(Document):
    """What each column is for. In a table with no text, every column that is not named here is a numeric feature."""

    label: Text | list[Text] | None
    id: Text | None = None
    person: Text | None = None
    categorical: list[Text] = []
    ignore: list[Text] = []
    decimal: DecimalMark | None = None
    task: Task = added("classification")
    split: Text | None = added()
    text: Text | None = added()
    max_tokens: Positive = added(128)
    tokens: bool = added(False)
    image_size: Positive | None = added()

    @property
    def labels(self) -> list[str]:
        return [self.label] if isinstance(self.label, str) else self.label or []


class Holdout(Document):
    """How many records are kept out of training, by role."""

    non_members: Count
    utility: Count
    population: Count
    validation: Count = added(0)


class Job(Document):
    schema_version: Literal["privreg.job.v1"]
    table: TableLayout
    holdout: Holdout
    recipe: Recipe
