"""Each check on a signer, on its own, with a stand-in that records what cosign is asked."""

import base64
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from signing_support import trust_of
from support import signer

from privreg.contracts.document import canonical, sha256
from privreg.errors import DocumentError, InputError, SignatureError
from privreg.signing import attestation, content, cosign, keys, trust
from privreg.signing.attestation import Statement
from privreg.signing.bundle import make_bundle
from privreg.signing.content import Content
from privreg.signing.signer import sign, sign_files
from privreg.signing.standing import Retired, load_standing

DATA, KEY = b"data", ec.generate_private_key(ec.SECP256R1())
GATE = {"subject": "https://ci.example/gate", "issuer": "https://oidc.example"}
NAME = "identity:https://ci.example/gate issuer:https://oidc.example"
STATEMENT = Statement("model", sha256(DATA), "https://example.org/type", {"status": "pass"})


def keyless_bundle(subject=GATE["subject"], entries=()):
    issuer = b"\x0c" + bytes([len(GATE["issuer"])]) + GATE["issuer"].encode()
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(x509.Name([]), x509.Name([]), KEY.public_key(), 1, now, now)
        .add_extension(x509.SubjectAlternativeName([x509.UniformResourceIdentifier(subject)]), True)
        .add_extension(x509.UnrecognizedExtension(x509.ObjectIdentifier("1.3.6.1.4.1.57264.1.8"), issuer), False)
        .sign(KEY, hashes.SHA256())
    )
    material = {"certificate": {"rawBytes": keys.b64(certificate.public_bytes(Encoding.DER))}, "tlogEntries": entries}
    return canonical(json.loads(make_bundle(sha256(DATA), KEY)) | {"verificationMaterial": material})


class StandIn:
    def __init__(self):
        self.calls, self.bundle, self.refuses = [], keyless_bundle(), False

    def run(self, arguments, *, data=b"", files):
        self.calls.append((arguments, files))
        if self.refuses:
            raise SignatureError("refused")
        for flag in (flag for flag in arguments if flag.startswith("--bundle=")):
            Path(flag.removeprefix("--bundle=")).write_bytes(self.bundle)


@pytest.fixture
def program(monkeypatch):
    monkeypatch.setattr(cosign, "run", (stand_in := StandIn()).run)
    monkeypatch.setattr(cosign, "program", lambda: "cosign")
    return stand_in


@pytest.fixture
def private(tmp_path):
    files = {name: tmp_path / name for name in ("trusted_root", "signing_config")}
    for file in (*files.values(), tmp_path / "token"):
        file.write_text(file.name)
    return lambda **fields: trust_of(
        tmp_path, **{"roles": {"gate": {"identities": [GATE]}}, "sigstore": files} | fields
    )


@pytest.mark.parametrize(("entries", "timestamps"), [([], True), ([{}], True), ([{"inclusionPromise": {}}], False)])
def test_cosign_checks_a_listed_identity_against_the_trust_files_root(program, private, entries, timestamps):
    bundle = keyless_bundle(entries=entries)
    assert private().verify(DATA, bundle, "gate", "file").signer == NAME
    flags = [f"--certificate-identity={GATE['subject']}", f"--certificate-oidc-issuer={GATE['issuer']}"]
    arguments = ["verify-blob", "-", *flags, *["--use-signed-timestamps"] * timestamps]
    assert program.calls == [(arguments, {"bundle": bundle, "trusted-root": b"trusted_root"})]


def test_a_certificate_counts_only_if_it_is_listed_current_and_verified(program, private):
    for roots, role, message in [
        (private(), "scorer", "lists for scorer"),
        (private(revoked=[NAME]), "gate", "revoked"),
    ]:
        with pytest.raises(SignatureError, match=message):
            roots.verify(DATA, program.bundle, role, "file")
    program.refuses = True
    with pytest.raises(SignatureError, match="file: refused"):
        private().verify(DATA, program.bundle, "gate", "file")


