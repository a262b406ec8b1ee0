"""report.html: one verdict, for the person who approves a release. It shows only what the verdict holds."""

from collections import defaultdict
from typing import Any, NamedTuple

from privreg.contracts.document import SIDES
from privreg.contracts.verdict import Decided, Verdict
from privreg.report import plots, wording
from privreg.report.charts import linear
from privreg.report.frameworks import FRAMEWORKS
from privreg.report.gates import gates_of
from privreg.report.pages import render

_MOST_SLICES = 20


class _Ranked(NamedTuple):
    name: str
    baseline: float
    candidate: float
    upper: float
    detail: str


def _ranking(rows: list[_Ranked], verdict: Decided, gate: str, most: int | None = None) -> dict[str, Any]:
    """The highest bound comes first, as that is the one that the gate goes by."""
    rows = sorted(rows, key=lambda row: (-row.upper, row.name))[:most]
    limit = verdict.gates[gate].limit if gate in verdict.gates else None
    aucs = [auc for row in rows for auc in (row.baseline, row.upper)]
    return {"rows": rows, "limit": limit, "axis": linear([0.5, min((limit or 0.5) + 0.01, 1), *aucs])}


def _attackers(verdict: Decided) -> dict[str, Any]:
    rows = []
    for name, pair in verdict.attackers.items():
        before, after = (pair[side] for side in SIDES)
        caught = "n/a" if (rate := after.tpr_at_1pct_fpr.figure) is None else f"{rate:.1%}"
        aucs = before.effective_attack_auc, after.effective_attack_auc, after.auc_upper
        rows.append(_Ranked(wording.attacker(name).replace("_", " "), *aucs, caught))
    return _ranking(rows, verdict, "candidate_attack_auc")


def _slices(verdict: Decided) -> dict[str, Any]:
    rows = [
        _Ranked(name, before.auc, after.auc, after.auc_upper, f"{after.members + after.non_members:,}")
        for name, pair in (verdict.slices.figures if verdict.slices else {}).items()
        for before, after in [(pair["baseline"], pair["candidate"])]
    ]
    return _ranking(rows, verdict, "worst_slice_auc", _MOST_SLICES)


def _chain(verdict: Decided) -> dict[tuple[str, str], dict[str, str]]:
    """Each role and signer, with the digests of the files that it signed."""
    signed: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for file, entry in sorted(verdict.signers.items(), key=lambda item: ("owner" not in item[1]["role"], item[0])):
        signed[entry["role"].replace("_", " "), entry["signer"]][file] = entry["sha256"]
    return signed


def page(verdict: Verdict) -> bytes:
    if not isinstance(verdict, Decided):
        return render("undecided.html", verdict=verdict, name=None)
    digests = verdict.model_dump(include={f"{side}_model_sha256" for side in SIDES}) | dict(verdict.comparison_bindings)
    return render(
        "decided.html",
        verdict=verdict,
        name=verdict.model_name,
        gates=[(gate, plots.gate_axis(gate)) for gate in gates_of(verdict)],
        roc=plots.roc(verdict),
        distributions=plots.distributions(verdict),
        gap=plots.gap_by_epoch(verdict),
        attackers=_attackers(verdict),
        slices=_slices(verdict),
        chain=_chain(verdict),
        digests={name.removesuffix("_sha256").replace("_", " "): digest for name, digest in digests.items()},
        frameworks=FRAMEWORKS,
    )
