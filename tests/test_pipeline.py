"""`privreg run`, through KFP's own runner."""

import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from inprocess import changed, run_steps
from support import cli, shared

import privreg
from privreg.deadline import time_limit
from privreg.errors import AlreadyExistsError, RunError
from privreg.project.demo import demo_config, write_digits
from privreg.project.init import write_project
from privreg.steps.task import task


def test_adult_with_no_file_edited(tmp_path):
    project, out = tmp_path / "income", tmp_path / "out"
    model = out / "evidence/candidate_model.safetensors"
    assert cli("init", project, "--data", shared("data/adult.csv"), "--label", "income").returncode == 0
    assert cli("approve", project, "--yes").returncode == 0
    result = cli("run", project, "--out", out)
    verdict = json.loads((out / "verdict.json").read_text())
    assert result.returncode == {"pass": 0, "fail": 3}[verdict["status"]]
    assert verdict["comparison"]["finding"] == "leaks_less"
    assert len(verdict["gates"]) == 9
    assert all(text in result.stdout for text in ("figure", "bound", "limit", "Next:", "Self-attested"))
    assert "Training 16 references" in result.stderr
    assert (
        cli("verify", out / "verdict.json", "--trust", project / "trust.yaml", "--model", model).returncode
        == result.returncode
    )


def test_a_fail_is_signed_recorded_and_leaves_private_files_private(project, tmp_path):
    # KFP rewrites both of these wherever they stand in an argument.
    home = shutil.copytree(project.folder, tmp_path / "python3.14 {{$}} é")
    project = changed(
        type(project)(home, project.config), seed=2**53 + 1, limits={"utility": 0.95}, require_replay=True
    )
    privreg.approve(project)
    out, events = home / "out", []
    verdict = privreg.run(project, out=out, listener=events.append)

    assert (verdict.status, verdict.failures, verdict.self_attested) == ("fail", ["utility_floor"], True)
    assert {path.name for path in out.iterdir()} == {
        "verdict.json",
        "verdict.json.sigstore.json",
        "evidence",
        "private",
        "pipeline.log",
        "summary.md",
        "report.html",
        "not-approved.intoto.sigstore.json",
    }
    assert json.loads((out / "evidence/candidate_replay.json").read_text())["config"]["seed"] == 2**53 + 1
    assert [(a.status, a.approved) for a in privreg.models(home / "registry")] == [("fail", False)]
    assert events[-1].text == "Annotating the model"

    for file in ("private/candidate_exposed.csv", "evidence/candidate_scores.csv"):
        assert stat.S_IMODE((out / file).stat().st_mode) == 0o600
    exposed = (out / "private/candidate_exposed.csv").read_text().splitlines()[1].split(",")[1]
    public = [out / "verdict.json", out / "pipeline.log", *(home / "registry").rglob("*.json")]
    assert not any(f'"{exposed}"' in file.read_text() or f"{exposed}," in file.read_text().split() for file in public)
    assert not any((home / "registry").rglob("*.csv"))

    again = privreg.evaluate(out / "evidence", trust=home / "trust.yaml", key=project.key("gate"), out=home / "again")
    assert again.gates == verdict.gates
    with pytest.raises(AlreadyExistsError):
        privreg.run(project, out=out)

    assert (verdict.attempt, verdict.max_attempts, again.attempt) == (1, 5, None)
    privreg.approve(retry := changed(project, name="renamed", seed=1, attempts=1))
    with pytest.raises(RunError, match="attempt 2 on this data, and the policy allows 1"):
        privreg.run(retry, out=home / "retry", listener=events.append)
    assert events[-1].text == "Counting attempts"


def test_a_run_that_requires_a_replay_makes_one(project):
    privreg.approve(project := changed(project, require_replay=True, attack={"references": 0}))
    verdict = privreg.run(project, out=(out := project.folder / "out"))
    (file,) = out.glob("reproduction-????????????????.json")
    assert (verdict.replay_required, json.loads(file.read_text())["finding"]) == (True, "identical")
    assert [(a.status, a.approved) for a in privreg.models(project.folder / "registry")] == [("pass", True)]


def test_a_task_that_crashes_leaves_no_verdict_and_no_annotation(project):
    project = changed(project, training={"learning_rate": 1e30})
    privreg.approve(project)
    with pytest.raises(RunError, match="stopped being finite"):
        privreg.run(project, out=project.folder / "out")
    assert [path.name for path in (project.folder / "out").iterdir()] == ["pipeline.log"]
    assert not any((project.folder / "registry").rglob("*.json"))


def test_ctrl_c_leaves_no_process_and_no_copy_of_the_data(project, tmp_path):
    privreg.approve(project)
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "privreg", "run", project.folder, "--out", tmp_path / "out"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": str(scratch)}
    ) as process:
        assert any("Training" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert ([path.name for path in (tmp_path / "out").iterdir()], list(scratch.iterdir())) == (["pipeline.log"], [])
    time.sleep(0.2)
    assert subprocess.run(["pgrep", "-f", str(scratch)], capture_output=True).returncode == 1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda artifact: Path(artifact.path, "file").write_text("other"), "has changed"),
        (lambda artifact: Path(artifact.path, "extra").write_text("more"), "has changed"),
        (lambda artifact: artifact.metadata.update(privreg_kind="scores"), "expected a model artifact"),
        (lambda artifact: artifact.metadata.update(policy_sha256="other"), "another policy"),
    ],
)
def test_a_consumer_checks_an_artifacts_kind_and_bytes(tmp_path, capsys, spoil, message):
    artifact = SimpleNamespace(path=str(tmp_path / "model"), metadata={})
    with task("policy") as files:
        (files.write(artifact, "model") / "file").write_text("weights")
    with task("policy") as files:
        assert (files.read(artifact, "model") / "file").read_text() == "weights"
    spoil(artifact)
    with pytest.raises(SystemExit), task("policy") as files:
        files.read(artifact, "model")
    assert message in capsys.readouterr().out


def test_work_past_its_time_limit_is_stopped():
    with pytest.raises(RunError, match="time limit of 1 s"), time_limit(1, "the task"):
        time.sleep(30)


def test_a_candidate_that_fools_simple_signals_fails_the_default_plan(tmp_path):
    write_digits(tmp_path / "mnist.parquet", seed=0)
    project = changed(write_project(tmp_path, demo_config("input_noise", 0)), profile={"strength": 0.2})
    simple = run_steps(changed(project, attack={"references": 0, "signals": []}), tmp_path / "simple")
    default = run_steps(project, tmp_path / "default")
    assert simple.candidate_model_sha256 == default.candidate_model_sha256
    assert (simple.status, default.status) == ("pass", "fail")
    assert default.gates["candidate_attack_auc"].figure > project.config.limits.auc
