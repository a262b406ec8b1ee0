"""Retiring, revoking and removing signers. None of them may approve what was not approved before."""

import json
import shutil
from datetime import UTC, datetime

import pytest
from inprocess import changed
from signed_verdicts import Gate
from signing_support import trust_of
from support import signer

import privreg
from privreg.errors import AlreadyExistsError, InputError, NotApprovedError, SignatureError
from privreg.platforms.provision import flat_trust
from privreg.signing.bundle import bundle_path
from privreg.signing.standing import key_name
from privreg.signing.trust import ROLES, load_trust
from privreg.steps.evaluate import judge
from privreg.steps.verify import open_verdict

# Another role's key stands in for the gate's second key.
SECOND = "profile_owner"
CI = "identity:https://ci.example/scores issuer:https://oidc.example"


@pytest.fixture
def gate(signers, tmp_path):
    return Gate(signers, tmp_path)


def pub(gate, role):
    return str(gate.signers.key(role).with_suffix(".pub"))


def name(gate, role):
    return key_name(signer(gate.signers.key(role)).public_key)


def trust(gate, gates=("gate", SECOND), replayers=("replayer", "policy_owner"), **sections):
    roles = {"gate": gates, "replayer": replayers}
    roles = {role: {"keys": [pub(gate, own) for own in keys]} for role, keys in roles.items()}
    (file := gate.folder / "trust.yaml").write_text(json.dumps({"roles": roles, **sections}))
    return file


def retired(gate, role, last_day):
    return [{"signer": pub(gate, role), "last_day": last_day}]


def verify(gate, verdict, **sections):
    return privreg.verify(verdict, trust=trust(gate, **sections), model=gate.model)


def record(gate, verdict, **sections):
    options = {"registry": gate.folder / "registry", "model": gate.model, "name": "churn"}
    return privreg.annotate(verdict, trust=trust(gate, **sections), **options).approved


def registered(gate, **sections):
    return verify(gate, f"{gate.folder}/registry#churn", **sections)


def test_a_retired_gates_verdicts_count_through_its_last_day(gate):
    old = retired(gate, "gate", "2026-03-02")
    verdict = gate.verdict(day=2)
    assert record(gate, verdict)
    assert verify(gate, verdict, retired=old) == registered(gate, retired=old)
    assert open_verdict(gate.verdict("fail"), load_trust(trust(gate, retired=old)))[0].status == "fail"
    with pytest.raises(SignatureError, match="retired after 2026-03-02"):
        verify(gate, gate.verdict(day=3), retired=old + retired(gate, "gate", "2026-03-09"))
    assert verify(gate, gate.verdict(day=3, key=gate.signers.key(SECOND)), retired=old).status == "pass"


def test_a_retired_gates_late_pass_does_not_displace_a_fail(gate):
    assert [record(gate, gate.verdict("fail")), record(gate, gate.verdict(day=3))] == [False, True]
    with pytest.raises(NotApprovedError, match="the verdict is fail"):
        registered(gate, retired=retired(gate, "gate", "2026-03-02"))


def test_a_key_signs_on_its_last_day_and_never_once_retired_or_revoked(gate):
    key, today = gate.signers.key("gate"), str(datetime.now(UTC).date())
    assert load_trust(trust(gate, retired=retired(gate, "gate", today))).signer(key, "gate").sign(b"data")
    for sections in ({"retired": retired(gate, "gate", "2026-03-02")}, {"revoked": [pub(gate, "gate")]}):
        with pytest.raises(SignatureError, match=r"gate\.key: its signer is key:.*(retired|revoked)"):
            load_trust(trust(gate, **sections)).signer(key, "gate")


@pytest.mark.parametrize("role", ["policy_owner", "scorer", "utility_evaluator"])
def test_the_gate_takes_no_evidence_from_a_retired_or_revoked_signer(gate, evidence, role):
    roles = {each: {"keys": [pub(gate, each)]} for each in ROLES}
    for sections in ({"retired": retired(gate, role, "2026-03-02")}, {"revoked": [pub(gate, role)]}):
        assert judge(evidence, trust_of(gate.folder, roles=roles, **sections)).error_class == "SignatureError"


def test_a_revoked_gate_approves_nothing_even_while_it_is_listed(gate):
    verdict = gate.verdict()
    assert record(gate, verdict)
    for written in (pub(gate, "gate"), name(gate, "gate"), f" {name(gate, 'gate').upper()} "):
        with pytest.raises(SignatureError, match="is revoked"):
            verify(gate, verdict, revoked=written)
    with pytest.raises(NotApprovedError, match="holds no verdict"):
        registered(gate, revoked=[pub(gate, "gate")])


@pytest.mark.parametrize("role", ["policy_owner", "scorer", "utility_evaluator"])
def test_a_pass_falls_with_the_signer_of_any_input_though_the_deployer_never_listed_it(gate, role):
    verdict = gate.verdict(day=2)
    assert record(gate, verdict)
    assert verify(gate, verdict, retired=retired(gate, role, "2026-03-02"), revoked=[CI]).status == "pass"
    for sections in ({"revoked": [name(gate, role)]}, {"retired": retired(gate, role, "2026-03-01")}):
        for place in (verdict, f"{gate.folder}/registry#churn"):
            with pytest.raises(NotApprovedError, match=f"rests on .*, signed by {name(gate, role)}"):
                verify(gate, place, **sections)
    assert not record(gate, verdict, revoked=[name(gate, role)])


def test_an_identity_is_revoked_as_a_verdict_names_it(gate):
    verdict = gate.verdict(signers={"candidate_scores.csv": {"role": "scorer", "signer": CI, "sha256": "0" * 64}})
    with pytest.raises(NotApprovedError, match="is revoked"):
        verify(gate, verdict, revoked=[CI])


