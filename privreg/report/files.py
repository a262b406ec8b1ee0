"""The reports that are left beside a verdict."""

from privreg import storage
from privreg.contracts.verdict import Verdict
from privreg.report import markdown


def write_reports(verdict: Verdict, out: storage.Location) -> None:
    storage.replace(out / "summary.md", markdown.summary(verdict).encode())
