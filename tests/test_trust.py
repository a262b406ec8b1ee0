"""The trust file: roles, and what people mistype in it."""

import shutil

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from signing_support import trust_of
from support import cli, signer

from privreg.errors import InputError, SignatureError
from privreg.signing.trust import ROLES, load_trust

OTHER_ROLES = [role for role in ROLES if role != "gate"]


@pytest.fixture
def folder(signers, tmp_path):
    return shutil.copytree(signers.folder / "keys", tmp_path / "keys")


@pytest.mark.parametrize("role", ROLES)
def test_a_signature_is_good_for_its_own_role_only(signers, role):
    trust, bundle = load_trust(signers.trust), signer(signers.key(role)).sign(b"data")
    assert trust.verify(b"data", bundle, role, "file").role == role
    for other in set(ROLES) - {role}:
        with pytest.raises(SignatureError, match=f"file: is not signed by .* for {other}"):
            trust.verify(b"data", bundle, other, "file")


def test_a_key_is_refused_for_another_role_before_it_signs(signers):
    with pytest.raises(SignatureError, match=r"scorer\.key: is not a gate key"):
        load_trust(signers.trust).signer(signers.key("scorer"), "gate")


@pytest.mark.parametrize("role", OTHER_ROLES)
def test_the_gates_key_holds_no_other_role_under_any_file_name(folder, role):
    (folder / "copy.pub").write_bytes((folder / "gate.pub").read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(InputError, match=f"roles.{role}: lists the gate's key"):
        trust_of(folder, roles={"gate": {"keys": ["gate.pub"]}, role: {"keys": [f"{role}.pub", "copy.pub"]}})


def test_other_roles_may_share_a_key_and_a_role_may_have_several(signers, folder):
    trust = trust_of(folder, roles={role: {"keys": ["policy_owner.pub", "scorer.pub"]} for role in OTHER_ROLES})
    bundle = signer(signers.key("scorer")).sign(b"data")
    assert [trust.verify(b"data", bundle, role, "file").role for role in OTHER_ROLES] == OTHER_ROLES
    with pytest.raises(SignatureError):
        trust.verify(b"data", bundle, "gate", "file")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"role": {}}, "role: is not a known key; did you mean roles?"),
        ({"roles": {"scorrer": {}}}, "roles.scorrer: is not a known key; did you mean scorer?"),
        ({"roles": {"policy-owner": {}}}, "did you mean policy_owner?"),
        ({"roles": {"gate": {"key": "gate.pub"}}}, "roles.gate.key: is not a known key; did you mean keys?"),
        ({"roles": {"gate": {"identities": [{"subjet": "a", "issuer": "b"}]}}}, "did you mean subject?"),
        ({"roles": {}, "sigstore": {"trusted-root": "root.json"}}, "did you mean trusted_root?"),
        ({"roles": {}, "self_atested": True}, "did you mean self_attested?"),
        ({"roles": {}, "accept": {"limit": {}}}, "accept.limit: is not a known key; did you mean limits?"),
    ],
)
def test_a_misspelt_key_gets_the_nearest_name(tmp_path, fields, message):
    with pytest.raises(InputError) as refusal:
        trust_of(tmp_path, **fields)
    assert message in str(refusal.value)


def test_every_unusable_key_is_listed_at_once(folder):
    p384 = ec.generate_private_key(ec.SECP384R1()).public_key()
    (folder / "p384.pub").write_bytes(p384.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
    with pytest.raises(InputError) as refusal:
        trust_of(folder, roles={"scorer": {"keys": ["absent.pub", "scorer.key", "p384.pub"]}})
    wanted = ["absent.pub: no such file", "scorer.key: is not a PEM public key", "p384.pub: is not an ECDSA P-256"]
    for problem, words in zip(refusal.value.problems, wanted, strict=True):
        assert "trust.yaml: roles.scorer.keys: " in problem and words in problem


@pytest.mark.parametrize("role", OTHER_ROLES)
def test_the_gates_identity_holds_no_other_role(tmp_path, role):
    gate = {"identities": [{"subject": "gate@example.org", "issuer": "https://oidc.example"}]}
    namesake = {"identities": [{"subject": "gate@example.org", "issuer": "https://other.example"}]}
    assert trust_of(tmp_path, roles={"gate": gate, role: namesake}).identities[role]
    with pytest.raises(InputError, match=f"roles.{role}: lists the gate's identity"):
        trust_of(tmp_path, roles={"gate": gate, role: gate})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("roles: {gate: {identities: [{subject: a}]}}", "roles.gate.identities.0.issuer: is missing"),
        ("roles: {gate: {identities: [{subject: ' ', issuer: b}]}}", "subject: must not be blank"),
        ("roles: {gate: {keys: ['hashivault://gate']}}", "cosign public-key --key URI"),
        ("roles: {}\nsigstore: {signing_config: config.json}", "sigstore.trusted_root: is missing"),
        ("roles: {}\nsigstore: {trusted_root: root.json}", "sigstore.trusted_root: .*root.json: no such file"),
        ("roles: {}\nsigstore:\n", "sigstore: is empty"),
        ("roles: {}\naccept:\n  limits:\n    auc:\n", "accept.limits.auc: is empty"),
        ("roles: {}\naccept: {policies: []}", "accept.policies: is empty"),
        ("roles: {}\naccept:\n", "accept: is empty"),
        ("roles: {}\naccept: {limits: {auc: null}}", "accept.limits.auc: is empty"),
        ("roles: {}\nrevoked: ~", "revoked: is empty"),
        ("roles: {}\nSigstore: NULL", "sigstore: is empty"),
    ],
)
def test_a_gap_never_widens_trust(tmp_path, text, message):
    (tmp_path / "trust.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_trust(tmp_path / "trust.yaml")


def test_verifying_with_keys_needs_no_cosign_and_no_heavy_library(signers, evidence, tmp_path):
    signers.evaluate(evidence, tmp_path / "out")
    model = evidence / "candidate_model.bin"
    bare = {"PATH": "", "PYTHONPROFILEIMPORTTIME": "1"}
    result = cli("verify", tmp_path / "out", "--trust", signers.trust, "--model", model, env=bare)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0 and "privreg.signing.trust" in imported
    assert not imported & {"cryptography.x509", "nacl", "torch", "kfp", "sklearn"}
