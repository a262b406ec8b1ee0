"""Keyless signatures: a short-lived certificate for an OIDC identity, and an entry in a transparency log.

bundle = Sigstore().sign(data, token_file=None)
Sigstore().verify(data, bundle, Identity(subject="ci@example.org", issuer="https://oidc.example"))
"""

from dataclasses import dataclass

from privreg import storage
from privreg.contracts.document import Text
from privreg.errors import InputError, SignatureError
from privreg.signing import cosign
from privreg.signing.bundle import read_bundle
from privreg.signing.content import Content
from privreg.typed_files import Settings

_ISSUER = "1.3.6.1.4.1.57264.1.8"


class Identity(Settings):
    subject: Text
    issuer: Text

    def __str__(self) -> str:
        return f"identity:{self.subject} issuer:{self.issuer}"


def _der_text(value: bytes) -> str:
    """What follows the tag and the length of a DER string."""
    return value[2 + max(value[1] - 0x80, 0) :].decode()


def claimed_identity(certificate: bytes, name: str) -> Identity:
    """Whom a Fulcio certificate names. It is only a claim until `Sigstore.verify` accepts it."""
    from cryptography import x509

    try:
        extensions = x509.load_der_x509_certificate(certificate).extensions
        (subject,) = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        issuer = extensions.get_extension_for_oid(x509.ObjectIdentifier(_ISSUER)).value
        return Identity(
            subject=_der_text(subject.value) if isinstance(subject, x509.OtherName) else subject.value,
            issuer=_der_text(issuer.public_bytes()),
        )
    except Exception as error:  # The parser's errors share no narrower base.
        raise SignatureError(f"{name}: its certificate does not name one subject and its issuer") from error


@dataclass(frozen=True)
class Sigstore:
    """A Sigstore instance. With neither file, it is the public one, which cosign finds through TUF."""

    trusted_root: bytes | None = None
    signing_config: bytes | None = None

    def _root(self) -> dict[str, bytes]:
        return {} if self.trusted_root is None else {"trusted-root": self.trusted_root}

    def sign(self, data: Content, token_file: storage.Location | None) -> bytes:
        files = self._root()
        if self.signing_config is not None:
            files["signing-config"] = self.signing_config
        if token_file is not None:
            # Read each time, since tokens are renewed in place.
            files["identity-token"] = read_token(token_file)
        try:
            # Any other flow would wait for a person to sign in, where nobody can see the prompt.
            return cosign.sign_blob(data, ["--fulcio-auth-flow=token"], files)
        except SignatureError as error:
            if "authenticating caller" not in str(error):
                raise
            raise SignatureError(
                "cosign found no OIDC token to sign with", "Set SIGSTORE_ID_TOKEN, or use keyless://TOKEN_FILE."
            ) from error

    def verify(self, data: Content, bundle: bytes, identity: Identity) -> None:
        """Check the chain, the identity, both logs' proofs and the signature. No setting skips any of them."""
        flags = [f"--certificate-identity={identity.subject}", f"--certificate-oidc-issuer={identity.issuer}"]
        entries = read_bundle(bundle, "the bundle").verification_material.tlog_entries or []
        if not any("inclusionPromise" in entry for entry in entries):
            # Rekor v2 vouches for no time, so a timestamp authority must.
            flags.append("--use-signed-timestamps")
        cosign.run(["verify-blob", "-", *flags], data=data, files={"bundle": bundle, **self._root()})


def read_token(file: storage.Location) -> bytes:
    # Given nothing, cosign would sign as whichever identity it finds on this machine.
    if not (token := storage.read(file).strip()):
        raise InputError(f"{file}: is empty, and should hold an OIDC token")
    return token
