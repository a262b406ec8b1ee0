"""`privreg replay`: honest runs are reproduced, here and on another build, and tasks that lied are caught."""

import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from inprocess import changed, run_steps
from support import Signers, cli
from typer.testing import CliRunner

import privreg
from privreg.cli.main import app
from privreg.contracts.document import canonical
from privreg.data.split import Role
from privreg.errors import InputError, NotApprovedError, PolicyError, SignatureError
from privreg.project.replay import replay
from privreg.steps import host, score_files
from privreg.training.trainer import Trainer


@pytest.fixture
def run(finished, project, tmp_path):
    """A copy of the finished run, whose approval `project` holds."""
    shutil.copytree(finished.project.folder / "approvals", project.folder / "approvals")
    return shutil.copytree(finished.out, tmp_path / "run")


@pytest.fixture
def quick(project):
    return changed(project, attack={"references": 0}, require_replay=True)


def verify(project, run):
    (model,) = run.glob("evidence/candidate_model.*")
    return privreg.verify(run, trust=project.folder / "trust.yaml", model=model)


def move_to_another_build(monkeypatch):
    """Other libraries, whose rounding sends training down a slightly different path."""
    versions, honest = host.library_versions(), Trainer.train
    monkeypatch.setattr(host, "library_versions", lambda: versions | {"torch": "another"})

    def drifting(trainer, *rest):
        config = trainer.config
        recipe = config.recipe.model_copy(update={"learning_rate": config.recipe.learning_rate * 1.001})
        return honest(replace(trainer, config=config.model_copy(update={"recipe": recipe})), *rest)

    monkeypatch.setattr(Trainer, "train", drifting)


def test_the_same_build_gives_the_same_digests(project, run):
    done = cli("replay", project.folder, "--run", run)
    assert (done.returncode, done.stdout[:9]) == (0, "IDENTICAL"), done.stdout + done.stderr
    assert "Training the candidate" in done.stderr
    (file,) = run.glob("reproduction-????????????????.json")
    assert file.name in done.stdout
    found = json.loads(file.read_text())
    assert (found["retrained"], found["differences"], len(found["digests"])) == (True, [], 7)
    assert not (project.folder / "registry").exists()


def test_another_build_is_within_tolerance_and_meets_the_requirement(quick, tmp_path, monkeypatch):
    run_steps(quick, run := tmp_path / "run")
    registry, trust = quick.folder / "registry", quick.folder / "trust.yaml"
    (model,) = run.glob("evidence/candidate_model.*")
    privreg.annotate(run, trust=trust, registry=registry, model=model)

    recomputed = replay(quick, run=run, evidence_only=True)
    assert (recomputed.finding, recomputed.retrained, privreg.models(registry)[0].approved) == (
        "identical",
        False,
        False,
    )
    with pytest.raises(NotApprovedError, match="evidence-only"):
        verify(quick, run)

    move_to_another_build(monkeypatch)
    found = replay(quick, run=run)
    assert (found.finding, found.differences) == ("within_tolerance", ["build", "torch"]), found.problems
    assert not found.digests["candidate_model"].same
    assert (verify(quick, run).status, privreg.models(registry)[0].approved) == ("pass", True)


def train_on_the_non_members_too(patch):
    honest = Trainer.train

    def lying(trainer, *rest):
        role = np.where(trainer.split.role == Role.NON_MEMBER, Role.MEMBER, trainer.split.role).astype(np.uint8)
        return honest(replace(trainer, split=replace(trainer.split, role=role)), *rest)

    patch.setattr(Trainer, "train", lying)


def make_up_scores(patch):
    """Members trade scores with non-members, in a way that the scorer's own controls are not shown."""
    honest, controls, true = score_files.write_scores, score_files.measure_controls, []

    def lying(scores, file):
        honest(scores, text := io.BytesIO())
        true.append(score_files.read_scores(text.getvalue(), "scores"))
        order = np.arange(len(scores.ids))
        pairs = [np.flatnonzero(scores.is_member == side)[:150] for side in (True, False)]
        order[pairs[0]], order[pairs[1]] = pairs[1], pairs[0]
        honest(replace(scores, signals={name: values[order] for name, values in scores.signals.items()}), file)

    patch.setattr(score_files, "write_scores", lying)
    patch.setattr(score_files, "measure_controls", lambda _, *rest: controls(true[-1], *rest))


