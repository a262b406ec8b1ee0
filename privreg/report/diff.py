"""What differs between two verdicts: the gates, and everything that could explain them."""

from dataclasses import dataclass

from privreg.contracts.verdict import Decided, Gate, Verdict
from privreg.report import wording
from privreg.report.gates import ShownGate, gates_of

_SAME_GROUND = {
    "data_split_sha256": "The data splits differ",
    "evaluation_corpus_sha256": "The evaluation records differ",
    "attack_implementation_sha256": "The attacks differ",
}


@dataclass(frozen=True)
class Change:
    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class GateChange:
    name: str
    title: str
    before: Gate | None
    after: Gate | None
    figure_change: float | None
    remark: str


@dataclass(frozen=True)
class Diff:
    before: str
    after: str
    """The two statuses."""
    gates: list[GateChange]
    changes: list[Change]
    cautions: list[str]


def _terms(verdict: Verdict) -> dict[str, str | None]:
    terms = {
        "judged": verdict.evaluated_at,
        "self-attested": "yes" if verdict.self_attested else "no",
        "candidate_model_sha256": verdict.candidate_model_sha256,
    }
    if not isinstance(verdict, Decided):
        return terms | {"reason": verdict.reason}
    return {
        "model": verdict.model_name,
        **{name.lower(): value for name, value in wording.facts(verdict).items()},
        "confidence": f"{verdict.uncertainty.confidence_level:g}",
        "utility metric": verdict.utility_metric_id,
        "replay required": "yes" if verdict.replay_required else "no",
        **terms,
        **verdict.model_dump(include={"baseline_model_sha256", "policy_sha256"}),
        **verdict.comparison_bindings.model_dump(),
        **{f"signer of {file}": entry["signer"] for file, entry in verdict.signers.items()},
    }


def _remark(before: Gate | None, after: Gate | None) -> str:
    if before is None or after is None:
        return "only after" if after else "only before"
    remarks = [] if before.passed == after.passed else ["now passes" if after.passed else "now fails"]
    if before.limit != after.limit:
        looser = (after.limit > before.limit) == (after.direction == "at_most")
        remarks.append("limit loosened" if looser else "limit tightened")
    return ", ".join(remarks)


def _gate_change(shown: ShownGate, *verdicts: Verdict) -> GateChange:
    before, after = (getattr(verdict, "gates", {}).get(shown.name) for verdict in verdicts)
    old, new = (gate.figure if gate else None for gate in (before, after))
    change = None if old is None or new is None else new - old
    return GateChange(shown.name, shown.title, before, after, change, _remark(before, after))


def compare(before: Verdict, after: Verdict) -> Diff:
    shown = {gate.name: gate for verdict in (after, before) for gate in gates_of(verdict)}
    gates = [_gate_change(gate, before, after) for gate in shown.values()]
    old, new = _terms(before), _terms(after)
    changes = [Change(name, old.get(name), new.get(name)) for name in new | old if old.get(name) != new.get(name)]
    cautions = []
    if isinstance(before, Decided) and isinstance(after, Decided):
        ground = _SAME_GROUND | {"exposure": "The exposures differ", "utility metric": "The utility metrics differ"}
        cautions = [f"{ground[c.name]}, so the figures are not like for like." for c in changes if c.name in ground]
        if eased := [gate.title for gate in gates if "loosened" in gate.remark or gate.after is None]:
            cautions.append(f"The second verdict has a looser limit, or none, on {', '.join(eased)}.")
    return Diff(before.status, after.status, gates, changes, cautions)
