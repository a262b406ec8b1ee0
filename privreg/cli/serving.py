"""Commands that serve an approved model, and let callers in."""

import logging
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from privreg.cli.answers import Commands, answer
from privreg.cli.verdicts import TrustPath
from privreg.errors import InputError

app = Commands()

CallersPath = Annotated[Path, typer.Option(help="The callers file.")]
_CALLERS = Path("callers.yaml")


def _require_extra() -> None:
    if not all(map(find_spec, ("aiohttp", "limits", "prometheus_client", "redis"))):
        raise InputError("serving needs packages that are not installed", "Run: pip install 'privreg[serve]'")


@app.command()
def serve(
    model: Annotated[str, typer.Argument(help="The model file.")],
    verdict: Annotated[str, typer.Option(help="verdict.json, with its bundle beside it, or REGISTRY#NAME@VERSION.")],
    trust: TrustPath,
    callers: CallersPath = _CALLERS,
    name: Annotated[str | None, typer.Option(help="The model's name in URLs. Default: the verdict's.")] = None,
    host: Annotated[str, typer.Option(help="Any but loopback needs TLS or --plain-http.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8080,
    certificate: Annotated[Path | None, typer.Option(help="The server's TLS certificate.")] = None,
    key: Annotated[Path | None, typer.Option(help="That certificate's key.")] = None,
    plain_http: Annotated[bool, typer.Option("--plain-http", help="A proxy or mesh provides TLS.")] = False,
    redis: Annotated[
        str | None, typer.Option(envvar="PRIVREG_REDIS", help="redis://HOST:PORT/DB, for counts that replicas share.")
    ] = None,
    max_body_mib: Annotated[int, typer.Option(min=1, help="The largest request.")] = 8,
    temperature: Annotated[float | None, typer.Option(help="Serve probabilities at this temperature.")] = None,
    top_k: Annotated[int | None, typer.Option(help="Serve only this many classes.")] = None,
    bands: Annotated[int | None, typer.Option(help="Round probabilities into this many bands.")] = None,
    label_only: Annotated[bool, typer.Option("--label-only", help="Serve no probabilities.")] = False,
) -> None:
    """Serve a model that has a trusted pass, at no wider outputs than were judged. Else exit as `verify` does."""
    _require_extra()
    from privreg.report.wording import SELF_ATTESTED
    from privreg.serving import server
    from privreg.serving.callers import Callers
    from privreg.serving.guard import Guard
    from privreg.serving.release import open_release

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    tls = server.transport(host, certificate, key, plain_http=plain_http)
    outputs = {"temperature": temperature, "top_k": top_k, "bands": bands, "label_only": label_only or None}
    changes = {field: value for field, value in outputs.items() if value is not None}
    release = open_release(model, verdict=verdict, trust=trust, name=name, **changes)
    guard = Guard(release, Callers(callers), redis)
    if release.self_attested:
        logging.warning(SELF_ATTESTED)
    if not any(release.name in caller.models for caller in guard.callers.current().values()):
        logging.warning("No caller in %s may use the model %s yet.", callers, release.name)
    if redis is None:
        logging.info("Rows are counted in memory, from zero. --redis keeps quotas across restarts and replicas.")
    server.serve(guard, host=host, port=port, tls=tls, largest_body=max_body_mib << 20)


@app.command()
def add_caller(
    name: Annotated[str, typer.Argument(help="The caller's name, as logs and metrics will show it.")],
    model: Annotated[list[str] | None, typer.Option(help="The name of a model that it may use. Repeatable.")] = None,
    rate: Annotated[str | None, typer.Option(help="Rows for a time, for each model. Default: 10000/minute.")] = None,
    quota: Annotated[int | None, typer.Option(help="Rows in all, for each model. Default: no limit.")] = None,
    metrics: Annotated[bool, typer.Option("--metrics", help="It may read /metrics.")] = False,
    callers: CallersPath = _CALLERS,
) -> None:
    """Let a caller use served models, and print its token. Only the token's digest is kept."""
    if not model and not metrics:
        raise typer.BadParameter("is needed, unless the caller only reads --metrics.", param_hint="--model")
    _require_extra()
    from privreg.serving import callers as file

    rate = file.DEFAULT_RATE if rate is None else rate
    typer.echo(token := file.add_caller(callers, name, models=model or [], rate=rate, quota=quota, metrics=metrics))
    answer(name=name, token=token)
    typer.echo(f"Added {name} to {callers}. This token cannot be shown again.", err=True)
