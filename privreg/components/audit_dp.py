"""The component that audits differentially private code."""

from kfp.dsl import Artifact, Dataset, Input, Output

from privreg.components.images import train_component


@train_component
def audit_dp(
    approval: Input[Artifact],
    policy_sha256: str,
    dataset: Input[Dataset],
    audit: Output[Artifact],
    function: str = "",
    device: str = "auto",
) -> None:
    """Fails on any finding in the candidate's DP-SGD, or in `function`: a team's own audit, in the approved code."""
    from privreg.steps.approval import open_approval
    from privreg.steps.audit_dp import audit_dp as step
    from privreg.steps.task import task

    with task(policy_sha256) as files:
        approved = open_approval(approval.path, policy_sha256)
        step(approved, files.read(dataset, "dataset"), function, device, files.write(audit, "dp_audit"))
