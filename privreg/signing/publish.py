"""Publishing a verdict exactly once: stage it, create its bundle, then create the verdict, which commits."""

from privreg import storage
from privreg.contracts.verdict import Verdict, parse_verdict
from privreg.errors import AlreadyExistsError, InputError
from privreg.signing.bundle import bundle_path, read_bundle
from privreg.signing.signer import Signer
from privreg.signing.trust import Trust

VERDICT = "verdict.json"


def _taken(out: storage.Location) -> AlreadyExistsError:
    return AlreadyExistsError(f"{out}: already holds a verdict, and none is ever overwritten", "Choose another --out.")


def check_vacant(out: storage.Location) -> None:
    if (out / VERDICT).exists():
        raise _taken(out)


def _staged(out: storage.Location, digest: str) -> storage.Location:
    return out / f".staged-{digest}"


def _staged_for(out: storage.Location, bundle: bytes) -> storage.Location:
    return _staged(out, read_bundle(bundle, str(bundle_path(out / VERDICT))).claimed_digest)


def finish_interrupted(out: storage.Location, trust: Trust) -> None:
    """Where a bundle has no verdict yet, because of a crash or a race, create the verdict that it belongs to."""
    path = out / VERDICT
    if path.exists() or not bundle_path(path).exists():
        return
    bundle = storage.read(bundle_path(path))
    staged = _staged_for(out, bundle)
    try:
        data = storage.read(staged)
    except storage.StoreError:
        raise
    except InputError:
        # Staged bytes are removed only once they are the verdict.
        if path.exists():
            return
        raise AlreadyExistsError(
            f"{bundle_path(path)}: is the signature of a verdict that is not there", "Choose another --out."
        ) from None
    storage.create(path, trust.verify(data, bundle, "gate", VERDICT).data)
    storage.discard(staged)


def commit(data: bytes, bundle: bytes, trust: Trust, out: storage.Location) -> Verdict:
    """Publish signed bytes. The first bundle wins, and its verdict is returned only if it says what these do."""
    path, mine = out / VERDICT, trust.verify(data, bundle, "gate", VERDICT)
    check_vacant(out)
    storage.create(staged := _staged(out, mine.sha256), data)
    try:
        storage.create(bundle_path(path), bundle)
    except AlreadyExistsError:
        # A retry can have the same bytes under a new signature, and then still needs them.
        if _staged_for(out, storage.read(bundle_path(path))) != staged:
            storage.discard(staged)
    finish_interrupted(out, trust)
    published, timeless = parse_verdict(trust.read(path, "gate").data), {"evaluated_at", "expires_on"}
    if published.model_dump(exclude=timeless) != parse_verdict(mine.data).model_dump(exclude=timeless):
        raise _taken(out)
    return published


def publish(verdict: Verdict, signer: Signer, trust: Trust, out: storage.Location) -> Verdict:
    data = verdict.to_bytes()
    return commit(data, signer.sign(data), trust, out)
