"""Commands that make, check and record verdicts."""

from typing import Annotated

import typer

import privreg
from privreg.cli.answers import Commands, answer

app = Commands()

VerdictPath = Annotated[str, typer.Argument(metavar="VERDICT", help="verdict.json, with its bundle beside it.")]
TrustPath = Annotated[str, typer.Option(help="The trust file.")]
REGISTRY = "A folder, mlflow+https://HOST, kubeflow+https://HOST or vertex://PROJECT/LOCATION."


@app.command()
def evaluate(
    evidence: Annotated[str, typer.Argument(help="An evidence folder, made anywhere.")],
    trust: TrustPath,
    key: Annotated[str, typer.Option(help="The gate's key.")],
    out: Annotated[str, typer.Option(help="The folder for the verdict.")],
) -> None:
    """Judge signed evidence, and sign the verdict."""
    from privreg.cli.output import finish, progress
    from privreg.progress import Event

    with progress() as listener:
        listener(Event("progress", "Judging the evidence"))
        verdict = privreg.evaluate(evidence, trust=trust, key=key, out=out)
    finish(verdict, f"{out.rstrip('/')}/verdict.json", f"{out.rstrip('/')}/report.html")


@app.command()
def verify(
    verdict: Annotated[
        str,
        typer.Argument(metavar="VERDICT", help="verdict.json, with its bundle beside it, or REGISTRY#NAME@VERSION."),
    ],
    trust: TrustPath,
    model: Annotated[
        str | None, typer.Option(help="The model file. Default in a registry: the registered one.")
    ] = None,
    restricted_outputs: Annotated[
        bool, typer.Option("--restricted-outputs", help="You will expose no more than the verdict's output policy.")
    ] = False,
) -> None:
    """Exit 0 only for a trusted pass whose candidate is that model."""
    from privreg.registry.reference import names_model
    from privreg.report.wording import SELF_ATTESTED, TRAINED_ELSEWHERE

    if model is None and not names_model(verdict):
        raise typer.BadParameter("is needed, unless VERDICT is REGISTRY#NAME@VERSION.", param_hint="--model")
    answer(approved=False)
    passed = privreg.verify(verdict, trust=trust, model=model, restricted_outputs=restricted_outputs)
    answer(approved=True, verdict=passed)
    typer.echo(f"PASS: a trusted gate passed the model {passed.candidate_model_sha256} at {passed.evaluated_at}.")
    if passed.mechanism == "declared":
        typer.echo(TRAINED_ELSEWHERE)
    if passed.outputs:
        typer.echo(f"It covers only these outputs: {passed.outputs}.")
    if passed.self_attested:
        typer.echo(SELF_ATTESTED)


@app.command()
def annotate(
    verdict: VerdictPath,
    trust: TrustPath,
    registry: Annotated[str, typer.Option(help=f"{REGISTRY} Add #NAME@VERSION for a version that exists.")],
    model: Annotated[str | None, typer.Option(help="The model file, registered if no version has it yet.")] = None,
    name: Annotated[str | None, typer.Option(help="The model's name. Default: the policy's.")] = None,
    uri: Annotated[str | None, typer.Option(help="A lasting folder that already holds the model file.")] = None,
) -> None:
    """Record a signed verdict, of any status, against its model."""
    from privreg.steps.annotate import is_new

    was_new = is_new(registry)
    now = privreg.annotate(verdict, trust=trust, model=model, registry=registry, name=name, uri=uri)
    answer(model=now)
    if was_new:
        typer.echo(f"Started a new registry at {registry}, which knows of no earlier verdict.", err=True)
    mark = ", self-attested" if now.self_attested else ""
    standing = f"{now.status}, {'' if now.approved else 'not '}approved{mark}"
    typer.echo(f"Recorded. By its newest verdict, {now.name} {now.model_sha256}: {standing}")


@app.command()
def models(
    registry: Annotated[str, typer.Argument(help=REGISTRY)],
    name: Annotated[str | None, typer.Option(help="Only this model.")] = None,
) -> None:
    """List a registry's models and their newest verdicts. Only `verify` is proof."""
    from privreg.cli.output import console
    from privreg.report.terminal import table

    answer(models=(entries := privreg.models(registry, name)))
    rows = [
        [
            entry.name,
            entry.model_sha256[:12],
            entry.status,
            (f"only with {entry.only_with_outputs}" if entry.only_with_outputs else "yes" if entry.approved else "no")
            + (" (self-attested)" if entry.self_attested else ""),
            entry.evaluated_at[:19] + "Z",
        ]
        for entry in entries
    ]
    if not rows:
        typer.echo("This holds no models. A project's own registry is the folder DIR/registry.")
        return
    console.print(table(["model", "digest", "status", "approved", "judged"], rows))
