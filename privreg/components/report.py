"""The component that shows a verdict in the run's UI."""

from kfp.dsl import HTML, Artifact, Input, Markdown, Metrics, Output

from privreg.components.images import eval_component


@eval_component
def report(
    policy_sha256: str,
    verdict: Input[Artifact],
    metrics: Output[Metrics],
    summary: Output[Markdown],
    page: Output[HTML],
) -> None:
    """Shows each gate's figure, bound and limit, and what the verdict means. Aggregates only."""
    from pathlib import Path

    from privreg.report import markdown, verdict_page
    from privreg.signing.trust import load_trust
    from privreg.steps import host
    from privreg.steps.task import task
    from privreg.steps.verify import open_verdict

    with task(policy_sha256) as files:
        document, _ = open_verdict(files.read(verdict, "verdict"), load_trust(host.trust_file()))
        metrics.metadata.update(markdown.metrics(document))
        Path(summary.path).write_text(markdown.summary(document), encoding="utf-8")
        Path(page.path).write_bytes(verdict_page.page(document))
