"""The charts of one verdict. A chart whose figures the verdict lacks is left out."""

from itertools import pairwise

from privreg.contracts.document import SIDES
from privreg.contracts.verdict import Curves, Decided
from privreg.report import wording
from privreg.report.charts import Axis, Chart, Series, linear, rates
from privreg.report.gates import ShownGate

_NARROWEST_BAND = 0.06


def gate_axis(shown: ShownGate) -> Axis:
    """From no leak, or no change, to a little past both the limit and the interval."""
    held = [*shown.values, shown.gate.limit]
    if shown.name != "utility_floor":
        held.append(0.5 if shown.name.endswith("_auc") else 0)
    low, high = min(held), max(held)
    room = (high - low or abs(high) or 1) * 0.2
    before, after = (0.2, 1) if shown.gate.direction == "at_most" else (1, 0.2)
    return Axis(low - before * room, high + after * room, {})


def _rates(curve: Curves) -> list[tuple[float, float]]:
    counts = zip(curve.non_members, curve.members, strict=True)
    return [(wrong / curve.non_members[-1], right / curve.members[-1]) for wrong, right in counts]


def _drawable(verdict: Decided) -> dict[str, Curves]:
    return {side: curve for side in SIDES if (curve := (verdict.curves or {}).get(side)) and len(curve.members) > 1}


def roc(verdict: Decided) -> Chart | None:
    if not (curves := _drawable(verdict)):
        return None
    points = {side: _rates(curve) for side, curve in curves.items()}
    lowest = min(rate for curve in points.values() for point in curve for rate in point if rate > 0)
    x, y = rates(lowest, "non-members accused (FPR)"), rates(lowest, "members caught (TPR)")
    lines = [Series(f"{side} ({wording.attacker(curves[side].attacker)})", side, points[side]) for side in curves]
    return Chart("ROC curves, log-log", x, y, [*lines, Series("guessing", "guide", [(x.low, y.low), (1, 1)])])


def _densities(curve: Curves) -> tuple[list[tuple[float, float]], list[tuple[float, float]]]:
    """Each class's steps over the score's rank among both. 1 is an even share, and bands are joined against noise."""
    edges = [(0.0, 0.0)]
    for point in _rates(curve)[:-1]:
        if min(sum(point) - sum(edges[-1]), 2 - sum(point)) / 2 >= _NARROWEST_BAND:
            edges.append(point)
    non_members: list[tuple[float, float]] = []
    members: list[tuple[float, float]] = []
    for start, end in pairwise([*edges, (1.0, 1.0)]):
        width = (sum(end) - sum(start)) / 2
        for steps, before, after in zip((non_members, members), start, end, strict=True):
            steps += [(100 - 50 * sum(edge), (after - before) / width) for edge in (start, end)]
    return non_members, members


def distributions(verdict: Decided) -> list[Chart]:
    x, y = linear([0, 100], "attack score, as a percentile"), linear([0, 2], "density", steps=4)
    return [
        Chart(
            side.capitalize(), x, y, [Series("members", "third", ins, filled=True), Series("non-members", "ink", outs)]
        )
        for side, curve in _drawable(verdict).items()
        for outs, ins in [_densities(curve)]
    ]


def gap_by_epoch(verdict: Decided) -> Chart | None:
    gaps = {
        side: [(float(each.epoch), each.validation_loss - each.train_loss) for each in epochs]
        for side in SIDES
        if (epochs := (verdict.learning or {}).get(side))
    }
    if not gaps:
        return None
    epoch_numbers, values = zip((0, 0), *(point for points in gaps.values() for point in points), strict=True)
    lines = [Series(side, side, points, dots=len(points) < 8) for side, points in gaps.items()]
    x, y = linear(epoch_numbers, "epoch", whole=True), linear(values, "validation loss minus training loss")
    return Chart("Train-validation gap by epoch", x, y, lines)
