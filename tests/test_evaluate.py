"""Statuses and gates, on synthetic evidence under the control's own policy format."""

import json

import numpy as np
import pytest
from support import cli, write_evidence

from privreg.contracts.document import canonical
from privreg.evaluation import decision, threads
from privreg.report.wording import next_steps, sentence


def edit(signers, file, **changes):
    file.write_bytes(canonical(json.loads(file.read_text()) | changes))
    signers.sign(file)


@pytest.fixture
def judged(signers, tmp_path):
    return lambda name="made", **options: signers.judge(signers.sign_all(write_evidence(tmp_path / name, **options)))


def test_a_pass_has_every_field_of_the_contract(signers, evidence, tmp_path):
    signers.evaluate(evidence, tmp_path / "out")
    data = (tmp_path / "out/verdict.json").read_bytes()
    verdict = json.loads(data)
    assert data == canonical(verdict)
    assert (verdict["status"], verdict["failures"], verdict["input_evidence_state"]) == ("pass", [], "verified")
    inputs = ("policy", "baseline_scores", "candidate_scores", "utility_report")
    assert {f"{name}{kind}_sha256" for name in inputs for kind in ("", "_bundle")} <= set(verdict)
    assert len(verdict["comparison_bindings"]) == 9
    assert set(verdict["attackers"]) == {"logistic", "boosted", "threshold:a", "threshold:b"}
    assert verdict["signers"]["policy.json"]["role"] == "policy_owner"
    assert not verdict["replay_records_verified"]
    assert b"person-" not in data


@pytest.mark.parametrize(
    "signals",
    [
        lambda rng, m: {"a": rng.normal(0, np.where(m, 0.3, 1.5)), "b": rng.normal(size=len(m))},
        lambda rng, m: {"a": 1e-9 * rng.normal(1.5 * m), "b": rng.normal(size=len(m))},
        lambda rng, m: {"a": (a := rng.normal(size=len(m))), "b": np.where(m, 1, -1) * np.sign(a) * rng.random(len(m))},
    ],
    ids=["spread", "tiny units", "interaction"],
)
def test_a_leak_that_the_linear_attacker_misses_fails(judged, signals):
    verdict = judged(signals=signals)
    assert verdict.uncertainty.candidate_attack_auc.upper < 0.65
    assert "candidate_attack_auc" in verdict.failures


def test_equal_to_the_limit_passes_and_just_past_fails(judged):
    bound = judged().gates["candidate_attack_auc"].bound
    assert judged("equal", max_candidate_attack_auc=bound).status == "pass"
    past = judged("past", max_candidate_attack_auc=float(np.nextafter(bound, 0)))
    assert past.failures == ["candidate_attack_auc"]
    assert "Only bounds miss" in next_steps(past)[-1]


def test_a_worse_candidate_is_told_so(judged):
    verdict = judged(leaks=(0.3, 1.5))
    assert verdict.failures == ["candidate_attack_auc", "candidate_attack_advantage", "privacy_improvement"]
    assert "leaks more than its baseline" in sentence(verdict)


def test_under_the_controls_policy_a_clean_baseline_still_needs_improving(judged):
    verdict = judged(leaks=(0, 0))
    assert verdict.failures == ["privacy_improvement"]
    assert "baseline was already within limits" in sentence(verdict)


@pytest.mark.parametrize(
    "signals",
    [
        lambda rng, m: {"a": np.ones(len(m)), "b": np.zeros(len(m))},
        lambda rng, m: {"a": 1 + 1e-12 * rng.normal(size=len(m)), "b": np.zeros(len(m))},
        lambda rng, m: {"a": 1.0 * (np.arange(len(m)) % 199 == 0), "b": np.zeros(len(m))},
    ],
    ids=["constant", "rounding noise", "all but a few"],
)
def test_a_broken_attack_is_not_privacy(judged, signals):
    verdict = judged(signals=signals)
    assert verdict.status == "insufficient_data"
    assert "constant" in verdict.reason


def test_one_constant_signal_among_others_is_fine(judged):
    assert judged(signals=lambda rng, m: {"a": np.ones(len(m)), "b": rng.normal(size=len(m))}).status == "pass"


