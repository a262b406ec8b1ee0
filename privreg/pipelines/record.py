"""How every graph ends: a `fail` is shown and recorded, and only then does the run turn red."""

from typing import Any

from privreg.components.annotate import annotate
from privreg.components.enforce import enforce
from privreg.components.report import report
from privreg.pipelines.placement import Placement


def record_and_enforce(place: Placement, *, policy_sha256: Any, verdict: Any, candidate: Any, **where: Any) -> None:
    """`where` is `annotate`'s `registry`, with its `name` or `approval`."""
    judged = {"policy_sha256": policy_sha256, "verdict": verdict}
    annotated = place.annotating(annotate(**judged, candidate=candidate, **where))
    shown = place.checking(report(**judged))
    place.checking(enforce(**judged, candidate=candidate, approved=annotated.output), retry=False).after(shown)
