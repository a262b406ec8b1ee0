"""What users stored under an earlier release opens whole, and still verifies."""

import tarfile
from pathlib import Path

import pytest

import privreg
from privreg.project.config import load_project
from privreg.signing.trust import load_trust
from privreg.steps.approval import verify_approval
from privreg.steps.evaluate import judge


@pytest.fixture(scope="module", params=sorted(Path(__file__).with_name("releases").iterdir()), ids=lambda p: p.name)
def stored(request, tmp_path_factory):
    """A project with its approval, one run and its registry, as that release wrote them."""
    with tarfile.open(request.param) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("release"), filter="data")
    return folder


def verified(stored):
    model = stored / "run/evidence/candidate_model.safetensors"
    return privreg.verify(stored / "run", trust=stored / "trust.yaml", model=model)


def test_the_verdict_verifies_and_keeps_every_field(stored):
    assert verified(stored).to_bytes() == (stored / "run/verdict.json").read_bytes()


def test_the_registry_opens_and_verifies(stored):
    (entry,) = privreg.models(stored / "registry")
    reference = f"{stored}/registry#{entry.name}@{entry.model_sha256}"
    assert entry.approved
    assert privreg.verify(reference, trust=stored / "trust.yaml") == verified(stored)


def test_the_settings_and_the_approval_open(stored):
    (folder,) = (stored / "approvals").iterdir()
    approval = verify_approval(folder, load_trust(stored / "trust.yaml"), verified(stored).policy_sha256)
    assert approval.job == load_project(stored).config.job()


def test_the_evidence_is_judged_alike(stored):
    again, before = judge(stored / "run/evidence", load_trust(stored / "trust.yaml")), verified(stored)
    assert (again.status, again.gates.keys()) == ("pass", before.gates.keys())
    assert again.candidate_attack.model_dump() == pytest.approx(before.candidate_attack.model_dump(), abs=1e-6)