@pytest.mark.parametrize("rows", [2, 12, 60])
def test_too_few_rows_are_not_privacy(judged, rows):
    assert judged(rows=rows).status == "insufficient_data"


@pytest.mark.parametrize("rows", [16, 24, 60])
def test_a_policy_that_allows_few_rows_still_cannot_pass_on_them(judged, rows):
    verdict = judged(rows=rows, minimum_train_samples_per_class=2, minimum_test_samples_per_class=2)
    assert verdict.status in ("fail", "insufficient_data")


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"schema_version": "aidefend.utility-comparison.v1"}, "insufficient_data"),
        ({"metric_id": "f1"}, "insufficient_data"),
        ({"candidate_utility": 1.5}, "insufficient_data"),
        ({"data_split_sha256": "0" * 64}, "insufficient_data"),
        ({"candidate_utility": "0.9"}, "error"),
        ({"note": "hello"}, "error"),
        ({"candidate_utility": 0.8}, "fail"),
    ],
)
def test_the_utility_comparison(signers, evidence, changes, status):
    edit(signers, evidence / "utility.json", **changes)
    assert signers.judge(evidence).status == status


def test_error_outranks_insufficient_data(signers, evidence):
    (evidence / "baseline_scores.csv").write_bytes(b"not a score file\n")
    signers.sign(evidence / "baseline_scores.csv")
    assert signers.judge(evidence).status == "insufficient_data"
    edit(signers, evidence / "utility.json", note="hello")
    assert signers.judge(evidence).status == "error"


def test_missing_and_ambiguous_files_are_all_named(signers, evidence):
    (evidence / "utility.json.sigstore.json").unlink()
    (evidence / "baseline_model.pt").write_bytes(b"second")
    verdict = signers.judge(evidence)
    assert verdict.status == "error"
    assert "utility.json.sigstore.json" in verdict.reason and "baseline_model.*" in verdict.reason
    assert verdict.candidate_model_sha256


def test_a_crash_is_an_error_that_quotes_nothing(signers, evidence, monkeypatch):
    def crash(_):
        raise ValueError("person-000001")

    monkeypatch.setattr(decision, "decide", crash)
    verdict = signers.judge(evidence)
    assert (verdict.status, verdict.error_class) == ("error", "ValueError")
    assert b"person" not in verdict.to_bytes()


@pytest.mark.parametrize(
    ("options", "code"), [({}, 0), ({"bootstrap_iterations": 1}, 1), ({"leaks": (1, 1)}, 3), ({"rows": 20}, 4)]
)
def test_every_status_is_signed_and_has_its_exit_code(signers, tmp_path, options, code):
    evidence, out = signers.sign_all(write_evidence(tmp_path / "evidence", **options)), tmp_path / "out"
    result = cli("evaluate", evidence, "--trust", signers.trust, "--key", signers.key("gate"), "--out", out)
    assert result.returncode == code, result.stderr
    checked = cli("verify", out / "verdict.json", "--trust", signers.trust, "--model", evidence / "candidate_model.bin")
    assert checked.returncode == code
    assert "Traceback" not in result.stderr + checked.stderr


def test_only_the_gates_key_signs_a_verdict(signers, evidence, tmp_path):
    result = cli(
        "evaluate", evidence, "--trust", signers.trust, "--key", signers.key("scorer"), "--out", tmp_path / "o"
    )
    assert (result.returncode, (tmp_path / "o").exists()) == (1, False)
    assert "is not a gate key" in result.stderr
    assert cli("evaluate", evidence).returncode == 2


def test_threads_change_no_figure(signers, tmp_path, monkeypatch):
    evidence, verdicts = signers.sign_all(write_evidence(tmp_path / "evidence", rows=6000)), []
    for fewest in (0, 10**9):
        monkeypatch.setattr(threads, "FEWEST_ROWS", fewest)
        verdicts.append(signers.judge(evidence).model_dump(exclude={"evaluated_at"}))
    assert verdicts[0] == verdicts[1] and verdicts[0]["status"] == "pass"
