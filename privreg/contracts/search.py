"""A search for a profile: what is asked, and what is found. Nothing here is signed, and nothing approves a model."""

from typing import Literal

from privreg.contracts.document import Count, Digest, Document
from privreg.contracts.policy import PolicyV1
from privreg.contracts.replay import TrainingConfig

UTILITY_GATES = ("utility_budget", "utility_drop_bound", "utility_floor")
CLEAR_MARGIN = 1.0
"""In standard errors. Nearer a limit than this, a trial is at the edge."""


class Setting(Document):
    """A mechanism with its strength, or a setting of the recipe with its value."""

    kind: Literal["baseline", "profile", "recipe"]
    name: str
    value: float

    @property
    def title(self) -> str:
        if self.name == "none":
            return "baseline" if self.kind == "baseline" else "output policy alone"
        return f"{self.name.replace('_', ' ')} {self.value:g}"


class Planned(Document):
    setting: Setting
    config: TrainingConfig


class RowCounts(Document):
    training: Count
    tested: Count
    """Members that are attacked, beside as many non-members."""
    utility: Count
    canaries: Count


class SearchRequest(Document):
    schema_version: Literal["privreg.search-request.v1"]
    policy: PolicyV1
    """The gate's, unsigned. Only its limits and its attack plan are used."""
    gate_rows: RowCounts
    split_sha256: Digest
    baseline: Planned
    trials: list[Planned]


class Forecast(Document):
    """One gate: the figure on the search's rows, and where its bound is expected on the gate's."""

    measured: float | None
    expected: float
    limit: float
    direction: Literal["at_most", "at_least"]
    margin: float
    """From `expected` to the limit, in standard errors of the measurement. Below 0 is past the limit."""


class Tried(Document):
    setting: Setting
    gates: dict[str, Forecast] = {}
    problem: str | None = None
    """Why it has no figures."""

    @property
    def nearest(self) -> str:
        return min(self.gates, key=lambda name: self.gates[name].margin)

    @property
    def margin(self) -> float:
        return self.gates[self.nearest].margin

    @property
    def passes(self) -> bool:
        return bool(self.gates) and self.margin >= 0

    @property
    def auc(self) -> float:
        return self.gates["candidate_attack_auc"].expected

    @property
    def utility(self) -> float:
        return self.gates["utility_floor"].measured or 0.0

    @property
    def keeps_utility(self) -> bool:
        return bool(self.gates) and all(self.gates[name].margin >= 0 for name in UTILITY_GATES if name in self.gates)


class SearchResult(Document):
    schema_version: Literal["privreg.search.v1"]
    model_name: str
    metric: str
    rows: RowCounts
    gate_rows: RowCounts
    baseline: Tried
    trials: list[Tried]
    best: Setting | None
    """The profile to propose, if any is expected to pass."""
    advice: Setting | None
    """A change to the recipe that does more than any mechanism."""
    unmeasured: list[str]
    """Gates of the policy that the search's rows are too few to forecast."""
