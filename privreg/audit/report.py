"""What an audit found. Findings name code and kinds of neighbour, and quote no data."""

from dataclasses import dataclass
from typing import Literal

from privreg.errors import PrivregError

Kind = Literal[
    "untested", "unrepeatable", "control_flow", "parameter", "equality", "output", "sensitivity", "noise", "budget"
]


class AuditError(PrivregError):
    """An audit found a fault."""


@dataclass(frozen=True)
class Finding:
    kind: Kind
    where: str
    problem: str
    neighbour: str = ""
    """The first neighbour that showed it."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.where} {self.problem}" + (f" ({self.neighbour})" if self.neighbour else "")


@dataclass(frozen=True)
class Report:
    findings: tuple[Finding, ...]
    epsilon: float
    """What the recorded calls cost at `delta`. Infinite if any other finding voids the accounting."""
    claimed_epsilon: float
    delta: float
    sampled: bool
    """Whether a primitive was untrusted. `epsilon` is then a low estimate: it can refute a claim, not prove it."""
    calls: int
    neighbours: int

    @property
    def passed(self) -> bool:
        return not self.findings

    def __bool__(self) -> bool:
        return self.passed

    def check(self) -> None:
        if self.findings:
            raise AuditError([str(finding) for finding in self.findings])

    def __str__(self) -> str:
        summary = (
            f"{'passed' if self.passed else 'failed'}: {self.calls} primitive calls, {self.neighbours} neighbours, "
            f"epsilon {'at least ' if self.sampled else ''}{self.epsilon:.4g} at delta {self.delta:g} "
            f"({self.claimed_epsilon:g} claimed)"
        )
        return "\n".join([summary, *map(str, self.findings)])
