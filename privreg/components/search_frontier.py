"""The component that gathers a search's trials and shows its frontier in the run's UI."""

from kfp.dsl import HTML, Artifact, Dataset, Input, Output

from privreg.components.images import eval_component


@eval_component
def search_frontier(
    inputs: Input[Dataset],
    search_sha256: str,
    baseline: Input[Artifact],
    result: Output[Artifact],
    page: Output[HTML],
    trials_0: Input[Artifact] = None,
    trials_1: Input[Artifact] = None,
    trials_2: Input[Artifact] = None,
    trials_3: Input[Artifact] = None,
    trials_4: Input[Artifact] = None,
    trials_5: Input[Artifact] = None,
    trials_6: Input[Artifact] = None,
    trials_7: Input[Artifact] = None,
) -> None:
    """Ranks the trials, and writes search.json and the frontier page. They are an estimate, and no verdict."""
    from pathlib import Path

    from privreg.steps.search import PAGE, Search, gather, write_result
    from privreg.steps.task import task

    with task(search_sha256) as files:
        parts = [baseline, trials_0, trials_1, trials_2, trials_3, trials_4, trials_5, trials_6, trials_7]
        folders, out = [files.read(part, "scores") for part in parts if part], files.write(result, "scores")
        write_result(gather(Search(Path(inputs.path), search_sha256), folders), out)
        Path(page.path).write_bytes((out / PAGE).read_bytes())
