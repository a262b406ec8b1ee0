"""Keys and bundles interchange with the real cosign, offline."""

import json
import shutil

import pytest
from signing_support import cosign, default_sigstore, trust_of
from sigstore_mock import ISSUER, token

import privreg
from privreg.errors import RunError, SignatureError
from privreg.signing.bundle import bundle_path
from privreg.signing.content import Content
from privreg.signing.keyless import Identity, Sigstore


@pytest.fixture(params=["", "pässword 1"], ids=["no password", "password"])
def password(request, monkeypatch):
    monkeypatch.setenv("COSIGN_PASSWORD", request.param)


@pytest.fixture(params=["key by privreg", "key by cosign"])
def key(request, password, tmp_path):
    if request.param == "key by privreg":
        privreg.keygen("k", out=tmp_path)
    else:
        assert cosign("generate-key-pair", "--output-key-prefix", tmp_path / "k").returncode == 0
    return tmp_path / "k.key"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "scores.csv").write_bytes(b"a,b\r\n\xff\0")
    return tmp_path / "scores.csv"


def test_cosign_verifies_what_privreg_signs(key, file):
    (bundle,) = privreg.sign(file, key=key)
    verify = ("verify-blob", "--key", key.with_suffix(".pub"), "--bundle", bundle, "--insecure-ignore-tlog", file)
    assert "Verified OK" in cosign(*verify).stderr
    file.write_bytes(b"changed")
    assert cosign(*verify).returncode == 1


def test_privreg_verifies_what_cosign_signs(key, file, tmp_path):
    offline = ("--use-signing-config=false", "--tlog-upload=false")
    assert cosign("sign-blob", "--yes", "--key", key, *offline, "--bundle", bundle_path(file), file).returncode == 0
    trust = trust_of(tmp_path, roles={"scorer": {"keys": ["k.pub"]}})
    assert trust.read(file, "scorer").data == file.read_bytes()
    file.write_bytes(b"changed")
    with pytest.raises(SignatureError, match="has changed"):
        trust.read(file, "scorer")


def test_a_sigstore_that_is_out_of_reach_has_refused_no_signature(file, tmp_path, monkeypatch):
    with default_sigstore(tmp_path, monkeypatch) as sigstore:
        monkeypatch.setenv("SIGSTORE_ID_TOKEN", token("ada@example.org"))
        trust = trust_of(tmp_path, roles={"scorer": {"identities": [{"subject": "ada@example.org", "issuer": ISSUER}]}})
        privreg.sign(file, key="keyless", trust=trust.name, role="scorer")
        shutil.rmtree(tmp_path / "tuf")
        monkeypatch.setattr(sigstore, "answer", lambda *request: (404, b"", {}))
        with pytest.raises(RunError, match="could not fetch Sigstore's trusted root"):
            trust.read(file, "scorer")


def test_cosign_is_given_no_bundle_that_its_older_format_could_read(signers, file, monkeypatch):
    """cosign falls back to that format, where `cert` may be a bare key that names no one."""
    (bundle,) = privreg.sign(file, key=signers.key("scorer"))
    both = json.dumps(json.loads(bundle.read_bytes()) | {"cert": "", "base64Signature": ""}).encode()
    monkeypatch.setattr("privreg.signing.cosign.run", lambda *arguments, **options: pytest.fail("cosign was run"))
    with pytest.raises(SignatureError, match="cert"):
        Sigstore().verify(Content.at(file), both, Identity(subject="ada@example.org", issuer=ISSUER))
