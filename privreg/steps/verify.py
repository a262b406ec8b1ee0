"""Checking a verdict before a model ships. This needs no torch or statistics, and for files no network."""

from collections.abc import Sequence

from privreg import storage
from privreg.contracts.policy import check_not_expired
from privreg.contracts.verdict import EXIT_CODES, Decided, Verdict
from privreg.errors import InputError, NotApprovedError, PolicyError
from privreg.registry import open_registry
from privreg.registry.base import Registry, select
from privreg.registry.reference import Reference, names_model, parse_reference
from privreg.signing.publish import VERDICT
from privreg.signing.trust import EVER, Signed, Trust, load_trust
from privreg.steps.attempts import check_cap, check_counted
from privreg.steps.history import History, dated_verdict, read_history
from privreg.steps.reproductions import Replayed, check_reproduced, reproductions_in


def open_verdict(path: storage.PathLike, trust: Trust) -> tuple[Verdict, Signed]:
    """A verdict of any status that the trusted gate signed. `path` is the file, or the folder that holds it."""
    file = place / VERDICT if (place := storage.locate(path)).is_dir() else place
    if not file.is_file():
        raise InputError(f"{file}: is missing")
    signed = trust.as_of(EVER).read(file, "gate")
    return dated_verdict(signed, trust, file.name), signed


def replays_beside(path: storage.PathLike, verdict: Verdict, trust: Trust) -> list[Replayed]:
    """The reproductions that count, in the folder of the verdict at `path`."""
    folder = place if (place := storage.locate(path)).is_dir() else place.parent
    return reproductions_in(folder, trust, verdict.candidate_model_sha256)


def check_approves(verdict: Verdict, trust: Trust, model_sha256: str, replays: Sequence[Replayed] = ()) -> Decided:
    # 1. It is a pass.
    if not isinstance(verdict, Decided) or verdict.status != "pass":
        detail = ", ".join(verdict.failures) if isinstance(verdict, Decided) else verdict.reason
        mark = "self-attested " if verdict.self_attested else ""
        raise NotApprovedError(f"the {mark}verdict is {verdict.status}: {detail}", exit_code=EXIT_CODES[verdict.status])
    # 2. It is about this very model.
    if model_sha256 != verdict.candidate_model_sha256:
        raise NotApprovedError(
            f"the model's digest is {model_sha256}, and the verdict's candidate is {verdict.candidate_model_sha256}",
            "A pass covers only the very file that was attacked.",
        )
    # 3. Its signers were current and are not revoked. They were independent, unless this deployer lets that go.
    if lapsed := [
        f"the verdict rests on {name}, signed by {objection}"
        for name, each in verdict.signers.items()
        if (objection := trust.standing.objection(each["signer"], verdict.evaluated_at))
    ]:
        raise NotApprovedError(lapsed, "Run the gate again, on evidence that current signers have signed.")
    if verdict.self_attested and not trust.self_attested:
        raise NotApprovedError(
            f"the verdict is self-attested: one party held every key, and {trust.name} does not allow that",
            "Give each role's key to its own holder, or set self_attested: true.",
        )
    # 4. Its policy is current, and strict enough.
    try:
        check_not_expired(verdict.expires_on)
    except PolicyError as error:
        remedy = "Run the gate again, under a new approval if the policy has expired too."
        raise PolicyError(f"the verdict expired on {verdict.expires_on}", remedy) from error
    check_cap(verdict.attempt, verdict.max_attempts)
    if objections := trust.accept.objections(verdict):
        raise NotApprovedError([f"{trust.name}: {objection}" for objection in objections])
    # 5. No replay contradicts it, and one confirms it where that is asked for.
    check_reproduced(verdict, trust, replays)
    return verdict


def check_full_outputs(passed: Decided) -> Decided:
    """For a deployer who has not said that they keep to an output policy."""
    if passed.outputs:
        raise NotApprovedError(
            f"the pass covers only restricted outputs ({passed.outputs}), and not the model's full ones",
            "Serve it with `privreg serve`. If your own server restricts them likewise, say --restricted-outputs.",
        )
    return passed


def check_history(registry: Registry, history: History, trust: Trust) -> Decided:
    if not history.newest:
        place = registry.reference.place
        raise NotApprovedError(
            f"{place}: holds no verdict on {history.digest} by a gate that {trust.name} lists",
            "A gate that is revoked, or was retired by then, does not count.",
        )
    passed = check_approves(history.newest.verdict, trust, history.digest, history.replays)
    check_counted(registry, passed)
    return passed


def standing_pass(registry: Registry, history: History, trust: Trust) -> Decided | None:
    """The pass that approves the model now, for a caller who needs no reason where there is none."""
    try:
        passed = check_history(registry, history, trust)
    except NotApprovedError, PolicyError:
        return None
    return None if history.withdrawal else passed


def _verify_registered(reference: Reference, trust: Trust, digest: str | None) -> Decided:
    """`digest` is that of the deployer's own copy. Without one, the registered bytes are hashed."""
    if not reference.name or not (reference.version or digest):
        problem = f"{reference.place}#{reference.name or ''}: names no version"
        raise InputError(problem, "Add @VERSION or @DIGEST, as `privreg models` shows it, or give --model.")
    with open_registry(reference) as registry:
        registry.require()
        versions = registry.versions(reference.name)
        named = select(versions, reference.version, reference) if reference.version else []
        # 1. The bytes are those that the version was registered or annotated for.
        found = [digest or registry.bytes_sha256(version) for version in named]
        for version, actual in zip(named, found, strict=True):
            if version.digest != actual:
                said = f"was recorded for {version.digest}" if version.digest else "has no verdict"
                raise NotApprovedError(f"the model's digest is {actual}, and {version} {said}")
        digest = digest or found[0]
        history = read_history(registry, [version for version in versions if version.digest == digest], digest, trust)
        # 2. The newest trusted verdict on them approves them.
        passed = check_history(registry, history, trust)
    # 3. Nothing says that a newer one is missing.
    if later := history.withdrawal:
        raise NotApprovedError(
            f"approval is withheld: there is a record of a later verdict ({later.status} at {later.evaluated_at}), "
            "which the registry does not hold with a trusted signature",
            "Run `privreg annotate` with that verdict again, or run the gate again.",
        )
    return passed


def verify(
    verdict: storage.PathLike,
    *,
    trust: storage.PathLike,
    model: storage.PathLike | None = None,
    restricted_outputs: bool = False,
) -> Decided:
    """Return the verdict if it is a trusted pass for the model. Raise a `PrivregError` if not.

    `verdict` is a file, whose candidate must be the file `model`, or a reference, `REGISTRY#NAME@VERSION`.
    With `restricted_outputs`, the caller undertakes to expose no more than the verdict's `outputs`.
    """
    roots = load_trust(trust)
    if names_model(verdict):
        digest = None if model is None else storage.file_sha256(storage.locate(model))
        passed = _verify_registered(parse_reference(verdict), roots, digest)
    elif model is None:
        raise InputError(f"{verdict}: a verdict file is checked against a model file", "Give it with --model.")
    else:
        document, digest = open_verdict(verdict, roots)[0], storage.file_sha256(storage.locate(model))
        passed = check_approves(document, roots, digest, replays_beside(verdict, document, roots))
    return passed if restricted_outputs else check_full_outputs(passed)
