"""`privreg verify` on a verdict file."""

import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from signed_verdicts import Gate
from support import cli

import privreg
from privreg.errors import InputError, NotApprovedError, PolicyError, SignatureError
from privreg.report.wording import SELF_ATTESTED
from privreg.signing.bundle import bundle_path


@pytest.fixture
def gate(signers, tmp_path):
    return Gate(signers, tmp_path)


def verify(gate, verdict, settings=""):
    return privreg.verify(verdict, trust=gate.trust_with(settings), model=gate.model)


@pytest.mark.parametrize(("status", "code"), [("pass", 0), ("error", 1), ("fail", 3), ("insufficient_data", 4)])
def test_the_exit_code_is_the_statuss(gate, status, code):
    done = cli("verify", gate.verdict(status), "--trust", gate.trust, "--model", gate.model)
    assert done.returncode == code
    assert done.stdout.startswith("PASS") == (status == "pass")
    assert status == "pass" or done.stderr.startswith(f"error: the verdict is {status}")


def test_a_swapped_model_is_refused(gate):
    done = cli("verify", gate.verdict(), "--trust", gate.trust, "--model", gate.weights(b"baseline"))
    assert (done.returncode, done.stdout) == (1, "")
    assert "only the very file" in done.stderr


def test_a_verdict_file_needs_a_model(gate):
    done = cli("verify", gate.verdict(), "--trust", gate.trust)
    assert (done.returncode, "--model" in done.stderr) == (2, True)
    with pytest.raises(InputError, match="--model"):
        privreg.verify(gate.verdict(), trust=gate.trust)


def test_only_the_gates_signature_on_these_bytes_counts(gate):
    with pytest.raises(SignatureError, match="not signed by"):
        privreg.verify(gate.verdict(key=gate.signers.key("scorer")), trust=gate.trust, model=gate.model)
    failed = gate.verdict("fail")
    shutil.copy(gate.verdict(), failed)
    with pytest.raises(SignatureError, match="has changed"):
        verify(gate, failed)
    bundle_path(failed).unlink()
    with pytest.raises(InputError, match="is missing"):
        verify(gate, failed)


def test_a_folder_that_looks_like_a_reference_is_a_folder(gate, tmp_path):
    assert verify(gate, gate.verdict().parent.rename(tmp_path / "run#income@2")).status == "pass"


def test_a_self_attested_pass_needs_the_deployers_consent_and_is_marked(gate):
    verdict = gate.verdict(self_attested=True)
    with pytest.raises(NotApprovedError, match="self-attested"):
        verify(gate, verdict)
    done = cli("verify", verdict, "--trust", gate.trust_with("self_attested: true"), "--model", gate.model)
    assert (done.returncode, SELF_ATTESTED in done.stdout) == (0, True)
    with pytest.raises(NotApprovedError, match="the self-attested verdict is fail"):
        verify(gate, gate.verdict("fail", self_attested=True), "self_attested: true")


def test_a_pass_lasts_through_its_policys_last_day(gate):
    today = datetime.now(UTC).date()
    assert verify(gate, gate.verdict(expires_on=str(today))).status == "pass"
    with pytest.raises(PolicyError, match="expired"):
        verify(gate, gate.verdict(expires_on=str(today - timedelta(days=1))))


@pytest.mark.parametrize(
    ("met", "unmet", "field"),
    [
        ("policies: [POLICY]", f"policies: [{'a' * 64}]", "policies"),
        ("confidence: 0.95", "confidence: 0.99", "confidence"),
        ("references: 0", "references: 1", "references"),
        ("canaries: 0", "canaries: 1", "canaries"),
        ("", "signals: [loss]", "signals"),
        ("limits: {auc: 0.65}", "limits: {auc: 0.64}", "limits.auc"),
        ("limits: {advantage: 0.4}", "limits: {advantage: 0.29}", "limits.advantage"),
        ("limits: {improvement: 0.05}", "limits: {improvement: 0.06}", "limits.improvement"),
        ("limits: {utility_drop: 0.03}", "limits: {utility_drop: 0.02}", "limits.utility_drop"),
        ("", "limits: {slice_auc: 1}", "limits.slice_auc: the policy sets no such limit"),
    ],
)
def test_the_accept_section_refuses_a_laxer_policy(gate, met, unmet, field):
    verdict = gate.verdict()
    met = met.replace("POLICY", verify(gate, verdict).policy_sha256.upper())
    assert verify(gate, verdict, met and f"accept: {{{met}}}").status == "pass"
    with pytest.raises(NotApprovedError, match=f"accept.{field}") as caught:
        verify(gate, verdict, f"accept: {{{unmet}}}")
    assert caught.value.exit_code == 1


