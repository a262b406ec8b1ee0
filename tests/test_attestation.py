"""Attestations, checked by the real cosign."""

import base64
import json
from pathlib import Path

import pytest
from signed_verdicts import Gate
from signing_support import cosign, default_sigstore
from sigstore_mock import ISSUER, token
from test_signing_keyless import private_trust
from test_signing_kms import trusting, vault_server  # noqa: F401

import privreg
from privreg.contracts.document import sha256
from privreg.contracts.verdict import parse_verdict
from privreg.errors import AlreadyExistsError, InputError, SignatureError
from privreg.signing.bundle import bundle_path
from privreg.signing.trust import load_trust
from privreg.steps.attest import APPROVAL, APPROVAL_TYPE, RECORD, RECORD_TYPE, attest, attest_published


@pytest.fixture
def gate(signers, tmp_path):
    return Gate(signers, tmp_path)


@pytest.fixture
def outside(tmp_path, monkeypatch):
    with default_sigstore(tmp_path, monkeypatch) as mock:
        yield mock


def attested(gate, verdict, **options):
    return attest(verdict, **{"trust": gate.trust, "key": gate.signers.key("gate"), "model": gate.model} | options)


def accepts(bundle, blob, public_key, kind=APPROVAL_TYPE):
    flags = ["--key", public_key, "--insecure-ignore-tlog", "--type", kind, "--bundle", bundle]
    return cosign("verify-blob-attestation", *flags, blob).returncode == 0


def statement(path):
    return json.loads(base64.b64decode(json.loads(Path(path).read_text())["dsseEnvelope"]["payload"]))


def test_cosign_accepts_a_pass_for_its_model_and_the_gates_key_only(gate, outside):
    done = attested(gate, verdict := gate.verdict())
    assert outside.requests == [] and done.path == str(verdict.with_name(APPROVAL))
    assert statement(done.path)["predicate"] == json.loads(verdict.read_text())
    public_key = gate.signers.key("gate").with_suffix(".pub")
    assert accepts(done.path, gate.model, public_key)
    assert not accepts(done.path, gate.weights(b"other"), public_key)
    assert not accepts(done.path, gate.model, public_key.with_name("scorer.pub"))
    assert not any("log" in request for request in outside.requests)


def test_cosign_refuses_a_fail_for_the_model_whatever_type_is_asked_for(gate, outside):
    done, public_key = attested(gate, verdict := gate.verdict("fail")), gate.signers.key("gate").with_suffix(".pub")
    assert done.exit_code == 3 and not verdict.with_name(APPROVAL).exists()
    assert not any(accepts(done.path, gate.model, public_key, kind) for kind in (APPROVAL_TYPE, RECORD_TYPE))
    assert accepts(done.path, verdict, public_key, RECORD_TYPE)


@pytest.mark.parametrize(
    ("status", "changes", "terms"),
    [
        ("error", {}, ""),
        ("insufficient_data", {}, ""),
        ("pass", {"self_attested": True}, ""),
        ("pass", {"expires_on": "2020-01-01"}, ""),
        ("pass", {}, "accept: {references: 8}"),
    ],
)
def test_only_a_pass_that_approves_has_the_model_as_its_subject(gate, tmp_path, status, changes, terms):
    verdict, trust, key = gate.verdict(status, **changes), gate.trust_with(terms), gate.signers.key("gate")
    roots = load_trust(trust)
    published = attest_published(parse_verdict(verdict.read_bytes()), roots.signer(key, "gate"), roots, key, tmp_path)
    for done in (attested(gate, verdict, trust=trust), published):
        assert done.exit_code and done.path.endswith(RECORD)
        assert statement(done.path)["subject"][0]["digest"] == {"sha256": sha256(verdict.read_bytes())}


@pytest.mark.parametrize(("changes", "name"), [({}, APPROVAL), ({"replay_required": True}, RECORD)])
def test_the_gate_approves_no_pass_that_awaits_its_replay(gate, tmp_path, changes, name):
    verdict, roots = parse_verdict(gate.verdict(**changes).read_bytes()), load_trust(gate.trust)
    key = gate.signers.key("gate")
    assert attest_published(verdict, roots.signer(key, "gate"), roots, key, tmp_path).path == str(tmp_path / name)


def test_it_takes_the_gates_key_a_trusted_verdict_and_its_model_and_overwrites_nothing(gate):
    verdict, scorer = gate.verdict(), gate.signers.key("scorer")
    with pytest.raises(SignatureError, match="not a gate key"):
        attested(gate, verdict, key=scorer)
    with pytest.raises(SignatureError):
        attested(gate, gate.verdict(key=scorer))
    with pytest.raises(InputError, match="not the verdict's candidate"):
        attested(gate, verdict, model=gate.weights(b"other"))
    assert not list(gate.folder.rglob("*.intoto.*"))
    assert attested(gate, verdict) == attested(gate, verdict)
    with pytest.raises(AlreadyExistsError):
        attested(gate, gate.verdict(day=2), out=verdict.parent)


def signed_again(gate, trust, key):
    bundle_path(verdict := gate.verdict()).unlink()
    privreg.sign(verdict, key=key, trust=trust.name, role="gate")
    return verdict


def test_a_key_in_vault_attests_with_no_log(gate, vault_server, outside, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("VAULT_ADDR", vault_server)
    monkeypatch.setenv("VAULT_TOKEN", "root")
    trust = trusting(tmp_path, gate=(key := "hashivault://gate"))
    done = attested(gate, signed_again(gate, trust, key), trust=trust.name, key=key)
    assert outside.requests == []
    assert accepts(done.path, gate.model, tmp_path / "gate.pub")


def test_a_keyless_gate_attests_and_no_other_identity_does(gate, outside, tmp_path, monkeypatch):
    monkeypatch.setenv("SIGSTORE_ID_TOKEN", token(subject := "https://ci.example/gate"))
    verdict = signed_again(gate, trust := private_trust(outside), "keyless")
    log = outside._rekor_v1

    def log_envelope(request):
        """Rekor keeps a DSSE entry's digests and signatures, and not its envelope."""
        text, (verifier,) = (request["spec"]["proposedContent"][name] for name in ("envelope", "verifiers"))
        envelope = json.loads(text)
        hashed = {"envelopeHash": text.encode(), "payloadHash": base64.b64decode(envelope["payload"])}
        spec = {name: {"algorithm": "sha256", "value": sha256(data)} for name, data in hashed.items()}
        spec["signatures"] = [{"signature": envelope["signatures"][0]["sig"], "verifier": verifier}]
        return log(request | {"spec": spec})

    monkeypatch.setattr(outside, "_rekor_v1", log_envelope)
    (other := tmp_path / "token").write_text(token("https://ci.example/scorer"))
    with pytest.raises(SignatureError, match="lists for gate"):
        attested(gate, verdict, trust=trust.name, key=f"keyless://{other}")
    done = attested(gate, verdict, trust=trust.name, key="keyless")
    assert attested(gate, verdict, trust=trust.name, key="keyless") == done
    flags = ["--certificate-identity", subject, "--certificate-oidc-issuer", ISSUER, "--type", APPROVAL_TYPE]
    flags += ["--trusted-root", tmp_path / "trusted_root.json", "--bundle", done.path]
    assert cosign("verify-blob-attestation", *flags, gate.model).returncode == 0
    assert cosign("verify-blob-attestation", *flags, verdict).returncode != 0
