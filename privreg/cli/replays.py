"""Commands that check a run again."""

from typing import TYPE_CHECKING, Annotated

import typer

from privreg.cli.answers import Commands, answer
from privreg.cli.project import ProjectPath

if TYPE_CHECKING:
    from privreg.contracts.reproduction import Reproduction

app = Commands()


def _sentence(found: Reproduction) -> str:
    if found.failed:
        return "NOT REPRODUCED: wherever this finding is kept, the model is not approved."
    if not found.retrained:
        how = "the same verdict" if found.finding == "identical" else "the same verdict, within tolerance"
        return f"RECOMPUTED: the signed scores give {how}. Nothing was retrained, so this meets no need for a replay."
    if found.finding == "identical":
        return "IDENTICAL: retraining gave the same models, scores and utility, digest for digest."
    return "WITHIN TOLERANCE: retraining gave the same outcome and close figures, but not the same bytes."


def _show(found: Reproduction) -> None:
    from privreg.cli.output import console, say
    from privreg.report.terminal import table
    from privreg.report.wording import SELF_ATTESTED

    say(_sentence(found))
    if found.finding != "identical":
        rows = [
            [
                name,
                *(f"{value:.4f}" for value in (each.original, each.replayed, each.tolerance)),
                "ok" if each.close else "too far",
            ]
            for name, each in found.figures.items()
        ]
        console.print(table(["figure", "run", "replay", "tolerance", ""], rows))
    for problem in found.problems:
        say(problem)
    if found.differences:
        say(f"This replay differs from the run in: {', '.join(found.differences)}.")
    if found.self_attested:
        say(SELF_ATTESTED)


@app.command()
def replay(
    project: ProjectPath,
    run: Annotated[str, typer.Option(help="The folder that holds the run's verdict.json.")],
    evidence_only: Annotated[
        bool, typer.Option("--evidence-only", help="Only recompute the verdict from the signed scores.")
    ] = False,
    evidence: Annotated[str | None, typer.Option(help="The run's evidence. Default: RUN/evidence.")] = None,
    key: Annotated[str | None, typer.Option(help="The replayer's key. Default: the project's.")] = None,
    out: Annotated[str | None, typer.Option(help="The folder for the signed finding. Default: RUN.")] = None,
    record: Annotated[bool, typer.Option(help="Also record the finding in the project's registry.")] = True,
) -> None:
    """Retrain from a run's record, and sign whether its results are reproduced. Exits 3 if they are not."""
    from privreg.cli.output import progress, say
    from privreg.project.replay import replay

    with progress() as listener:
        found = replay(
            project,
            run=run,
            evidence=evidence,
            evidence_only=evidence_only,
            key=key,
            out=out,
            record=record,
            listener=listener,
        )
    answer(**found.model_dump(mode="json"))
    _show(found)
    say(f"Signed: reproduction-{found.digest()[:16]}.json in {out or run}")
    raise typer.Exit(3 if found.failed else 0)