@pytest.mark.parametrize(
    ("lie", "caught_by"), [(train_on_the_non_members_too, "membership_fit"), (make_up_scores, "loss_error")]
)
def test_a_task_that_lied_is_caught_even_if_it_lied_about_its_hardware(quick, tmp_path, monkeypatch, lie, caught_by):
    # Rows leave a trace only in a model that is large enough to remember them.
    quick, run = changed(quick, training={"epochs": 20, "hidden": [64]}), tmp_path / "run"
    with monkeypatch.context() as patch:
        lie(patch)
        patch.setattr("torch.backends.cpu.get_cpu_capability", lambda: "other hardware")
        assert run_steps(quick, run).status == "pass"
    found = replay(quick, run=run)
    assert (found.finding, found.differences) == ("not_reproduced", ["device"])
    assert any(caught_by in problem for problem in found.problems), found.problems
    with pytest.raises(NotApprovedError, match="did not reproduce"):
        verify(quick, run)


def test_made_up_utility_is_caught_and_approval_is_withdrawn(project, tmp_path):
    project = changed(project, attack={"references": 0}, limits={"utility": 0.9})
    signers, registry, run = Signers(project.folder), project.folder / "registry", tmp_path / "run"
    assert run_steps(project, tmp_path / "honest").failures == ["utility_floor"]
    evidence = shutil.copytree(tmp_path / "honest/evidence", run / "evidence")
    fields = json.loads((evidence / "utility.json").read_text())
    fields |= {
        "baseline_utility": 0.95,
        "candidate_utility": 0.95,
        "candidate_interval": {"lower": 0.93, "upper": 0.97},
    }
    (evidence / "utility.json").write_bytes(canonical(fields))
    signers.sign(evidence / "utility.json")
    signers.evaluate(evidence, run)
    (model,) = evidence.glob("candidate_model.*")
    assert privreg.annotate(run, trust=signers.trust, registry=registry, model=model).approved

    assert replay(project, run=run, evidence_only=True).finding == "identical"
    problems = "\n".join(replay(project, run=run).problems)
    assert all(
        text in problems for text in ("yet these differ: utility.json", "fails utility_floor", "candidate_utility")
    )
    assert not privreg.models(registry)[0].approved


def test_evidence_only_catches_a_gate_that_lied(project, run):
    fields = json.loads((run / "verdict.json").read_text())
    fields["gates"]["candidate_attack_auc"]["bound"] -= 0.02
    del fields["max_attempts"]
    (run / "verdict.json").write_bytes(canonical(fields))
    Signers(project.folder).sign(run / "verdict.json", "gate")
    done = CliRunner().invoke(app, ["replay", str(project.folder), "--run", str(run), "--evidence-only"])
    assert done.exit_code == 3
    assert all(text in done.stdout for text in ("NOT REPRODUCED", "evidence.candidate_attack_auc: is", "max_attempts"))


def test_a_replayers_own_mistakes_sign_nothing(project, run):
    table, trust = project.folder / "churn.csv", project.folder / "trust.yaml"
    table.write_bytes(table.read_bytes().replace(b"Yes", b"No", 1))
    with pytest.raises(PolicyError, match="needs the run's data"):
        replay(project, run=run)
    next(run.glob("evidence/candidate_model.*")).write_bytes(b"another")
    with pytest.raises(InputError, match="not what this verdict was made from"):
        replay(project, run=run)
    trust.write_text(trust.read_text().replace("keys/replayer.pub", "keys/scorer.pub"))
    with pytest.raises(SignatureError, match="not independent"):
        replay(project, run=run, key=project.key("scorer"))
    assert not list(run.glob("reproduction-*"))