def test_the_accept_section_on_a_real_attack_plan_and_margin(gate, finished):
    def accepts(terms):
        trust = Gate(finished.signers, gate.folder).trust_with(f"self_attested: true\naccept: {{{terms}}}")
        return privreg.verify(finished.out, trust=trust, model=finished.model)

    margin = -finished.verdict.gates["privacy_improvement"].limit
    assert finished.verdict.comparison.no_worse_than_margin_applied
    assert accepts(f"references: 8, signals: [loss], limits: {{improvement: 0.01, no_worse_than: {margin}}}")
    for terms in ("references: 9", "limits: {improvement: 0}", f"limits: {{no_worse_than: {margin / 2}}}"):
        with pytest.raises(NotApprovedError, match=r"accept\."):
            accepts(terms)


def test_verifying_a_file_loads_nothing_heavy(gate):
    arguments = ["verify", gate.verdict(), "--trust", gate.trust, "--model", gate.model]
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "privreg", *arguments], capture_output=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert (done.returncode, "pydantic" in loaded) == (0, True)
    assert not loaded & {"torch", "numpy", "sklearn", "kfp", "mlflow", "mr_openapi", "grpc", "google.auth"}


@pytest.mark.parametrize(
    ("replay", "holders", "reason"),
    [
        ({"retrained": False}, {}, "evidence-only"),
        ({"self_attested": True}, {}, "self-attested"),
        ({"verdict_sha256": "a" * 64}, {}, "no trusted replayer"),
        ({"candidate_model_sha256": "a" * 64}, {}, "no trusted replayer"),
        ({"role": "gate"}, {}, "no trusted replayer"),
        ({"role": "scorer"}, {"replayer": "scorer"}, "not independent"),
        ({}, {"utility_evaluator": "replayer"}, "not independent"),
    ],
)
def test_only_an_independent_retraining_of_this_verdict_meets_the_requirement(gate, replay, holders, reason):
    gate.replay(verdict := gate.verdict(replay_required=True), **replay)
    with pytest.raises(NotApprovedError, match=reason):
        privreg.verify(verdict, trust=gate.trust_with("", **holders), model=gate.model)
    gate.replay(verdict, "within_tolerance")
    assert verify(gate, verdict).status == "pass"


def test_a_failed_replay_withdraws_any_pass_and_for_good_if_it_is_trusted(gate):
    gate.replay(verdict := gate.verdict(), "not_reproduced", role="scorer", problems=["untrusted"])
    with pytest.raises(NotApprovedError, match="on record"):
        verify(gate, verdict)
    gate.replay(verdict)
    assert verify(gate, verdict).status == "pass"
    gate.replay(verdict, "not_reproduced")
    gate.replay(verdict, replayed_at="2026-05-01T00:00:00.000000Z")
    with pytest.raises(NotApprovedError, match="did not reproduce"):
        verify(gate, verdict)


def test_the_accept_section_can_insist_on_a_replay(gate):
    verdict = gate.verdict()
    for terms, finding in [("replay", "within_tolerance"), ("identical_replay", "identical")]:
        with pytest.raises(NotApprovedError, match="only a pass that was replayed"):
            verify(gate, verdict, f"accept: {{{terms}: true}}")
        gate.replay(verdict, finding)
        assert verify(gate, verdict, f"accept: {{{terms}: true}}").status == "pass"


def test_the_policy_and_the_accept_section_cap_attempts(gate):
    assert verify(gate, gate.verdict(attempt=2, max_attempts=2), "accept: {attempts: 2}").attempt == 2
    for fields, reason in [
        ({"attempt": 3, "max_attempts": 2}, "allows 2"),
        ({"attempt": 3}, "attempt 3"),
        ({}, "not counted"),
    ]:
        with pytest.raises(NotApprovedError, match=reason):
            verify(gate, gate.verdict(**fields), "accept: {attempts: 2}")
