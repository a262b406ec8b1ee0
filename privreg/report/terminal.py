"""A verdict for a terminal. Users' text is shown as text, never as markup or control codes."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from privreg.contracts.verdict import Decided, Gate, Verdict
from privreg.report import wording
from privreg.report.diff import Diff
from privreg.report.gates import ShownGate


def plain(text: object, style: str = "") -> Text:
    return Text(wording.printable(text), style=style)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0))
    for header in headers:
        grid.add_column(header, overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return grid


def render_verdict(verdict: Verdict) -> RenderableType:
    colour = "bold green" if verdict.status == "pass" else "bold red"
    headline = Text.assemble((f"{verdict.status.upper()}: ", colour), plain(wording.sentence(verdict)))
    if isinstance(verdict, Decided):
        rows = [[plain(cell, "red" if "FAIL" in row else "") for cell in row] for row in wording.gate_rows(verdict)]
        parts: list[RenderableType] = [table(wording.GATE_COLUMNS, rows), headline]
    else:
        parts = [headline, plain(verdict.reason)]
    parts += [plain(note, "dim") for note in wording.notes(verdict)]
    return Group(*parts, *(plain(f"Next: {step}") for step in wording.next_steps(verdict)))


def _reading(gate: Gate | None) -> str:
    if gate is None:
        return ""
    shown = ShownGate("", "", "", gate)
    bound = f" ({shown.bound_text})" * bool(shown.bound_text)
    return f"{shown.figure_text}{bound}\n{shown.result}, {shown.limit_text}"


def render_diff(diff: Diff) -> RenderableType:
    gates = [
        [
            g.title,
            _reading(g.before),
            _reading(g.after),
            "" if (c := g.figure_change) is None else f"{c:+.4f}",
            g.remark,
        ]
        for g in diff.gates
    ]
    changes = [
        [each.name, *(re.sub("([0-9a-f]{12})[0-9a-f]{52}", r"\1", side or "") for side in (each.before, each.after))]
        for each in diff.changes
    ]
    return Group(
        plain(f"{wording.status(diff.before)} before, {wording.status(diff.after)} after.", "bold"),
        *([table(["gate", "before (bound)", "after (bound)", "change", ""], gates)] if gates else []),
        table(["differs in", "before", "after"], changes) if changes else plain("Nothing else differs."),
        *map(plain, diff.cautions),
    )