@pytest.mark.parametrize("status", ["fail", "insufficient_data", "error"])
def test_losing_a_gate_key_uncovers_no_older_pass(gate, status):
    second = gate.signers.key(SECOND)
    verdicts = [gate.verdict(), gate.verdict(status, day=2, key=second), gate.verdict(day=3, key=second)]
    assert [record(gate, verdict) for verdict in verdicts] == [True, False, True]
    losses = [{"revoked": [pub(gate, SECOND)]}, {"gates": ["gate"]}, {"retired": retired(gate, SECOND, "2026-03-01")}]
    for sections in losses:
        with pytest.raises(NotApprovedError, match=rf"withheld.*\({status} at 2026-03-02"):
            registered(gate, **sections)
    assert not record(gate, verdicts[0], **losses[0])
    assert record(gate, gate.verdict(day=4), **losses[0])
    assert registered(gate, **losses[0]).evaluated_at.startswith("2026-03-04")


def test_a_revoked_gates_later_pass_neither_grants_nor_withholds(gate):
    assert record(gate, gate.verdict()) and record(gate, gate.verdict(day=2, key=gate.signers.key(SECOND)))
    assert registered(gate, revoked=[pub(gate, SECOND)]).evaluated_at.startswith("2026-03-01")


def test_a_failed_replay_outlives_its_gates_key(gate):
    gate.replay(failed := gate.verdict(key=gate.signers.key(SECOND)), "not_reproduced")
    assert not record(gate, failed) and not record(gate, gate.verdict(day=2))
    for sections in ({"revoked": [pub(gate, SECOND)]}, {"gates": ["gate"]}):
        with pytest.raises(NotApprovedError, match="an earlier verdict on this model was not reproduced"):
            registered(gate, **sections)


@pytest.mark.parametrize("loss", ["revoked", "removed", "retired", "damaged"])
def test_a_failed_replay_outlives_its_own_signature_until_an_identical_one(gate, loss):
    failure = gate.replay(verdict := gate.verdict(), "not_reproduced")
    sections = {
        "revoked": {"revoked": [pub(gate, "replayer")]},
        "removed": {"replayers": ["utility_evaluator", "policy_owner"]},
        "retired": {"retired": retired(gate, "replayer", "2026-03-31")},
    }.get(loss, {})
    if loss == "damaged":
        bundle_path(failure).write_bytes(b"{}")
    gate.replay(verdict, "within_tolerance", role="policy_owner")
    assert not record(gate, verdict, **sections)
    for place in (verdict, f"{gate.folder}/registry#churn"):
        with pytest.raises(NotApprovedError, match="a failed replay of this model is on record"):
            verify(gate, place, **sections)
    gate.replay(verdict, role="policy_owner")
    assert verify(gate, verdict, **sections).status == "pass"


def test_a_replay_confirms_only_if_its_signer_was_current(gate):
    gate.replay(verdict := gate.verdict(replay_required=True))
    assert verify(gate, verdict, retired=retired(gate, "replayer", "2026-04-01")).status == "pass"
    for sections in ({"retired": retired(gate, "replayer", "2026-03-31")}, {"revoked": [pub(gate, "replayer")]}):
        with pytest.raises(NotApprovedError, match="no trusted replayer"):
            verify(gate, verdict, **sections)


def test_a_clusters_copy_of_the_trust_file_retires_and_revokes_the_same_signers(gate):
    shutil.copy(pub(gate, "scorer"), gate.folder / "old.pub")
    file = trust(gate, revoked=["old.pub", CI], retired=retired(gate, "gate", "2026-03-02"))
    (flat := gate.folder / "flat").mkdir()
    for entry, text in flat_trust(file).items():
        (flat / entry).write_text(text)
    assert load_trust(flat / "trust.yaml").standing == load_trust(file).standing


def test_a_revoked_key_is_found_beside_the_trust_file(gate):
    shutil.copy(pub(gate, "gate"), gate.folder / "key.pub")
    assert load_trust(trust(gate, revoked=["key.pub"])).standing.revoked == {name(gate, "gate")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("revoked:\n", "revoked: is empty"),
        ("retired: []", "retired: is empty"),
        ("revoked: ['']", "revoked.0: must not be blank"),
        ("revoked: [absent.pub]", "revoked: .*absent.pub: no such file"),
        (f"revoked: ['key:{'a' * 63}']", "64 hex digits"),
        ("revoked: ['identity:ci@example.org']", "identity:SUBJECT issuer:ISSUER"),
        ("revoke: [a.pub]", "did you mean revoked"),
        (f"retired: [{{signer: '{CI}'}}]", "last_day: is missing"),
        (f"retired: [{{signer: '{CI}', last_day: 31/12/2026}}]", "YYYY-MM-DD"),
    ],
)
def test_a_slip_never_leaves_a_signer_trusted(tmp_path, text, message):
    (tmp_path / "trust.yaml").write_text(f"roles: {{}}\n{text}")
    with pytest.raises(InputError, match=message):
        load_trust(tmp_path / "trust.yaml")


def test_a_new_owners_key_needs_a_new_version(project):
    privreg.approve(project)
    for file in project.folder.glob("keys/policy_owner.*"):
        file.unlink()
    privreg.keygen("policy_owner", out=project.folder / "keys")
    with pytest.raises(AlreadyExistsError, match="Raise `version`"):
        privreg.approve(project)
    assert (privreg.approve(changed(project, version="2")) / "policy.json.sigstore.json").exists()
