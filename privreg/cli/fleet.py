"""Commands for a fleet file. Each goes through every model, and reports on every one."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

import privreg
from privreg.cli.answers import Commands, answer, described
from privreg.cli.project import Roles, Yes, reviewer
from privreg.cli.runs import UNFINISHED, Cache, Cron, Target, Wait, refuse_waiting_on_a_schedule
from privreg.cli.verdicts import REGISTRY, TrustPath
from privreg.errors import PrivregError

if TYPE_CHECKING:
    from privreg.project.submit import Outcome

app = Commands(name="fleet", no_args_is_help=True, help="Approve, compile, submit and follow many models at once.")

File = Annotated[Path, typer.Argument(help="The fleet file.")]
Only = Annotated[list[str] | None, typer.Option("--model", help="Only this model. Repeatable.")]
Row = tuple[int, str, str]
"""An exit code, a word and the details."""


def _report(results: dict[str, Any], describe: Callable[[Any], Row]) -> NoReturn:
    """Exits 1 if any model had an error, and else with the first of 3, 4 and 5 that any model has."""
    from privreg.cli.output import console
    from privreg.report.terminal import table

    rows = {
        name: (1, "error", str(result)) if isinstance(result, PrivregError) else describe(result)
        for name, result in results.items()
    }
    fields: dict[str, dict[str, Any]] = {
        name: {"exit_code": code, "result": word, "detail": detail} for name, (code, word, detail) in rows.items()
    }
    for name, result in results.items():
        if isinstance(result, PrivregError):
            fields[name]["error"] = described(result)
        elif verdict := getattr(result, "verdict", None):
            fields[name]["verdict"] = verdict
    answer(models=fields)
    console.print(table(["model", "result", ""], ([name, *words] for name, (_, *words) in rows.items())))
    raise typer.Exit(min((code for code, *_ in rows.values() if code), default=0))


def _outcome(outcome: Outcome) -> Row:
    from privreg.contracts.verdict import EXIT_CODES

    if not (verdict := outcome.verdict):
        return UNFINISHED, outcome.state.name if outcome.state else "scheduled", ""
    details = [*verdict.failures, getattr(verdict, "reason", ""), "self-attested" * verdict.self_attested]
    return EXIT_CODES[verdict.status], verdict.status, ", ".join(filter(None, [*details, verdict.evaluated_at[:19]]))


@app.command()
def approve(file: File, yes: Yes = False, role: Roles = None, only: Only = None) -> None:
    """Show each model's terms, and sign its profiles and policy."""
    from privreg.steps.approval import OWNERS

    results = privreg.Fleet(file, only=only or ()).approve(roles=role or OWNERS, review=reviewer(yes))
    _report(results, lambda folder: (0, "approved", str(folder)))


@app.command()
def compile(
    file: File, target: Target, out: Annotated[str, typer.Option(help="The folder to write.")], only: Only = None
) -> None:
    """Write the pipelines, and each model's parameters."""
    results = privreg.Fleet(file, only=only or ()).compile(target=target.value, out=out)
    _report(results, lambda pipeline: (0, "compiled", pipeline))


@app.command()
def submit(
    file: File, target: Target, wait: Wait = False, cron: Cron = None, cache: Cache = True, only: Only = None
) -> None:
    """Upload each model's inputs and start its run."""
    from privreg.cli.output import progress

    refuse_waiting_on_a_schedule(wait, cron)
    with progress() as listener:
        fleet = privreg.Fleet(file, only=only or (), listener=listener)
        results: dict[str, Any] = fleet.submit(target=target.value, cron=cron, cache=cache)
        if wait:
            fleet.names = [name for name, result in results.items() if not isinstance(result, PrivregError)]
            results |= fleet.status(wait=True)
    _report(results, _outcome if wait else lambda submission: (0, "submitted", submission.record.run))


@app.command()
def status(file: File, wait: Wait = False, only: Only = None) -> None:
    """Show how each model's newest submission stands."""
    from privreg.cli.output import progress

    with progress() as listener:
        results = privreg.Fleet(file, only=only or (), listener=listener).status(wait=wait)
    _report(results, _outcome)


@app.command()
def report(
    registry: Annotated[str, typer.Argument(help=REGISTRY)],
    trust: TrustPath,
    out: Annotated[str | None, typer.Option(help="A folder to write fleet.html in.")] = None,
) -> None:
    """Verify every model in a registry, and show its status, its margin and its verdict's age."""
    from privreg.cli.output import console, progress, say
    from privreg.progress import Event
    from privreg.report.terminal import table
    from privreg.steps.reports import FLEET_PAGE, fleet_report

    with progress() as listener:
        listener(Event("progress", "Verifying every model"))
        models = fleet_report(registry, trust=trust, out=out)
    answer(models=models, path=(path := None if out is None else f"{out.rstrip('/')}/{FLEET_PAGE}"))
    rows = [
        [
            model.name,
            (model.model_sha256 or "")[:12],
            model.status_text,
            ("yes" if model.approved else "no") + " (self-attested)" * model.self_attested,
            f"{model.margin_text} {model.nearest_gate or ''}",
            model.age_text,
        ]
        for model in models
    ]
    console.print(table(["model", "digest", "status", "approved", "margin", "age"], rows))
    for model in models:
        if model.status == "pass" and model.refusal:
            say(f"{model.name} {(model.model_sha256 or '')[:12]} passed, but {model.refusal}")
    if path:
        say(f"Page: {path}")
