import os
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from inprocess import changed, run_steps
from support import Signers, table_rows, write_csv, write_evidence

import privreg
from privreg.contracts.verdict import Verdict
from privreg.project.config import Project
from privreg.project.init import render_config

os.environ["COSIGN_PASSWORD"] = ""
os.environ["COLUMNS"] = "200"
# A shell's background job ignores Ctrl-C, and so would every process that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def signers(tmp_path_factory):
    return Signers.create(tmp_path_factory.mktemp("signers"))


@pytest.fixture
def evidence(signers, tmp_path):
    """Signed v3 evidence that passes."""
    return signers.sign_all(write_evidence(tmp_path / "evidence"))


@pytest.fixture(scope="session")
def small_project(tmp_path_factory):
    """A project that trains in a second or two, and whose candidate passes. Do not change its files."""
    folder = tmp_path_factory.mktemp("projects") / "churn"
    folder.mkdir()
    project = privreg.init(folder, data=write_csv(folder / "churn.csv", table_rows()), label="churn", slices=["town"])
    project = changed(project, training={"epochs": 3, "hidden": [16], "learning_rate": 0.01}, attack={"references": 8})
    (folder / "privreg.yaml").write_bytes(render_config(project.config))
    return project


@pytest.fixture
def project(small_project, tmp_path):
    """A copy of `small_project`, not yet approved, to change at will."""
    folder = shutil.copytree(small_project.folder, tmp_path / "churn", ignore=shutil.ignore_patterns("approvals"))
    return Project(folder, small_project.config)


@dataclass(frozen=True)
class FinishedRun:
    project: Project
    out: Path
    verdict: Verdict
    signers: Signers

    @property
    def model(self):
        return self.out / "evidence" / "candidate_model.safetensors"


@pytest.fixture(scope="session")
def finished(small_project, tmp_path_factory):
    """A real, self-attested pass under a privreg.policy.v1. Do not change its files."""
    out = tmp_path_factory.mktemp("finished")
    return FinishedRun(small_project, out, run_steps(small_project, out), Signers(small_project.folder))
