"""The component that judges the evidence and signs the verdict."""

from kfp.dsl import Artifact, Input, Model, Output

from privreg.components.images import eval_component


@eval_component
def evaluate(
    approval: Input[Artifact],
    policy_sha256: str,
    baseline: Input[Model],
    candidate: Input[Model],
    baseline_scores: Input[Artifact],
    candidate_scores: Input[Artifact],
    utility: Input[Artifact],
    evidence: Output[Artifact],
    verdict: Output[Artifact],
    attempt: int = 0,
) -> bool:
    """Gathers the evidence and signs a verdict. A `fail` is a result, so the task still succeeds.

    Returns whether it is a pass that the policy or the trust file wants replayed.
    """
    from privreg.progress import stage
    from privreg.signing.trust import load_trust
    from privreg.steps import host
    from privreg.steps.evaluate import assemble_evidence
    from privreg.steps.evaluate import evaluate as step
    from privreg.steps.reproductions import awaits_replay
    from privreg.steps.task import task

    with task(policy_sha256) as files:
        stage("Judging the evidence")
        folder = files.write(evidence, "evidence")
        signed = [files.read(part, "signed") for part in (baseline_scores, candidate_scores, utility)]
        assemble_evidence(approval.path, signed, [files.read(part, "model") for part in (baseline, candidate)], folder)
        result = step(
            folder,
            trust=host.trust_file(),
            key=host.key_reference("gate"),
            out=files.write(verdict, "verdict"),
            attempt=int(attempt) or None,
        )
        verdict.metadata["status"] = result.status
        return awaits_replay(result, load_trust(host.trust_file()))
