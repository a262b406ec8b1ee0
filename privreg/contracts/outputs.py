"""The output policy: how much of a classifier's answer a caller gets. Logits and losses are never part of it."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from privreg.contracts.document import Document, require


class OutputPolicy(Document):
    """The defaults are full outputs: every class's probability."""

    temperature: Annotated[float, Field(ge=0.01, le=100)] = 1.0
    top_k: Annotated[int, Field(ge=1)] | None = None
    bands: Annotated[int, Field(ge=2, le=1000)] | None = None
    """Each probability is given as the middle of one of this many equal bands."""
    label_only: bool = False

    @model_validator(mode="after")
    def _labels_have_no_shape(self) -> Self:
        shaped = (self.temperature, self.top_k, self.bands) != (1.0, None, None)
        require((not (self.label_only and shaped), "label_only cannot go with temperature, top_k or bands"))
        return self

    def __str__(self) -> str:
        parts = [
            self.label_only and "label only",
            self.temperature != 1 and f"temperature {self.temperature:g}",
            self.top_k and f"top {self.top_k}",
            self.bands and f"{self.bands} bands",
        ]
        return ", ".join(part for part in parts if isinstance(part, str)) or "full outputs"


FULL_OUTPUTS = OutputPolicy()
