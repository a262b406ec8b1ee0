"""The component that counts an attempt in a registry."""

from kfp.dsl import Artifact, Input, Model

from privreg.components.images import eval_component


@eval_component
def count_attempt(approval: Input[Artifact], policy_sha256: str, registry: str, candidate: Input[Model] = None) -> int:
    """Counts the candidate and returns its number, or stops over the policy's cap. With no candidate it only looks."""
    from privreg.progress import stage
    from privreg.steps.approval import open_approval
    from privreg.steps.attempts import count_attempt as step
    from privreg.steps.model_files import model_sha256
    from privreg.steps.task import task

    with task(policy_sha256) as files:
        stage("Counting attempts")
        digest = model_sha256(files.read(candidate, "model"), "candidate") if candidate else None
        return step(open_approval(approval.path, policy_sha256).policy, registry, digest)
