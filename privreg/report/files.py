"""The reports that are left beside a verdict."""

from privreg import storage
from privreg.contracts.verdict import Verdict
from privreg.report import markdown

PAGE, SUMMARY = "report.html", "summary.md"


def write_reports(verdict: Verdict, out: storage.Location) -> None:
    from privreg.report.verdict_page import page

    storage.replace(out / SUMMARY, markdown.summary(verdict).encode())
    storage.replace(out / PAGE, page(verdict))
