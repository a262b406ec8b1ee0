"""The component that records the verdict in a registry."""

from kfp.dsl import Artifact, Input, Model

from privreg.components.images import eval_component


@eval_component
def annotate(
    policy_sha256: str,
    verdict: Input[Artifact],
    candidate: Input[Model],
    registry: str,
    name: str = "",
    approval: Input[Artifact] = None,
) -> bool:
    """Checks the verdict's signature and its candidate's digest, and annotates that model, whatever the status.

    The model's name is the one in `approval`, or else `name`. Returns whether the registry now approves it.
    """
    from privreg.progress import stage
    from privreg.registry.model_bytes import in_bucket
    from privreg.steps import host
    from privreg.steps.annotate import annotate as step
    from privreg.steps.approval import open_approval
    from privreg.steps.model_files import model_file
    from privreg.steps.task import task

    with task(policy_sha256) as files:
        stage("Annotating the model")
        return step(
            files.read(verdict, "verdict"),
            trust=host.trust_file(),
            model=model_file(files.read(candidate, "model"), "candidate"),
            registry=registry,
            name=open_approval(approval.path, policy_sha256).policy.model_name if approval else name or None,
            # A local run's artifacts are deleted when it ends.
            uri=candidate.uri if in_bucket(candidate.uri) else None,
        ).stands
