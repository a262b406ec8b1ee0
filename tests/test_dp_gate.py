"""DP-SGD through the gate: epsilon is stated only where the audit passes and no attack contradicts it."""

import pytest
from inprocess import changed, run_steps
from own_projects import GLUE
from pydantic import ValidationError

import privreg
from privreg.errors import InputError, RunError
from privreg.report import markdown, verdict_page
from privreg.steps.approval import open_approval
from privreg.steps.audit_dp import audit_dp
from privreg.training import private, trainer
from privreg.training.loop import fit

PROFILE = {"mechanism": "dp_sgd", "strength": 0, "epsilon": 4.0, "delta": 1e-5}


@pytest.fixture
def private_project(project):
    loose = {"utility_drop": 0.2, "utility_drop_bound": 0.3}
    return changed(project, profile=PROFILE, attack={"references": 0}, limits=loose)


def test_the_verdict_states_the_guarantee_and_the_replay_is_statistical(private_project, tmp_path):
    verdict = run_steps(changed(private_project, attack={"references": 8}, profile={"epsilon": 12.0}), tmp_path / "run")
    claim = verdict.differential_privacy
    assert (claim.epsilon, claim.delta, claim.accountant, claim.epsilon_at_least < 1) == (12, 1e-5, "opacus-rdp", True)
    assert {"the inputs' scaling", "the vocabulary of categories", "the class weights"} <= set(claim.does_not_cover)
    assert "above 10" in claim.warning
    assert verdict.utility.candidate > 0.7
    assert all("epsilon 12" in text for text in (markdown.summary(verdict), verdict_page.page(verdict).decode()))

    found = privreg.replay(private_project, run=tmp_path / "run")
    assert (found.digests["baseline_model"].same, found.digests["candidate_model"].same) == (True, False)
    assert found.differences == ["secret randomness"]
    assert not any("and yet these differ" in problem for problem in found.problems)


def test_no_other_mechanism_has_a_guarantee(finished):
    assert finished.verdict.differential_privacy is None
    assert b"differential_privacy" not in finished.verdict.to_bytes()


def test_faulty_code_gets_no_epsilon_and_no_pass(private_project, tmp_path, monkeypatch):
    clip = private.clipped_sum
    monkeypatch.setattr(private, "clipped_sum", lambda *given: clip(*given[:-1], 100 * given[-1]))
    verdict = run_steps(private_project, tmp_path)
    assert ("dp_audit" in verdict.failures, verdict.differential_privacy, verdict.strength) == (True, None, None)
    approval = open_approval(privreg.approve(private_project), verdict.policy_sha256)
    with pytest.raises(RunError, match="not as private"):
        audit_dp(approval, tmp_path / "dataset", "", "cpu", tmp_path / "audit")


def test_a_model_that_leaks_more_than_its_epsilon_gets_none(private_project, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer.Trainer, "_fit", lambda self, lesson: fit(lesson))
    project = changed(private_project, profile={"epsilon": 0.3}, training={"hidden": [128], "epochs": 60})
    verdict = run_steps(project, tmp_path)
    assert (verdict.gates["dp_audit"].passed, "empirical_epsilon" in verdict.failures) == (True, True)
    assert verdict.differential_privacy is None


def test_a_teams_own_audit_runs_as_a_step(project, tmp_path):
    own = """
from privreg import audit

@audit.primitive(value="total", sensitivity="bound", norm="l1", noise=audit.Laplace("scale"))
def laplace(total, bound, scale):
    return total + __import__("numpy").random.laplace(0, scale)

def check(high=1):
    import numpy as np
    return audit.run(lambda data: laplace(np.nan_to_num(data).clip(0, high).sum(), 1, 1), np.ones(5) / 2, epsilon=1.0)

def check_faulty():
    return check(5)
"""
    (project.folder / "glue.py").write_text(GLUE + own)
    project = changed(project, training={"schedule": "glue:one_cycle"}, attack={"references": 0})
    approval = open_approval(privreg.approve(project), run_steps(project, tmp_path).policy_sha256)
    audit_dp(approval, tmp_path / "dataset", "glue:check", "cpu", tmp_path / "audit")
    assert (tmp_path / "audit/dp_audit.json").exists()
    with pytest.raises(RunError, match="sensitivity"):
        audit_dp(approval, tmp_path / "dataset", "glue:check_faulty", "cpu", tmp_path / "faulty")


def test_what_the_guarantee_could_not_survive_is_refused(private_project, project):
    with pytest.raises(InputError, match="not below 1/n"):
        privreg.approve(changed(private_project, profile={"delta": 0.001}))
    with pytest.raises(InputError, match="cannot be searched"):
        privreg.search(private_project)
    with pytest.raises(ValidationError, match="dp_sgd needs"):
        changed(private_project, training={"processes": 2})
    with pytest.raises(ValidationError, match="dp_sgd alone"):
        changed(project, profile={"epsilon": 1.0})
