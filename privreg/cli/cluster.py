"""Commands for a Kubernetes cluster: provision, provision-trust, doctor and the admission webhook."""

import logging
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privreg.cli.answers import Commands, answer
from privreg.cli.project import ProjectPath
from privreg.cli.verdicts import TrustPath
from privreg.errors import InputError

if TYPE_CHECKING:
    from privreg.platforms.settings import Cluster
    from privreg.project.config import Project

app = Commands()

Context = Annotated[str | None, typer.Option(help="The kubeconfig context. Default: the current one.")]
Replace = Annotated[bool, typer.Option("--replace", help="Overwrite what the cluster holds, where it differs.")]


def _open(where: Path) -> tuple[Project, Cluster]:
    from privreg.project.config import load_project

    project = load_project(where)
    if project.config.cluster is None:
        raise InputError(f"{where}: cluster: is missing", "Add a cluster section, with its images, to privreg.yaml.")
    return project, project.config.cluster


@app.command()
def provision(
    project: ProjectPath,
    role: Annotated[list[str] | None, typer.Option(help="Send only this role's key. Repeatable.")] = None,
    dedicated: Annotated[
        bool, typer.Option("--dedicated", help="Refuse any run in the namespace under another service account.")
    ] = False,
    replace: Replace = False,
    context: Context = None,
) -> None:
    """Put the project's trust file and signing keys into its Kubeflow namespace, and guard the keys."""
    from privreg.platforms import provision as provisioning
    from privreg.platforms.kube import connect

    opened, cluster = _open(project)
    roles = provisioning.secret_roles(cluster)
    if unknown := [name for name in role or () if name not in roles]:
        raise InputError(f"--role {unknown[0]}: the roles with a Secret are {', '.join(roles) or 'none'}")
    keys = {name: opened.key(name) for name in roles if not role or name in role}
    trust = opened.path(opened.config.trust)
    answer(done=(done := list[str]()))
    for line in provisioning.provision(connect(context), cluster, trust, keys, dedicated=dedicated, replace=replace):
        done.append(line)
        typer.echo(line)


@app.command()
def provision_trust(
    trust: Annotated[str, typer.Argument(metavar="FILE", help="The trust file.")],
    namespace: Annotated[str, typer.Option(help="Where it goes.")] = "privreg-admission",
    replace: Replace = False,
    context: Context = None,
) -> None:
    """Give the admission webhook a trust file and its public keys."""
    from privreg.platforms import provision as provisioning
    from privreg.platforms.kube import connect

    line = provisioning.provision_trust(connect(context), namespace, trust, replace=replace)
    answer(done=[line])
    typer.echo(line)


@app.command()
def doctor(
    project: ProjectPath,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 for a warning too.")] = False,
    context: Context = None,
) -> None:
    """Check that a Kubeflow cluster can run the project: GPU nodes, trust, keys and permissions."""
    from privreg.cli.output import say
    from privreg.platforms.doctor import check_cluster
    from privreg.signing.trust import load_trust

    opened, cluster = _open(project)
    checks = check_cluster(cluster, load_trust(opened.path(opened.config.trust)), context=context)
    answer(checks=checks)
    for check in checks:
        say(f"{'ok' if check.ok else 'WARN' if check.advisory else 'FAIL':5}{check.name}: {check.detail}")
        if not check.ok:
            say(f"{'':5}{check.fix}")
    say(f"{sum(check.ok for check in checks)} of {len(checks)} checks are ok.")
    raise typer.Exit(any(not check.ok and (strict or not check.advisory) for check in checks))


@app.command()
def admission(
    trust: TrustPath,
    certificate: Annotated[Path, typer.Option(help="The server's TLS certificate.")],
    key: Annotated[Path, typer.Option(help="That certificate's key.")],
    store: Annotated[
        list[str] | None,
        typer.Option(envvar="PRIVREG_STORES", help="A folder that models and verdicts may be in. Repeatable."),
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8443,
    seconds: Annotated[float, typer.Option(min=0.1, max=29, help="Refuse a model that takes longer to check.")] = 25,
) -> None:
    """Serve the webhook that lets KServe serve only models with a trusted pass."""
    if not find_spec("aiohttp"):
        raise InputError("the admission webhook needs an extra: pip install 'privreg[admission]'")
    from privreg.admission.server import Webhook
    from privreg.admission.stores import Stores

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    Webhook(trust, Stores(store or ()), certificate, key, seconds).serve(host, port)
    answer(stopped=True)
