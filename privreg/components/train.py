"""The component that trains the baseline or the candidate."""

from kfp.dsl import Artifact, Dataset, Input, Model, Output

from privreg.components.images import train_component


@train_component
def train(
    approval: Input[Artifact],
    policy_sha256: str,
    side: str,
    dataset: Input[Dataset],
    model: Output[Model],
    device: str = "auto",
    cache: str = "",
) -> None:
    """Trains one side with its signed profile, and stores the model with its replay record."""
    from privreg.steps.approval import as_side, open_approval
    from privreg.steps.task import task
    from privreg.steps.train import train as step

    with task(policy_sha256) as files:
        approved = open_approval(approval.path, policy_sha256)
        step(approved, as_side(side), files.read(dataset, "dataset"), device, files.write(model, "model"), cache)
