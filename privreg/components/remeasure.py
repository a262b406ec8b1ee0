"""The component that attacks and measures a replay's models."""

from kfp.dsl import Artifact, Dataset, Input, Model, Output

from privreg.components.images import train_component


@train_component
def remeasure(
    approval: Input[Artifact],
    policy_sha256: str,
    dataset: Input[Dataset],
    evidence: Input[Artifact],
    baseline: Input[Model],
    candidate: Input[Model],
    remeasured: Output[Artifact],
    device: str = "auto",
    baseline_references_0: Input[Artifact] = None,
    baseline_references_1: Input[Artifact] = None,
    baseline_references_2: Input[Artifact] = None,
    baseline_references_3: Input[Artifact] = None,
    baseline_references_4: Input[Artifact] = None,
    baseline_references_5: Input[Artifact] = None,
    baseline_references_6: Input[Artifact] = None,
    baseline_references_7: Input[Artifact] = None,
    candidate_references_0: Input[Artifact] = None,
    candidate_references_1: Input[Artifact] = None,
    candidate_references_2: Input[Artifact] = None,
    candidate_references_3: Input[Artifact] = None,
    candidate_references_4: Input[Artifact] = None,
    candidate_references_5: Input[Artifact] = None,
    candidate_references_6: Input[Artifact] = None,
    candidate_references_7: Input[Artifact] = None,
) -> None:
    """Scores the retrained pair and measures its utility, and where its bytes differ, the evidence's pair too."""
    given = dict(locals())
    from privreg.contracts.document import SIDES
    from privreg.steps.approval import open_approval
    from privreg.steps.retrain import remeasure as step
    from privreg.steps.task import task

    shares = {side: [given[f"{side}_references_{shard}"] for shard in range(8)] for side in SIDES}
    with task(policy_sha256) as files:
        step(
            open_approval(approval.path, policy_sha256),
            files.read(dataset, "dataset"),
            files.read(evidence, "evidence"),
            {side: files.read(given[side], "model") for side in SIDES},
            {side: [files.read(share, "references") for share in shares[side] if share] for side in SIDES},
            device,
            files.write(remeasured, "remeasured"),
        )
