"""The component that turns a run red."""

from kfp.dsl import Artifact, Input, Model

from privreg.components.images import eval_component


@eval_component
def enforce(policy_sha256: str, verdict: Input[Artifact], candidate: Input[Model], approved: bool = True) -> None:
    """Fails unless the verdict is a trusted pass for the candidate. Give it `annotate`'s result as `approved`."""
    from privreg.errors import NotApprovedError
    from privreg.steps import host
    from privreg.steps.model_files import model_file
    from privreg.steps.task import task
    from privreg.steps.verify import verify

    with task(policy_sha256) as files:
        model = model_file(files.read(candidate, "model"), "candidate")
        verify(files.read(verdict, "verdict"), trust=host.trust_file(), model=model, restricted_outputs=True)
        if not approved:
            raise NotApprovedError(
                "the verdict is a pass, but the registry does not approve the model",
                "`privreg verify REGISTRY#NAME@DIGEST` says why.",
            )
