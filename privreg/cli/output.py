"""What the commands print."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from privreg.cli.answers import answer
from privreg.contracts.verdict import EXIT_CODES, Verdict
from privreg.progress import Event, Listener
from privreg.report.terminal import plain, render_verdict, table
from privreg.report.wording import attacker

if TYPE_CHECKING:
    from privreg.project.draft import Draft
    from privreg.project.measure import Measurement
    from privreg.project.plan import Plan

console = Console()


def say(text: object) -> None:
    console.print(plain(text), soft_wrap=True)


@contextmanager
def progress() -> Iterator[Listener]:
    """A live bar on a terminal. In a log, a line for each stage and each further quarter of it."""
    errors = Console(stderr=True)
    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task, last = bar.add_task("Checking the project", total=None), ("", 0)

        def listen(event: Event) -> None:
            nonlocal last
            bar.update(task, description=event.text, completed=event.fraction, total=1.001)
            previous, last = last, (event.text, int(event.fraction * 4))
            if not errors.is_terminal and last != previous:
                errors.print(plain(event.text + (f" ({event.fraction:.0%})" if last[1] else "")))

        yield listen


def show_verdict(verdict: Verdict, where: object, report: object = None) -> None:
    console.print(render_verdict(verdict))
    if report:
        say(f"Report: {report}")
    say(f"Signed verdict: {where}")


def verdict_fields(verdict: Verdict, where: object) -> dict[str, object]:
    return {"status": verdict.status, "path": str(where), "verdict": verdict}


def finish(verdict: Verdict, where: object, report: object = None) -> NoReturn:
    answer(**verdict_fields(verdict, where))
    show_verdict(verdict, where, report)
    raise typer.Exit(EXIT_CODES[verdict.status])


def show_plan(plan: Plan) -> None:
    rows = [
        [
            need.limit,
            f"{need.value:g}",
            f"{need.lowest_supported:.3f}",
            f"{need.rows:,}",
            f"{need.rows_needed:,}" if need.rows_needed else "no number",
            need.of,
            plain("ok", "green") if need.met else plain("tight", "bold red"),
        ]
        for need in plan.needs
    ]
    console.print(table(["limit", "set to", "floor", "has", "needs", "of", ""], rows))
    say("A model that leaks nothing meets a limit at its floor, or with the rows it needs, 19 times in 20.")
    if small := sorted(plan.small_slices.items(), key=lambda item: -item[1]):
        say(f"A slice needs {plan.slice_rows} test rows a class to be cleared. These can only be caught leaking:")
        shown = ", ".join(f"{name} (has {rows})" for name, rows in small[:12])
        say(f"  {shown}" + (f", and {len(small) - 12} smaller ones" if len(small) > 12 else ""))
    if count := plan.unmatched_deletions:
        console.print(plain(f"Entries of the deletion list that match no row: {count:,}. Is one mistyped?", "bold red"))
    if plan.references:
        say(f"References: {plan.references} a side. The attacks need {plan.references_needed}; more are stronger.")
    else:
        say("References: none, so the audit misses much of what LiRA would find.")
    seconds = (
        ""
        if plan.seconds is None
        else f", about {plan.seconds:,.0f} s of training on this machine, before the other tasks"
    )
    if not plan.steps:
        say(f"The {plan.models} models are trained elsewhere, on {plan.training_rows:,} of {plan.total_rows:,} rows.")
        return
    say(f"Training uses {plan.training_rows:,} of {plan.total_rows:,} rows.")
    operations = "" if plan.gigaflops is None else f", {plan.gigaflops:,.1f} GFLOP"
    say(f"Compute: {plan.models} models of {plan.steps:,} steps{operations}{seconds}.")


def show_draft(draft: Draft) -> None:
    config, classes = draft.project.config, draft.split.corpus.classes
    training = ", ".join(f"{key} {value}" for key, value in draft.job.recipe.model_dump().items())
    limits = ", ".join(f"{key} {'no gate' if value is None else value}" for key, value in config.limits)
    code: list[list[object]] = [["code", ", ".join(draft.code.names)]] if draft.code else []
    terms: list[list[object]] = [
        ["model", f"{config.name}, version {config.version}, for {config.owner}"],
        ["profile", f"{config.profile}, seed {config.seed}"],
        ["exposure", draft.profiles["candidate"].outputs or "full outputs"],
        *code,
        ["training", "elsewhere, and not checked" if config.profile.is_declared else training],
        ["data", ", ".join(f"{key} {value}" for key, value in config.data.model_dump(exclude_defaults=True).items())],
        ["classes", ", ".join(classes[:20]) + (f", and {len(classes) - 20} more" if len(classes) > 20 else "")],
        ["attack", ", ".join(f"{key} {value}" for key, value in draft.policy.attack_plan)],
        ["limits", f"{limits} ({config.statistics.metric}, {config.statistics.confidence:g} confidence)"],
        ["runs on", "this machine" if draft.local or not config.cluster else config.cluster.images.train],
        ["expires", config.expires_on or "never"],
        ["policy", draft.policy.digest()],
    ]
    console.print(table(["", "the owners agree to"], terms))


def show_measurement(found: Measurement) -> None:
    def reading(figure: float | None, upper: float) -> str:
        return f"{'n/a' if figure is None else format(figure, '.3f')} ({upper:.3f})"

    rows: list[list[str]] = [
        [
            attacker(name),
            reading(each.effective_attack_auc, each.auc_upper),
            reading(each.attack_advantage, each.advantage_upper),
            *(reading(tpr.figure, tpr.upper) for tpr in (each.tpr_at_1pct_fpr, each.tpr_at_0_1pct_fpr)),
        ]
        for name, each in sorted(found.attackers.items(), key=lambda item: -item[1].effective_attack_auc)
    ]
    console.print(table(["attacker", "AUC", "advantage", "TPR at 1% FPR", "at 0.1%"], rows))
    say(f"On {found.members:,} members and {found.non_members:,} non-members. Upper bounds are in brackets.")
    for line in (*found.cautions, found.notice):
        say(line)
