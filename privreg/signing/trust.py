"""The trust file: who may sign in each role, and which passes a deployer accepts.

signed = load_trust("trust.yaml").read(Path("policy.json"), "policy_owner")
policy = parse_policy(signed.data)
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal, Self, get_args

from pydantic import model_validator

from privreg import storage
from privreg.contracts.document import MOST_DOCUMENT_BYTES, Text, require
from privreg.errors import DocumentError, InputError, Problems, SignatureError
from privreg.signing import cosign
from privreg.signing.acceptance import Acceptance
from privreg.signing.bundle import SUFFIX, bundle_path, read_bundle
from privreg.signing.content import Content
from privreg.signing.keyless import Identity, Sigstore, claimed_identity, read_token
from privreg.signing.keys import PublicKey, is_keyless, load_public_key, plain_reference, token_file
from privreg.signing.signer import Signer, load_signer
from privreg.signing.standing import Retired, Standing, key_name, load_standing
from privreg.typed_files import Settings, read_at_most, read_settings

Role = Literal["profile_owner", "policy_owner", "scorer", "utility_evaluator", "gate", "replayer"]
ROLES: tuple[Role, ...] = get_args(Role)
RUN_SIGNERS: tuple[Role, ...] = ("scorer", "utility_evaluator", "gate")
EVER = "0000-01-01"
"""Before any signer was retired: for reading a document that states its own time, to be checked once it is read."""


class _Signers(Settings):
    keys: list[Text] = []
    identities: list[Identity] = []


class _Roles(Settings):
    profile_owner: _Signers = _Signers()
    policy_owner: _Signers = _Signers()
    scorer: _Signers = _Signers()
    utility_evaluator: _Signers = _Signers()
    gate: _Signers = _Signers()
    replayer: _Signers = _Signers()


class _SigstoreFiles(Settings):
    trusted_root: Text
    signing_config: Text | None = None


def _blanks(value: Any, name: str = "") -> list[str]:
    """The dotted names of the entries that were left with no value."""
    if isinstance(value, dict):
        return [blank for key, item in value.items() for blank in _blanks(item, f"{name}.{key.strip().lower()}")]
    return [name[1:]] if value in ("", [], "~", "null", "Null", "NULL") else []


class TrustFile(Settings):
    roles: _Roles
    sigstore: _SigstoreFiles | None = None
    self_attested: bool = False
    accept: Acceptance = Acceptance()
    retired: list[Retired] = []
    revoked: list[Text] = []

    @model_validator(mode="wrap")
    @classmethod
    def _nothing_blank(cls, fields: Any, validate: Callable[[Any], Self]) -> Self:
        """A template's unset variable must not turn a term off, or put the public Sigstore in a private one's place."""
        file = validate(fields)
        narrowing = ("accept", "retired", "revoked")
        blank = [name for name in _blanks(fields) if name.startswith(narrowing) or name == "sigstore"]
        require(*((False, f"{name}: is empty, which would widen what is trusted; fill or remove it") for name in blank))
        return file


@dataclass(frozen=True)
class Signed:
    """The very bytes that were verified. Parse these, and never read the file again."""

    content: Content
    bundle: bytes
    role: Role
    signer: str

    @property
    def sha256(self) -> str:
        return self.content.sha256

    @property
    def data(self) -> bytes:
        """For a document. Read a score file through `content.open()`."""
        with self.content.open() as file:
            if len(data := file.read(MOST_DOCUMENT_BYTES + 1)) > MOST_DOCUMENT_BYTES:
                raise DocumentError(f"the {self.role}'s document is over the limit of {MOST_DOCUMENT_BYTES >> 20} MiB")
        return data


@dataclass(frozen=True)
class Trust:
    name: str
    keys: dict[Role, list[PublicKey]]
    self_attested: bool
    accept: Acceptance
    identities: dict[Role, list[Identity]]
    sigstore: Sigstore
    standing: Standing
    time: str | None = None

    def as_of(self, time: str) -> Self:
        """For what was signed back then: a signer who has since been retired counts, and a revoked one does not."""
        return replace(self, time=time)

    def check_standing(self, signer: str, name: str) -> None:
        if objection := self.standing.objection(signer, self.time or datetime.now(UTC).isoformat()):
            raise SignatureError(f"{name}: its signer is {objection}", "It must be made again with a current signer.")

    def verify(self, data: bytes | Content, bundle: bytes, role: Role, name: str) -> Signed:
        signed = self._by_listed_signer(data, bundle, role, name)
        self.check_standing(signed.signer, name)
        return signed

    def _by_listed_signer(self, data: bytes | Content, bundle: bytes, role: Role, name: str) -> Signed:
        if (content := Content.of(data)).is_empty:
            raise SignatureError(f"{name}: is empty")
        digest, parsed = content.sha256, read_bundle(bundle, name + SUFFIX)
        if parsed.claimed_digest != digest:
            raise SignatureError(f"{name}: has changed since it was signed")
        if parsed.certificate is None:
            for key in self.keys[role]:
                if parsed.is_by(key, digest):
                    return Signed(content, bundle, role, key_name(key))
            raise SignatureError(f"{name}: is not signed by a key that the trust file lists for {role}")
        identity = claimed_identity(parsed.certificate, name)
        if identity not in self.identities[role]:
            raise SignatureError(
                f"{name}: is not signed by an identity that the trust file lists for {role}; "
                f"its certificate claims subject {identity.subject[:300]!r} and issuer {identity.issuer[:300]!r}"
            )
        try:
            self.sigstore.verify(content, bundle, identity)
        except SignatureError as error:
            raise SignatureError(f"{name}: {error}") from error
        return Signed(content, bundle, role, str(identity))

    def read(self, path: storage.Location, role: Role) -> Signed:
        if missing := [file.name for file in (path, bundle_path(path)) if not file.is_file()]:
            raise InputError(f"{missing[0]}: is missing")
        bundle = read_at_most(bundle_path(path), MOST_DOCUMENT_BYTES)
        return self.verify(Content.kept(path), bundle, role, path.name)

    def signer(self, reference: storage.PathLike, role: Role) -> Signer:
        """Load a signer whose every bundle is trusted in `role`. A wrong key is refused before it signs."""
        if is_keyless(reference := plain_reference(reference)):
            return self._keyless_signer(token_file(reference), role)
        signer = load_signer(reference)
        if signer.public_key not in self.keys[role]:
            raise SignatureError(
                f"{reference}: is not a {role} key in {self.name}",
                f"Use the {role} key, or list this key's .pub file under roles.{role}.keys.",
            )
        self.check_standing(key_name(signer.public_key), reference)
        return signer

    def _keyless_signer(self, file: str, role: Role) -> Signer:
        if not self.identities[role]:
            raise SignatureError(f"{self.name}: roles.{role}.identities: is empty, so {role} cannot sign keyless")
        if self.sigstore.trusted_root is not None and self.sigstore.signing_config is None:
            raise InputError(
                f"{self.name}: sigstore.signing_config: is missing, and without it cosign would use the public log"
            )
        cosign.program()
        if token := storage.locate(file) if file else None:
            read_token(token)
        return Signer(
            make=lambda data: self.sigstore.sign(data, token),
            check=lambda data, bundle, name: self.verify(data, bundle, role, name),
        )


def load_trust(path: storage.PathLike) -> Trust:
    path = storage.locate(path)
    file = read_settings(path, TrustFile)
    problems = Problems()
    keys: dict[Role, list[PublicKey]] = {role: [] for role in ROLES}
    identities: dict[Role, list[Identity]] = {role: getattr(file.roles, role).identities for role in ROLES}
    for role in ROLES:
        for reference in getattr(file.roles, role).keys:
            try:
                keys[role].append(load_public_key(reference, path.parent))
            except InputError as error:
                problems.append(f"{path}: roles.{role}.keys: {error}")
    problems.extend(
        f"{path}: roles.{role}: lists the gate's {kind}, which may hold no other role"
        for kind, listed in (("key", keys), ("identity", identities))
        for role in ROLES
        if role != "gate" and any(signer in listed["gate"] for signer in listed[role])
    )
    sigstore = {}
    for field, reference in (file.sigstore.model_dump(exclude_none=True) if file.sigstore else {}).items():
        try:
            sigstore[field] = storage.read(storage.locate(reference, path.parent))
        except InputError as error:
            problems.append(f"{path}: sigstore.{field}: {error}")
    standing = load_standing(file.revoked, file.retired, path, problems)
    problems.raise_as(InputError)
    return Trust(str(path), keys, file.self_attested, file.accept, identities, Sigstore(**sigstore), standing)
