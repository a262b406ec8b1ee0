"""The component that trains reference models."""

from kfp.dsl import Artifact, Dataset, Input, Output

from privreg.components.images import train_component


@train_component
def train_references(
    approval: Input[Artifact],
    policy_sha256: str,
    side: str,
    dataset: Input[Dataset],
    references: Output[Artifact],
    device: str = "auto",
    shard: int = 0,
    shards: int = 1,
    cache: str = "",
) -> None:
    """Trains share `shard` of `shards` of one side's references with that side's profile, and keeps their margins."""
    from privreg.steps.approval import as_side, open_approval
    from privreg.steps.task import task
    from privreg.steps.train import references as step

    with task(policy_sha256) as files:
        approved = open_approval(approval.path, policy_sha256)
        data, out = files.read(dataset, "dataset"), files.write(references, "references")
        step(approved, as_side(side), data, device, out, int(shard), int(shards), cache)
