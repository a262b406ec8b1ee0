"""Commands that work on a project: demo, init, plan, approve and run."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import privreg
from privreg.cli.answers import Commands, answer
from privreg.errors import InputError, PolicyError

if TYPE_CHECKING:
    from privreg.project.draft import Draft
    from privreg.project.plan import Plan

app = Commands()

ProjectPath = Annotated[Path, typer.Argument(metavar="DIR", help="The project's folder, or its settings file.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Sign without asking.")]
Roles = Annotated[list[str] | None, typer.Option("--as", help="Sign only as profile_owner, or only as policy_owner.")]


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="A new folder for the results.")] = Path("demo"),
    seed: Annotated[int, typer.Option(min=0, help="Changes the split and the training.")] = 0,
) -> None:
    """Run the whole pipeline on real data, offline, with throw-away keys."""
    from privreg.cli.output import progress, say, show_verdict, verdict_fields
    from privreg.contracts.verdict import EXIT_CODES, Decided
    from privreg.project.demo import demo_runs

    with progress() as listener:
        runs = list(demo_runs(out, seed, listener))
    answer(runs={results.name: verdict_fields(verdict, results / "verdict.json") for results, verdict in runs})
    for results, verdict in runs:
        say(f"\nCandidate: {results.name}, on 5,000 MNIST digits")
        show_verdict(verdict, results / "verdict.json", results / "report.html")
    first = runs[0][0]
    check = [
        first / "verdict.json",
        "--trust",
        out / "trust.yaml",
        "--model",
        first / "evidence/candidate_model.safetensors",
    ]
    say(f"\nBoth are in the registry: privreg models {shlex.quote(str(out / 'registry'))}")
    say(f"Check one as a deployer would: privreg verify {shlex.join(map(str, check))}")
    raise typer.Exit(max((EXIT_CODES[v.status] for _, v in runs if not isinstance(v, Decided)), default=0))


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the project goes.")],
    data: Annotated[str | None, typer.Option(help="A table, an .npz file, an image folder or a text file.")] = None,
    dataset: Annotated[str | None, typer.Option(help="Or a module:function in DIR that returns a Dataset.")] = None,
    label: Annotated[list[str] | None, typer.Option(help="The column to predict. Repeatable.")] = None,
    task: Annotated[str, typer.Option(help="Or multilabel, regression or language_model.")] = "classification",
    model: Annotated[str, typer.Option(help="Or a module:function in DIR that returns an nn.Module.")] = "mlp",
    tokenizer: Annotated[str | None, typer.Option(help="A module:function that returns a tokenizer.")] = None,
    text: Annotated[str | None, typer.Option(help="A column that is the model's whole input.")] = None,
    split: Annotated[str | None, typer.Option(help="A column of train, test and validation.")] = None,
    image_size: Annotated[int | None, typer.Option(help="Scale and crop images to this square.")] = None,
    settings: Annotated[str | None, typer.Option(help="A YAML file with any of privreg.yaml's settings.")] = None,
    name: Annotated[str | None, typer.Option(help="The model's name. Default: the folder's.")] = None,
    id: Annotated[str | None, typer.Option(help="A column that names each row.")] = None,
    person: Annotated[str | None, typer.Option(help="A column whose rows must stay on one side.")] = None,
    categorical: Annotated[list[str] | None, typer.Option(help="A column of categories. Repeatable.")] = None,
    ignore: Annotated[list[str] | None, typer.Option(help="A column not to train on. Repeatable.")] = None,
    slice: Annotated[list[str] | None, typer.Option(help="A column to gate by, besides the label. Repeatable.")] = None,
    canaries: Annotated[int, typer.Option(help="How many mislabelled records to plant.")] = 0,
    decimal: Annotated[str | None, typer.Option(help="The decimal mark, where it is in doubt.")] = None,
    declared: Annotated[str | None, typer.Option(help="For a pair trained elsewhere: what was changed.")] = None,
    references: Annotated[int | None, typer.Option(help="How many reference models a side the attack uses.")] = None,
) -> None:
    """Start a project for one model: privreg.yaml, local keys and trust.yaml."""
    from privreg.cli.output import say
    from privreg.contracts.policy import FPRS
    from privreg.project.proposal import TARGETS
    from privreg.report.wording import SELF_ATTESTED

    if not (data or dataset or settings):
        raise typer.BadParameter("is needed, unless --dataset or --settings names the data.", param_hint="--data")
    config = privreg.init(
        folder,
        data=data,
        label=label,
        name=name,
        id=id,
        person=person,
        categorical=categorical or (),
        ignore=ignore or (),
        slices=slice or (),
        canaries=canaries,
        decimal=decimal,
        dataset=dataset,
        task=task,
        model=model,
        tokenizer=tokenizer,
        text=text,
        split=split,
        image_size=image_size,
        settings=settings,
        declared=declared,
        references=references,
    ).config
    answer(path=folder / "privreg.yaml", settings=config, self_attested=True)
    say(f"Wrote {folder / 'privreg.yaml'}, proposing {config.profile}.")
    for use in ("label", "id", "person", "split", "categorical", "ignore"):
        if columns := getattr(config.data, use):
            say(f"  {use}: {columns if isinstance(columns, str) else ', '.join(columns)}")
    if not config.data.features:
        say("  features: none. To have duplicates checked, give a file of features with no predictions in it.")
    say(f"  held out: {', '.join(f'{count:,} {role}' for role, count in config.holdout if count)}")
    if (auc := config.limits.auc) > TARGETS["auc"]:
        say(f"  These rows support only loose limits: AUC {auc:g}, where more would allow {TARGETS['auc']:g}.")
    if ungated := [name for name in FPRS if getattr(config.limits, name) is None]:
        say(f"  Too few rows to gate {' or '.join(ungated)}.")
    say(SELF_ATTESTED)
    say(f"Next: privreg approve {shlex.quote(str(folder))}")


@app.command()
def plan(project: ProjectPath) -> None:
    """Say how many rows and references the policy needs, and estimate the compute."""
    from privreg.cli.output import show_plan

    show_plan(found := privreg.plan(project))
    answer(plan=found)
    if found.obstacles:
        raise PolicyError(found.obstacles, "Nothing could pass this policy, so `privreg approve` will refuse it.")


def reviewer(yes: bool) -> Callable[[Draft, Plan], None]:
    """Shows a draft, and unless `yes` is set asks whether to sign it."""
    from privreg.cli.output import show_draft, show_plan

    def review(draft: Draft, found: Plan) -> None:
        show_draft(draft)
        show_plan(found)
        try:
            agreed = yes or typer.confirm("Sign?")
        except typer.Abort:
            if sys.stdin.isatty():
                raise KeyboardInterrupt from None
            raise InputError("nothing was signed", "In a script, pass --yes.") from None
        if not agreed:
            raise InputError("nothing was signed")

    return review


@app.command()
def approve(
    project: ProjectPath,
    yes: Yes = False,
    role: Roles = None,
    local: Annotated[bool, typer.Option("--local", help="Approve for this machine, not the cluster.")] = False,
) -> None:
    """Show what the owners agree to, then sign the profiles and the policy."""
    from privreg.cli.output import say
    from privreg.project.config import load_project
    from privreg.steps.approval import OWNERS

    loaded = load_project(project)
    folder = privreg.approve(loaded, roles=role or OWNERS, local=local, review=reviewer(yes))
    answer(path=folder, roles=role or OWNERS)
    say(f"Signed as {' and '.join(role or OWNERS)}: {folder}")
    command = "submit {} --target TARGET" if loaded.config.cluster and not local else "run {} --out OUT"
    if loaded.config.training.is_script:
        command = "score {0} --baseline MODEL --candidate MODEL --out OUT, once your script has trained both"
    if loaded.config.profile.is_declared:
        first = "references {0} --out references.csv, then privreg " * bool(loaded.config.attack.references)
        command = first + "score {0} --baseline MODEL --candidate MODEL --out OUT"
    say(f"Next: privreg {command.format(shlex.quote(str(project)))}")


@app.command()
def run(
    project: ProjectPath,
    out: Annotated[str, typer.Option(help="The folder for the results.")],
    cache: Annotated[
        bool, typer.Option(help="Resume from checkpoints, and reuse training that is provably the same.")
    ] = True,
) -> None:
    """Run the pipeline here: train, attack, judge, sign and annotate."""
    from privreg.cli.output import finish, progress

    with progress() as listener:
        verdict = privreg.run(project, out=out, cache=cache, listener=listener)
    finish(verdict, f"{out.rstrip('/')}/verdict.json", f"{out.rstrip('/')}/report.html")
