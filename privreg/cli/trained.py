"""Commands for models that are already trained."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from privreg.cli.answers import Commands, answer
from privreg.cli.project import ProjectPath

app = Commands()

Predictions = Annotated[str | None, typer.Option(help="Its saved predictions: CSV, Parquet or .npz.")]
References = Annotated[str | None, typer.Option(help="A folder of SIDE_reference_N files: predictions or weights.")]
Holds = Annotated[str | None, typer.Option(help="probabilities or logits, where the columns' names do not say.")]
Classes = Annotated[list[str] | None, typer.Option("--class", help="For weights: each output's class, in order.")]


@app.command()
def references(project: ProjectPath, out: Annotated[str, typer.Option(help="A new .csv or .parquet file.")]) -> None:
    """List the rows to train each reference model on, for a pair that is trained elsewhere."""
    from privreg.cli.output import say
    from privreg.project.elsewhere import reference_rows

    count = reference_rows(project, out=out).num_columns - 2
    answer(path=out, references=count)
    say(f"Wrote {out}. For each side, train {count} models as that side was trained, each on one column's rows.")
    say("Save their predictions in one folder, as baseline_reference_0.csv, candidate_reference_0.csv and so on.")


@app.command()
def score(
    project: ProjectPath,
    baseline: Annotated[str, typer.Option(help="The baseline's model file.")],
    candidate: Annotated[str, typer.Option(help="The candidate's model file.")],
    out: Annotated[str, typer.Option(help="The folder for the results.")],
    baseline_predictions: Predictions = None,
    candidate_predictions: Predictions = None,
    references: References = None,
    holds: Holds = None,
    classes: Classes = None,
) -> None:
    """Attack two trained models, and sign the evidence for `privreg evaluate`."""
    from privreg.cli.output import progress, say
    from privreg.project.config import load_project
    from privreg.project.score import score as make_evidence

    loaded = load_project(project)
    with progress() as listener:
        evidence = make_evidence(
            loaded,
            baseline=baseline,
            candidate=candidate,
            out=out,
            baseline_predictions=baseline_predictions,
            candidate_predictions=candidate_predictions,
            references=references,
            holds=holds,
            classes=classes or (),
            listener=listener,
        )
    answer(path=str(evidence))
    judge = [evidence, "--trust", loaded.path(loaded.config.trust), "--key", loaded.key("gate"), "--out", out]
    say(f"Signed evidence, not yet judged: {evidence}")
    say(f"Next: privreg evaluate {shlex.join(map(str, judge))}")


@app.command()
def audit(
    model: Annotated[str, typer.Argument(metavar="FILE", help="Saved predictions, or a safetensors model.")],
    project: Annotated[Path | None, typer.Option(help="A project with the data. Without one, FILE has it.")] = None,
    label: Annotated[list[str] | None, typer.Option(help="FILE's column of true labels. Repeatable.")] = None,
    task: Annotated[str | None, typer.Option(help="classification, multilabel or regression.")] = None,
    id: Annotated[str | None, typer.Option(help="A column that names each row.")] = None,
    split: Annotated[str | None, typer.Option(help="A column of train and test. Default: is_member.")] = None,
    person: Annotated[str | None, typer.Option(help="A column that is the same in one person's rows.")] = None,
    references: References = None,
    holds: Holds = None,
    classes: Classes = None,
) -> None:
    """Measure one model's leakage, with no baseline. This is no verdict, and approves nothing."""
    from privreg.cli.output import progress, show_measurement
    from privreg.project.measure import audit_model

    with progress() as listener:
        found = audit_model(
            model,
            project=project,
            label=label,
            task=task,
            id=id,
            split=split,
            person=person,
            references=references,
            holds=holds,
            classes=classes or (),
            listener=listener,
        )
    answer(measurement=found)
    show_measurement(found)
