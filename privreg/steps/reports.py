"""Showing verdicts to people. Each is verified against the trust file before a word of it is shown."""

from contextlib import suppress
from datetime import UTC, datetime

from privreg import storage
from privreg.contracts.verdict import Verdict
from privreg.errors import DocumentError, InputError, PrivregError
from privreg.registry import open_registry
from privreg.registry.base import Registry, RegistryError, Version
from privreg.registry.reference import is_model_name, parse_reference
from privreg.report import fleet
from privreg.report.diff import Diff, compare
from privreg.report.files import write_reports
from privreg.report.fleet import Standing
from privreg.signing.trust import Trust, load_trust
from privreg.steps.history import read_history
from privreg.steps.verify import open_verdict, verify

FLEET_PAGE = "fleet.html"


def write_report(verdict: storage.PathLike, *, trust: storage.PathLike, out: storage.PathLike) -> Verdict:
    """Write report.html and summary.md in `out`, from a trusted verdict of any status."""
    document, _ = open_verdict(verdict, load_trust(trust))
    write_reports(document, storage.locate(out))
    return document


def diff(before: storage.PathLike, after: storage.PathLike, *, trust: storage.PathLike) -> Diff:
    """Compare two trusted verdicts of any status."""
    roots = load_trust(trust)
    return compare(open_verdict(before, roots)[0], open_verdict(after, roots)[0])


def _newest(registry: Registry, versions: list[Version], digest: str, trust: Trust) -> Verdict | None:
    # `verify` meets a verdict that does not parse too, and its refusal names it.
    with suppress(DocumentError):
        history = read_history(registry, [version for version in versions if version.digest == digest], digest, trust)
        return history.newest.verdict if history.newest else None
    return None


def _standing(
    registry: str, name: str, digest: str | None, newest: Verdict | None, trust: storage.PathLike, now: datetime
) -> Standing:
    if digest is None:
        return Standing(name, None, "it has a version that was never judged")
    try:
        return Standing.of(name, verify(f"{registry}#{name}@{digest}", trust=trust), None, now)
    except RegistryError:
        raise
    except PrivregError as error:
        refusal = " ".join(error.problems)
    return Standing.of(name, newest, refusal, now) if newest else Standing(name, digest, refusal)


def fleet_report(
    registry: storage.PathLike, *, trust: storage.PathLike, out: storage.PathLike | None = None
) -> list[Standing]:
    """How every model file in a registry stands, by name and then newest first. With `out`, write fleet.html there."""
    reference, roots, now = parse_reference(registry), load_trust(trust), datetime.now(UTC)
    if reference.name:
        raise InputError(f"{reference.place}#{reference.name}: names a model", "Give the registry alone.")
    found: dict[tuple[str, str | None], Verdict | None] = {}
    with open_registry(reference) as opened:
        opened.require()
        for name in filter(is_model_name, opened.names()):
            versions = opened.versions(name)
            for digest in dict.fromkeys(version.digest for version in versions):
                found[name, digest] = _newest(opened, versions, digest, roots) if digest else None
    models = [_standing(str(registry), *key, newest, trust, now) for key, newest in found.items()]
    models.sort(key=lambda model: model.evaluated_at or "", reverse=True)
    models.sort(key=lambda model: model.name)
    if out is not None:
        storage.replace(storage.locate(out) / FLEET_PAGE, fleet.page(models, now))
    return models
