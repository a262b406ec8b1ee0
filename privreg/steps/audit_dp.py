"""The grey-box audit of differentially private code, as a task of its own."""

from pathlib import Path

from privreg import storage
from privreg.audit import Report
from privreg.contracts.document import canonical
from privreg.errors import InputError, RunError
from privreg.progress import stage
from privreg.steps.approval import Approval
from privreg.steps.train import open_trainer


def audit_dp(approval: Approval, dataset: Path, function: str, device: str, out: Path) -> None:
    """Audit the candidate's DP-SGD, or run a team's own `function`, which returns an `audit.Report`."""
    stage("Auditing the private code")
    trainer = open_trainer(approval, "candidate", dataset, device)
    if function:
        report = approval.code.call(function) if approval.code else None
        if not isinstance(report, Report):
            raise InputError(f"{function}: must be in the approved code, and return what privreg.audit.run does")
        findings, epsilon = [str(finding) for finding in report.findings], report.epsilon
    elif audited := trainer.privacy_audit():
        findings, epsilon = audited.findings, audited.accounted_epsilon or 0.0
    else:
        raise InputError("the candidate's profile is not DP-SGD, and no function was named")
    if findings:
        raise RunError(findings, "The code is not as private as it claims.")
    storage.create(out / "dp_audit.json", canonical({"function": function or None, "epsilon": epsilon}))
