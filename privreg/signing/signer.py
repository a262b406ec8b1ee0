"""Signers, and putting their bundles beside files.

sign_files([Path("policy.json")], load_signer("hashivault://policy-owner"))
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from privreg import storage
from privreg.errors import AlreadyExistsError, InputError, Problems, SignatureError
from privreg.signing import cosign
from privreg.signing.bundle import bundle_path, make_bundle, read_bundle
from privreg.signing.content import Content
from privreg.signing.keys import PublicKey, is_keyless, is_kms, load_private_key, parse_public_key, plain_reference


@dataclass(frozen=True)
class Signer:
    make: Callable[[Content], bytes]
    check: Callable[[Content, bytes, str], object]
    """Given data, a bundle and a name, raises `SignatureError` unless the bundle is this signer's, for that data."""

    def sign(self, data: bytes | Content) -> bytes:
        """The bundle for `data`, verified."""
        bundle = self.make(content := Content.of(data))
        self.check(content, bundle, "the new signature")
        return bundle


@dataclass(frozen=True)
class KeySigner(Signer):
    public_key: PublicKey


def _with_key(public_key: PublicKey, make: Callable[[Content], bytes]) -> KeySigner:
    def check(data: Content, bundle: bytes, name: str) -> None:
        if not read_bundle(bundle, name).is_by(public_key, data.sha256):
            raise SignatureError(f"{name}: was made with another key, or for other bytes")

    return KeySigner(make, check, public_key)


def load_signer(reference: storage.PathLike) -> KeySigner:
    """A key file, `env://VARIABLE` or a KMS URI. None of them contacts a log. For keyless, see `Trust.signer`."""
    reference = plain_reference(reference)
    if is_keyless(reference):
        raise InputError("a keyless signer needs the trust file, which names its Sigstore", "Add --trust and --role.")
    if is_kms(reference):
        try:
            pem = cosign.run(["public-key", f"--key={reference}"])
        except SignatureError as error:
            raise InputError(f"{reference}: {error}") from error
        make = partial(cosign.sign_blob, flags=[f"--key={reference}", *cosign.NO_LOG])
        return _with_key(parse_public_key(pem, reference), make)
    key = load_private_key(reference)
    return _with_key(key.public_key(), lambda data: make_bundle(data.sha256, key))


def sign_files(paths: Iterable[storage.Location], signer: Signer) -> list[storage.Location]:
    """Put a bundle beside each file, or beside none. One that this signer already made is kept."""
    problems = Problems()
    targets, unsigned = [], {}
    for path in paths:
        with problems.gather():
            data, target = Content.at(path), bundle_path(path)
            targets.append(target)
            if data.is_empty:
                raise InputError(f"{path}: is empty")
            if not target.exists():
                unsigned[target] = data
                continue
            try:
                signer.check(data, storage.read(target), path.name)
            except SignatureError as error:
                remedy = f"{target}: holds another signature; remove it to sign again"
                raise AlreadyExistsError(error.problems, remedy) from error
    problems.raise_as(InputError)
    # Only now, because a log entry cannot be taken back.
    bundles = {target: signer.sign(data) for target, data in unsigned.items()}
    for target, bundle in bundles.items():
        storage.create(target, bundle)
    return targets


def sign(
    *files: storage.PathLike, key: storage.PathLike, trust: storage.PathLike | None = None, role: str | None = None
) -> list[storage.Location]:
    """Sign each file, and return the bundles' paths. With `trust` and `role`, refuse a signer that is not trusted."""
    from privreg.signing.trust import ROLES, load_trust

    if trust is None and role is None:
        return sign_files(map(storage.locate, files), load_signer(key))
    if trust is None or role not in ROLES:
        raise InputError(f"--trust and --role go together, and a role is one of {', '.join(ROLES)}")
    return sign_files(map(storage.locate, files), load_trust(trust).signer(key, role))
