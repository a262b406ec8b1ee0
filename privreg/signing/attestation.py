"""In-toto statements in a DSSE envelope, in a Sigstore bundle that `cosign verify-blob-attestation` reads.

bundle = sign_statement(Statement("model", digest, predicate_type, predicate), trust.signer(key, "gate"), trust, key)
"""

import base64
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from privreg import storage
from privreg.contracts.document import canonical
from privreg.errors import SignatureError
from privreg.signing import cosign
from privreg.signing.keyless import claimed_identity, read_token
from privreg.signing.keys import b64, plain_reference, token_file
from privreg.signing.signer import KeySigner, Signer
from privreg.signing.trust import Trust

_PAYLOAD_TYPE = "application/vnd.in-toto+json"


@dataclass(frozen=True)
class Statement:
    subject: str
    sha256: str
    predicate_type: str
    predicate: dict[str, Any]

    def to_bytes(self) -> bytes:
        return canonical(
            {
                "_type": "https://in-toto.io/Statement/v1",
                "subject": [{"name": self.subject, "digest": {"sha256": self.sha256}}],
                "predicateType": self.predicate_type,
                "predicate": self.predicate,
            }
        )


def _with_key(payload: bytes, signer: KeySigner) -> bytes:
    """A DSSE signature is a blob's signature over the envelope's encoding, so every kind of key can make one."""
    kind = _PAYLOAD_TYPE.encode()
    bundle = json.loads(signer.sign(b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)))
    signatures = [{"sig": bundle.pop("messageSignature")["signature"]}]
    envelope = {"payload": b64(payload), "payloadType": _PAYLOAD_TYPE, "signatures": signatures}
    return canonical(bundle | {"dsseEnvelope": envelope})


def _keyless(statement: Statement, trust: Trust, token: str) -> bytes:
    """The log's entry covers the envelope, so cosign has to make it."""
    given = {
        "statement": statement.to_bytes(),
        "trusted-root": trust.sigstore.trusted_root,
        "signing-config": trust.sigstore.signing_config,
        "identity-token": read_token(storage.locate(token)) if token else None,
    }
    with tempfile.TemporaryDirectory(prefix="privreg-") as folder:
        file = Path(folder, "bundle")
        flags = ["--yes", "--fulcio-auth-flow=token", f"--hash={statement.sha256}", f"--bundle={file}"]
        cosign.run(
            ["attest-blob", statement.subject, f"--type={statement.predicate_type}", *flags],
            files={flag: data for flag, data in given.items() if data is not None},
        )
        bundle = file.read_bytes()
    certificate = base64.b64decode(json.loads(bundle)["verificationMaterial"]["certificate"]["rawBytes"])
    if (identity := claimed_identity(certificate, "the attestation")) not in trust.identities["gate"]:
        raise SignatureError(f"{identity}: is not an identity that {trust.name} lists for gate")
    trust.check_standing(str(identity), "the attestation")
    return bundle


def sign_statement(statement: Statement, signer: Signer, trust: Trust, key: storage.PathLike) -> bytes:
    """`signer` is `trust.signer(key, "gate")`, which has refused any other key, and any Sigstore that is half named."""
    if isinstance(signer, KeySigner):
        return _with_key(statement.to_bytes(), signer)
    return _keyless(statement, trust, token_file(plain_reference(key)))


def holds(bundle: bytes, statement: Statement) -> bool:
    """Whether `bundle` carries this statement. That says nothing of its signature."""
    try:
        payload = base64.b64decode(json.loads(bundle)["dsseEnvelope"]["payload"])
        return json.loads(payload) == json.loads(statement.to_bytes())
    except ValueError, LookupError, TypeError:
        return False