def test_a_private_sigstore_is_named_in_full_whenever_cosign_signs(program, private, tmp_path):
    roots, key = private(), f"keyless://{tmp_path}/token"
    (own := roots.signer(key, "gate")).sign(DATA)
    attestation.sign_statement(STATEMENT, own, roots, key)
    files = {"trusted-root": b"trusted_root", "signing-config": b"signing_config", "identity-token": b"token"}
    assert [given for _, given in program.calls[::2]] == [files, files | {"statement": STATEMENT.to_bytes()}]
    with pytest.raises(InputError, match="would use the public log"):
        private(sigstore={"trusted_root": "trusted_root"}).signer(key, "gate")
    (tmp_path / "token").write_text("\n")
    with pytest.raises(InputError, match="should hold an OIDC token"):
        roots.signer(key, "gate")


@pytest.mark.parametrize(
    ("subject", "fields", "message"),
    [("https://ci.example/other", {}, "lists for gate"), (GATE["subject"], {"revoked": [NAME]}, "revoked")],
)
def test_nothing_signed_as_another_or_a_revoked_identity_is_kept(program, private, subject, fields, message):
    program.bundle, roots = keyless_bundle(subject), private(**fields)
    own = roots.signer("keyless", "gate")
    with pytest.raises(SignatureError, match=message):
        own.sign(DATA)
    with pytest.raises(SignatureError, match=message):
        attestation.sign_statement(STATEMENT, own, roots, "keyless")


def test_an_envelope_is_signed_over_its_own_statement(signers):
    own = signer(signers.key("gate"))
    bundle, payload = attestation.sign_statement(STATEMENT, own, None, ""), STATEMENT.to_bytes()
    signature = base64.b64decode(json.loads(bundle)["dsseEnvelope"]["signatures"][0]["sig"])
    signed = b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload)
    own.public_key.verify(signature, signed, ec.ECDSA(hashes.SHA256()))
    other = Statement("model", sha256(DATA), "https://example.org/type", {"status": "fail"})
    found = [attestation.holds(*pair) for pair in [(bundle, STATEMENT), (bundle, other), (b"{}", STATEMENT)]]
    assert found == [True, False, False]


def test_only_a_p256_key_is_listed():
    for key in (ec.generate_private_key(ec.SECP192R1()), ed25519.Ed25519PrivateKey.generate()):
        with pytest.raises(InputError, match="not an ECDSA P-256 key"):
            keys.parse_public_key(key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo), "key")


def test_of_two_last_days_the_earlier_stands(tmp_path):
    retired = [Retired(signer=NAME, last_day=day) for day in ("2026-03-02", "2026-03-01", "2026-03-03")]
    standing = load_standing([], retired, tmp_path, [])
    assert [bool(standing.objection(NAME, f"2026-03-0{day}T23:59")) for day in (1, 2)] == [False, True]


def test_a_role_or_a_trust_file_alone_signs_nothing(signers, tmp_path):
    (file := tmp_path / "file").write_bytes(DATA)
    for given in ({"trust": signers.trust}, {"role": "gate"}):
        with pytest.raises(InputError, match="go together"):
            sign(file, key=signers.key("scorer"), **given)


@pytest.mark.parametrize("size", [3, 4, 5, 13])
def test_every_byte_of_a_spooled_file_is_verified_and_kept(signers, tmp_path, monkeypatch, size):
    monkeypatch.setattr(content, "_BLOCK_BYTES", 4)
    monkeypatch.setattr(trust, "MOST_DOCUMENT_BYTES", 5)
    (file := tmp_path / "file").write_bytes(data := bytes(range(size)))
    (bundle,) = sign_files([file], signer(signers.key("gate")))
    signed = trust.load_trust(signers.trust).verify(Content.kept(file), bundle.read_bytes(), "gate", "file")
    file.write_bytes(b"other")
    with signed.content.open() as kept:
        assert kept.read() == data
    if size > 5:
        with pytest.raises(DocumentError, match="over the limit"):
            signed.data  # noqa: B018
    else:
        assert signed.data == data
