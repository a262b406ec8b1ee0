"""A verdict's gates as people are shown them: named, in order, each with its margin."""

from dataclasses import dataclass

from privreg.contracts.verdict import Decided, Gate, Verdict

KNOWN_GATES = {
    "candidate_attack_auc": ("attack AUC", "How well an attacker tells members from others; 0.5 is a guess"),
    "candidate_attack_advantage": ("attack advantage", "Members caught minus non-members accused, at best"),
    "candidate_tpr_at_1pct_fpr": ("TPR at 1% FPR", "Members caught while accusing 1 non-member in 100"),
    "candidate_tpr_at_0_1pct_fpr": ("TPR at 0.1% FPR", "Members caught while accusing 1 non-member in 1,000"),
    "worst_slice_auc": ("worst slice AUC", "The attack on the most exposed group"),
    "canary_auc": ("canary AUC", "The attack on planted records that are easy to memorise"),
    "privacy_improvement": ("AUC improvement", "How much less the candidate leaks than its baseline"),
    "train_validation_gap": ("train-validation gap", "How much better it does on rows that it trained on"),
    "dp_audit": ("DP audit findings", "Faults found in the code that claims differential privacy"),
    "empirical_epsilon": ("epsilon shown", "The least privacy loss that would explain the attacks"),
    "utility_budget": ("utility drop", "What the change cost"),
    "utility_drop_bound": ("utility drop bound", "The most that it may have cost"),
    "utility_floor": ("utility", "How well the candidate does its job"),
}


@dataclass(frozen=True)
class ShownGate:
    name: str
    title: str
    meaning: str
    gate: Gate

    @property
    def values(self) -> list[float]:
        return [value for value in (self.gate.figure, self.gate.bound) if value is not None]

    @property
    def margin(self) -> float | None:
        """From the worse of the figure and its bound to the limit, in the gate's own units. Below 0 is past it."""
        sign = 1 if self.gate.direction == "at_most" else -1
        return min((sign * (self.gate.limit - value) + 0.0 for value in self.values), default=None)

    @property
    def figure_text(self) -> str:
        return "n/a" if self.gate.figure is None else f"{self.gate.figure:.4f}"

    @property
    def bound_text(self) -> str:
        return "" if self.gate.bound is None else f"{self.gate.bound:.4f}"

    @property
    def limit_text(self) -> str:
        return f"{self.gate.direction.replace('_', ' ')} {self.gate.limit:g}"

    @property
    def result(self) -> str:
        return "ok" if self.gate.passed else "FAIL"


def gates_of(verdict: Verdict) -> list[ShownGate]:
    """Every gate. One that this release does not know comes last, under its own name."""
    gates = verdict.gates if isinstance(verdict, Decided) else {}
    names = [*(name for name in KNOWN_GATES if name in gates), *sorted(gates.keys() - KNOWN_GATES.keys())]
    return [ShownGate(name, *KNOWN_GATES.get(name, (name, "")), gates[name]) for name in names]


def nearest_limit(verdict: Verdict) -> ShownGate | None:
    """The gate with the smallest margin: of a `fail`, the one furthest past its limit."""
    return min((gate for gate in gates_of(verdict) if gate.values), key=lambda gate: gate.margin or 0.0, default=None)
