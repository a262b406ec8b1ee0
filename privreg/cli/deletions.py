"""Commands about the records that models are trained on."""

from typing import Annotated

import typer

import privreg
from privreg.cli.answers import Commands, answer
from privreg.cli.project import ProjectPath

app = Commands()


@app.command()
def survey(
    project: ProjectPath,
    out: Annotated[str | None, typer.Option(help="A private CSV file for those rows' ids.")] = None,
) -> None:
    """Count the data's duplicates and rare records."""
    from privreg.cli.output import console
    from privreg.report.terminal import table

    answer(survey=(found := privreg.survey(project, out=out)))
    counts = {
        "in all": found.rows,
        "exact duplicates": found.exact_duplicates,
        "near duplicates": found.near_duplicates,
    }
    console.print(table(["rows", ""], [[f"{count:,}", name] for name, count in (counts | found.rare).items()]))


@app.command()
def trained_on(
    project: ProjectPath,
    id: Annotated[list[str] | None, typer.Option(help="An id or a person. Default: the deletion list.")] = None,
) -> None:
    """Say which registered models trained on deleted records. Exits 3 if any did, else 4 if any might have."""
    from privreg.cli.output import console
    from privreg.report.terminal import table

    answer(models=(found := privreg.trained_on(project, ids=id or ())))
    rows = [
        [
            each.name,
            (each.model_sha256 or "")[:12],
            "yes" if each.approved else "no",
            "unknown" if each.records is None else f"{each.records:,}",
        ]
        for each in found
    ]
    console.print(table(["model", "digest", "approved", "trained on"], rows))
    counts = [each.records for each in found]
    raise typer.Exit(3 if any(counts) else 4 if None in counts else 0)
