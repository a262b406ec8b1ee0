"""Commands that put one project on a cluster: compile, components, submit and status."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import privreg
from privreg.cli.answers import Commands, answer
from privreg.cli.project import ProjectPath

if TYPE_CHECKING:
    from privreg.project.submit import Submission

app = Commands()

UNFINISHED = 5


class TargetName(StrEnum):
    kubeflow = "kubeflow"
    vertex = "vertex"


class GraphName(StrEnum):
    gate = "gate"
    pair = "pair"
    search = "search"


Target = Annotated[TargetName, typer.Option(case_sensitive=False, help="The platform.")]
Wait = Annotated[bool, typer.Option("--wait", help="Follow to the end, and exit with the verdict's code.")]
Cron = Annotated[str | None, typer.Option(help="Re-audit on this five-field schedule, with no caching.")]
Cache = Annotated[bool, typer.Option(help="Reuse training and scoring that ran under the same policy.")]
AnyProject = Annotated[
    Path | None, typer.Argument(metavar="[DIR]", help="A project. Without one, images are placeholders.")
]


def _wrote(out: str, project: Path | None) -> None:
    answer(path=out, placeholder_images=project is None)
    typer.echo(f"Wrote {out}" + ("" if project else ", with placeholder images. Name a project to use yours."))


def refuse_waiting_on_a_schedule(wait: bool, cron: str | None) -> None:
    if wait and cron:
        raise typer.BadParameter("a schedule never ends, so --wait cannot go with --cron")


@app.command()
def compile(
    target: Target,
    out: Annotated[str, typer.Option(help="The YAML file to write.")],
    project: AnyProject = None,
    pipeline: Annotated[
        GraphName, typer.Option(help="pair gates models trained elsewhere; search looks for a profile.")
    ] = GraphName.gate,
) -> None:
    """Compile the pipeline for Kubeflow or Vertex AI."""
    privreg.compile(project, target=target.value, out=out, pipeline=pipeline.value)
    _wrote(out, project)


@app.command()
def components(out: Annotated[str, typer.Option(help="The folder to write.")], project: AnyProject = None) -> None:
    """Write each component's YAML, for a team's own pipelines."""
    privreg.export_components(project, out=out)
    _wrote(out, project)


def _follow(submission: Submission, wait: bool) -> None:
    from privreg.cli.output import finish, progress, say

    with progress() as listener:
        outcome = submission.wait(listener) if wait else submission.outcome()
    answer(submission=submission.record, state=outcome.state, status=None, path=None, verdict=None)
    if outcome.verdict:
        finish(outcome.verdict, outcome.verdict_uri)
    run = submission.record.run or "the last submission"
    say(f"No verdict yet: {run} is {outcome.state.name if outcome.state else 'scheduled'}.")
    raise typer.Exit(UNFINISHED)


@app.command()
def submit(project: ProjectPath, target: Target, wait: Wait = False, cron: Cron = None, cache: Cache = True) -> None:
    """Upload the approved inputs and start a run."""
    refuse_waiting_on_a_schedule(wait, cron)
    submission = privreg.submit(project, target=target.value, cron=cron, cache=cache)
    answer(submission=submission.record)
    typer.echo(f"{'Scheduled' if cron else 'Submitted'} {submission.record.run}. `privreg status` follows it.")
    if wait:
        _follow(submission, wait)


@app.command()
def status(project: ProjectPath, wait: Wait = False) -> None:
    """Show the newest submission's verdict. Exits 5 while there is none yet."""
    _follow(privreg.status(project), wait)
