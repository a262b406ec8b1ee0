"""The component that runs a search's trials."""

from kfp.dsl import Artifact, Dataset, Input, Output

from privreg.components.images import train_component


@train_component
def search_trial(
    inputs: Input[Dataset],
    search_sha256: str,
    baseline: Input[Artifact],
    trials: Output[Artifact],
    device: str = "auto",
    shard: int = 0,
    shards: int = 1,
    cache: str = "",
) -> None:
    """Runs trial number `shard`, and every `shards`th after it, and forecasts each gate. Aggregates only."""
    from pathlib import Path

    from privreg.steps.search import Search
    from privreg.steps.search_trials import run_trials
    from privreg.steps.task import task

    with task(search_sha256) as files:
        search, out = Search(Path(inputs.path), search_sha256), files.write(trials, "scores")
        run_trials(search, files.read(baseline, "scores"), device, out, int(shard), int(shards), cache)
