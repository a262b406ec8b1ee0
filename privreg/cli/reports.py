"""Commands that show verdicts to people, and to cosign."""

from typing import Annotated

import typer

from privreg.cli.answers import Commands, answer
from privreg.cli.verdicts import TrustPath, VerdictPath

app = Commands()


@app.command()
def report(
    verdict: VerdictPath, trust: TrustPath, out: Annotated[str, typer.Option(help="The folder for the reports.")]
) -> None:
    """Write report.html and summary.md again, from a trusted verdict of any status."""
    from privreg.report.files import PAGE, SUMMARY
    from privreg.steps.reports import write_report

    document = write_report(verdict, trust=trust, out=out)
    answer(status=document.status, paths=(paths := [f"{out.rstrip('/')}/{name}" for name in (PAGE, SUMMARY)]))
    typer.echo("\n".join(paths))


@app.command()
def diff(
    before: Annotated[str, typer.Argument(help="A verdict.json, with its bundle beside it.")],
    after: Annotated[str, typer.Argument(help="Another.")],
    trust: TrustPath,
) -> None:
    """Show what differs between two trusted verdicts."""
    from privreg.cli.output import console
    from privreg.report.terminal import render_diff
    from privreg.steps import reports

    answer(**vars(found := reports.diff(before, after, trust=trust)))
    console.print(render_diff(found))


@app.command()
def attest(
    verdict: VerdictPath,
    trust: TrustPath,
    key: Annotated[str, typer.Option(help="The gate's key.")],
    model: Annotated[str, typer.Option(help="The model file.")],
    out: Annotated[str | None, typer.Option(help="The folder to write in. Default: the verdict's.")] = None,
) -> None:
    """Write a verdict as an in-toto attestation for cosign. Exits as `verify` does."""
    from privreg.report.wording import printable
    from privreg.steps import attest as step

    done = step.attest(verdict, trust=trust, key=key, model=model, out=out)
    answer(approved=done.refusal is None, path=done.path, predicate_type=done.predicate_type, refusal=done.refusal)
    typer.echo(done.path)
    if done.refusal is not None:
        typer.echo(printable(f"This is no approval, and cosign refuses it for the model: {done.refusal}"), err=True)
    raise typer.Exit(done.exit_code)
