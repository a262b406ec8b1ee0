"""P-256 keys, in the files that cosign reads and writes, and the references that name a signer.

private, public = keygen("gate", out="keys")
key = load_private_key(private)
"""

import base64
import hashlib
import json
import os
import re
import secrets
import textwrap
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from privreg import storage
from privreg.errors import AlreadyExistsError, InputError

PrivateKey = ec.EllipticCurvePrivateKey
PublicKey = ec.EllipticCurvePublicKey

_LABEL = "ENCRYPTED SIGSTORE PRIVATE KEY"
_PEM = re.compile(rb"-----BEGIN ENCRYPTED (?:SIGSTORE|COSIGN) PRIVATE KEY-----(.+?)-----END", re.DOTALL)
_SCRYPT = {"N": 65536, "r": 8, "p": 1}
_KMS = ("gcpkms://", "awskms://", "azurekms://", "hashivault://")
_SECRET = re.compile(r"-----BEGIN|eyJ[\w-]+\.eyJ")
_FORMS = f"A signer is a key file, env://VARIABLE, a KMS URI ({', '.join(_KMS)}), keyless or keyless://TOKEN_FILE."


def b64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def fingerprint(key: PublicKey) -> bytes:
    return hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()


def _box_key(salt: bytes, cost: dict[str, int]) -> bytes:
    password = os.fsencode(os.environ.get("COSIGN_PASSWORD", ""))
    return hashlib.scrypt(password, salt=salt, n=cost["N"], r=cost["r"], p=cost["p"], maxmem=1 << 28, dklen=32)


def _seal(key: PrivateKey) -> bytes:
    from nacl.secret import SecretBox

    salt = secrets.token_bytes(32)
    der = key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, serialization.NoEncryption())
    sealed = SecretBox(_box_key(salt, _SCRYPT)).encrypt(der)
    envelope = {
        "kdf": {"name": "scrypt", "params": _SCRYPT, "salt": b64(salt)},
        "cipher": {"name": "nacl/secretbox", "nonce": b64(sealed.nonce)},
        "ciphertext": b64(sealed.ciphertext),
    }
    body = textwrap.fill(b64(json.dumps(envelope).encode()), 64)
    return f"-----BEGIN {_LABEL}-----\n{body}\n-----END {_LABEL}-----\n".encode()


def keygen(name: str, *, out: storage.PathLike) -> tuple[Path, Path]:
    """Create `out/NAME.key`, encrypted with `COSIGN_PASSWORD`, and `out/NAME.pub`."""
    if not name or Path(name).name != name:
        raise InputError(f"{name!r} is not a plain file name", "Give the folder with --out.")
    private, public = Path(out, f"{name}.key"), Path(out, f"{name}.pub")
    if taken := [f"{path}: already exists" for path in (private, public) if path.exists()]:
        raise AlreadyExistsError(taken, "Choose another name or folder.")
    key = ec.generate_private_key(ec.SECP256R1())
    storage.create(private, _seal(key), private=True)
    storage.create(public, key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
    return private, public


def is_kms(reference: str) -> bool:
    return reference.startswith(_KMS)


def is_keyless(reference: str) -> bool:
    return reference.partition("://")[0] == "keyless"


def token_file(reference: str) -> str:
    """The FILE of `keyless://FILE`. Plain `keyless` has none."""
    return reference.partition("://")[2]


def plain_reference(reference: storage.PathLike) -> str:
    """A reference as text that is safe to quote in a message."""
    if _SECRET.search(text := os.fspath(reference)):
        raise InputError("a key or token was given in place of its path", _FORMS)
    return text


def locate(reference: str, folder: Path) -> str:
    """Make the path of a key or token file absolute, starting from `folder`. Other references stay as they are."""
    if is_keyless(reference):
        return f"keyless://{locate(file, folder)}" if (file := token_file(reference)) else reference
    return reference if "://" in reference else str((folder / Path(reference).expanduser()).absolute())


def _fetch(reference: str, start: storage.Location | None = None) -> bytes:
    scheme, is_uri, name = plain_reference(reference).partition("://")
    if not is_uri or scheme in storage.SCHEMES:
        return storage.read(storage.locate(reference, start))
    if scheme != "env":
        raise InputError(f"{scheme}:// keys are not supported", _FORMS)
    if not os.environ.get(name):
        raise InputError(f"{reference}: that environment variable is not set")
    return os.fsencode(os.environ[name])


def load_private_key(reference: storage.PathLike) -> PrivateKey:
    """Open a key file or `env://VARIABLE` with `COSIGN_PASSWORD`."""
    from nacl.exceptions import CryptoError
    from nacl.secret import SecretBox

    reference = os.fspath(reference)
    pem = _fetch(reference)
    try:
        envelope = json.loads(base64.b64decode(_PEM.findall(pem)[0]))
        box = SecretBox(_box_key(base64.b64decode(envelope["kdf"]["salt"]), envelope["kdf"]["params"]))
        der = box.decrypt(base64.b64decode(envelope["ciphertext"]), base64.b64decode(envelope["cipher"]["nonce"]))
        key = serialization.load_der_private_key(der, None)
    except CryptoError:
        raise InputError(f"{reference}: wrong password", "Set COSIGN_PASSWORD to this key's password.") from None
    except LookupError, TypeError, ValueError, UnsupportedAlgorithm:
        raise InputError(
            f"{reference}: is not a cosign private key",
            "Make one with `privreg keygen`, or convert yours with `cosign import-key-pair`.",
        ) from None
    if not (isinstance(key, PrivateKey) and isinstance(key.curve, ec.SECP256R1)):
        raise InputError(f"{reference}: is not an ECDSA P-256 key", "Make one with `privreg keygen`.")
    return key


def parse_public_key(pem: bytes, name: str) -> PublicKey:
    try:
        key = serialization.load_pem_public_key(pem)
    except ValueError, UnsupportedAlgorithm:
        raise InputError(f"{name}: is not a PEM public key", "Name the .pub file.") from None
    if not (isinstance(key, PublicKey) and isinstance(key.curve, ec.SECP256R1)):
        raise InputError(f"{name}: is not an ECDSA P-256 key", "Make one with `privreg keygen`, or in your KMS.")
    return key


def load_public_key(reference: str, start: storage.Location | None = None) -> PublicKey:
    """Read a .pub file or `env://VARIABLE`. A relative path is taken from `start`."""
    if is_kms(reference):
        raise InputError(
            f"{reference}: verifying never calls a KMS",
            "List the key's .pub file, from `cosign public-key --key URI --outfile NAME.pub`.",
        )
    return parse_public_key(_fetch(reference, start), reference)
