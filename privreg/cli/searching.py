"""The command that looks for a profile."""

import shlex
from typing import Annotated

import typer

from privreg.cli.answers import Commands, answer
from privreg.cli.project import ProjectPath
from privreg.cli.runs import TargetName

app = Commands()


@app.command()
def search(
    project: ProjectPath,
    grid: Annotated[
        list[str] | None,
        typer.Option("--try", metavar="NAME=1,2", help="A mechanism, epochs or width, with its values. Repeatable."),
    ] = None,
    out: Annotated[
        str | None, typer.Option(help="The folder for the result and its page. Default: DIR/search.")
    ] = None,
    target: Annotated[
        TargetName | None, typer.Option(case_sensitive=False, help="Run as a pipeline there, and wait for it.")
    ] = None,
    cache: Annotated[bool, typer.Option(help="Reuse training from an earlier search.")] = True,
) -> None:
    """Try mechanisms and strengths, and write the best as settings to approve. Exits 3 if none would pass."""
    from privreg.cli.output import console, progress, say
    from privreg.contracts.verdict import EXIT_CODES
    from privreg.project.search import search as run_search
    from privreg.project.search_grid import parse_grid
    from privreg.report import frontier
    from privreg.report.terminal import table

    asked, platform = parse_grid(grid) if grid else None, target.value if target else None
    with progress() as listener:
        found = run_search(project, grid=asked, out=out, target=platform, cache=cache, listener=listener)
    answer(result=found.result, page=str(found.page), settings=found.settings)
    console.print(table(frontier.COLUMNS, frontier.rows(found.result)))
    for line in (frontier.MARGIN, frontier.sentence(found.result), *frontier.notes(found.result)):
        say(line)
    say(f"Frontier: {found.page}")
    if found.settings is None:
        raise typer.Exit(EXIT_CODES["fail"])
    say(f"Next: privreg approve {shlex.quote(str(found.settings))}")
