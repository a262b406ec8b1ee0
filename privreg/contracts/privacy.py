"""Differential privacy: what a DP-SGD profile asks for, what its audit found, and what a verdict may then state."""

from typing import Annotated

from pydantic import Field

from privreg.contracts.document import Document, Text

DP_SGD = "dp_sgd"

Epsilon = Annotated[float, Field(gt=0, le=1000)]
Delta = Annotated[float, Field(gt=0, lt=1)]
ClippingNorm = Annotated[float, Field(gt=0)]


class PrivacyBudget(Document):
    epsilon: Epsilon
    delta: Delta
    clipping_norm: ClippingNorm
    public_rows: Annotated[int, Field(ge=1)]
    """Stands for the number of training rows in the sampling rate, the steps and the divisor, so none reveals it."""


class PrivacyAudit(Document):
    """The record-and-replay audit of the code path that trained one model."""

    findings: list[Text]
    accounted_epsilon: Annotated[float, Field(ge=0)] | None
    """What the recorded calls cost. Null where a finding voids the accounting."""
    accountant: Text
    noise_multiplier: Annotated[float, Field(gt=0)]
    delta_is_small: bool
    fitted_on_the_data: list[Text]


class Guarantee(Document):
    epsilon: Epsilon
    delta: Delta
    accountant: Text
    clipping_norm: ClippingNorm
    noise_multiplier: float
    epsilon_at_least: float
    """What the attacks show it must be."""
    covers: Text
    does_not_cover: list[Text]
    warning: Text | None
