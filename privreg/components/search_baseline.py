"""The component that trains and attacks a search's baseline."""

from kfp.dsl import Artifact, Dataset, Input, Output

from privreg.components.images import train_component


@train_component
def search_baseline(
    inputs: Input[Dataset], search_sha256: str, baseline: Output[Artifact], device: str = "auto", cache: str = ""
) -> None:
    """Trains and attacks the baseline, once for all trials. `baseline` scores each record: keep it with the data."""
    from pathlib import Path

    from privreg.steps.search import Search
    from privreg.steps.search_trials import run_baseline
    from privreg.steps.task import task

    with task(search_sha256) as files:
        run_baseline(Search(Path(inputs.path), search_sha256), device, files.write(baseline, "scores"), cache)
