"""The commands, with their inputs and outputs in a store."""

import tempfile
from contextlib import contextmanager, nullcontext

import pytest
import stores
from inprocess import changed
from support import cli

import privreg
from privreg import storage
from privreg.errors import AlreadyExistsError, InputError, NotApprovedError, RunError
from privreg.platforms.local import LocalRun, _argument
from privreg.project import run as running
from privreg.project.config import Project
from privreg.signing.trust import load_trust

s3 = stores.for_module(stores.seaweedfs)
gs = stores.for_module(stores.gcs_emulator)


@pytest.fixture(params=["s3", "gs"])
def place(request, tmp_path):
    return request.getfixturevalue(request.param) / tmp_path.name


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Where temporary folders go."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def upload_trust(folder, place):
    """Its keys' paths are relative, so they are in the store too."""
    storage.copy_into(place / "keys", (folder / "keys").glob("*.pub"))
    return str(storage.copy_into(place, [folder / "trust.yaml"])[0])


def test_sign_evaluate_and_verify(place, signers, evidence):
    trust, folder, out = upload_trust(signers.folder, place), place / "evidence", f"{place}/out/"
    (evidence / "policy.json.sigstore.json").unlink()
    storage.copy_into(folder, evidence.iterdir())
    privreg.sign(f"{folder}/policy.json", key=signers.key("policy_owner"))
    verdict = privreg.evaluate(f"{folder}/", trust=trust, key=signers.key("gate"), out=out)
    assert verdict.status == "pass" and verdict.gates == signers.judge(signers.sign_all(evidence)).gates

    done = cli("verify", f"{out}verdict.json", "--trust", trust, "--model", folder / "candidate_model.bin")
    assert (done.returncode, done.stderr) == (0, "")
    storage.replace(folder / "candidate_model.bin", b"swapped!!")
    with pytest.raises(NotApprovedError, match="the verdict's candidate is"):
        privreg.verify(out, trust=trust, model=f"{folder}/candidate_model.bin")

    storage.replace(folder / "utility.json", b"{}")
    again = signers.evaluate(str(folder), f"{place}/again")
    assert (again.status, again.reason) == ("error", "utility.json: has changed since it was signed")


def test_an_outage_is_no_verdict(s3, signers, evidence, tmp_path, monkeypatch):
    storage.copy_into(s3 / "outage", evidence.iterdir())
    opened = storage.opened

    @contextmanager
    def until_the_scores(path):
        revoked = {"AWS_SECRET_ACCESS_KEY": "revoked"} if path.suffix == ".csv" else {}
        with stores.environment(**revoked), opened(path) as file:
            yield file

    monkeypatch.setattr(storage, "opened", until_the_scores)
    with pytest.raises(storage.StoreError, match="access was denied"):
        signers.evaluate(s3 / "outage", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_init_reads_data_in_a_store(place, small_project, tmp_path):
    (data,) = storage.copy_into(place, [small_project.folder / "churn.csv"])
    config = privreg.init(tmp_path / "new", data=str(data), label="churn").config
    assert config.data == small_project.config.data.model_copy(update={"file": str(data)})


def test_a_run_between_two_stores(s3, gs, project, scratch):
    (data,) = storage.copy_into(gs / "python3", [project.folder / "churn.csv"])
    (project.folder / "churn.csv").unlink()
    trust, out = upload_trust(project.folder, s3 / "trust"), s3 / "run"
    config = changed(project, data={"file": str(data)}).config.model_copy(update={"trust": trust})
    privreg.approve(project := Project(project.folder, config))
    verdict = privreg.run(project, out=str(out))
    assert privreg.verify(out, trust=trust, model=out / "evidence/candidate_model.safetensors") == verdict
    assert [path.name for path in out.iterdir()] == [
        *("approval.intoto.sigstore.json", "evidence", "pipeline.log", "private", "report.html", "summary.md"),
        *("verdict.json", "verdict.json.sigstore.json"),
    ]
    assert storage.file_sha256(out / "evidence/candidate_scores.csv") == verdict.candidate_scores_sha256
    assert [entry.approved for entry in privreg.models(project.folder / "registry")] == [True]
    assert not list(scratch.glob("privreg-*"))


@pytest.fixture
def pipeline(finished, monkeypatch):
    """Stands in for the pipeline with an earlier run's artifacts. Yields the parameters of each call."""
    calls = []

    @contextmanager
    def run_locally(*, paths, log, **_):
        calls.append(paths)
        log.write_text("done\n")
        with tempfile.TemporaryDirectory(dir=log.parent) as work:
            task = storage.locate(work) / "run/annotate"
            storage.copy_into(task / "verdict", finished.out.glob("verdict.*"))
            storage.copy_into(task / "evidence", (finished.out / "evidence").iterdir())
            storage.create(task / "exposure/candidate_exposed.csv", b"sample_id\n")
            for name in ("annotate", "enforce"):
                storage.create(task.parent / name / "executor_output.json", b"{}")
            yield LocalRun(storage.locate(work), [])

    monkeypatch.setattr(running, "run_locally", run_locally)
    return calls


def test_a_failed_upload_leaves_no_verdict_and_loses_nothing(s3, finished, pipeline, scratch, monkeypatch):
    out, create = s3 / "cut-short", storage.create_from

    def until_the_log(path, data, **options):
        with stores.environment(**stores.READER) if path == out / "pipeline.log" else nullcontext():
            create(path, data, **options)

    monkeypatch.setattr(storage, "create_from", until_the_log)
    with pytest.raises(RunError, match="The whole run is kept in") as caught:
        privreg.run(finished.project, out=out)
    (kept,) = scratch.glob("privreg-results-*")
    assert str(kept) in str(caught.value) and kept.stat().st_mode & 0o077 == 0
    assert privreg.verify(kept, trust=finished.signers.trust, model=finished.model) == finished.verdict
    assert [path.name for path in out.iterdir()] == ["evidence", "private"]
    hidden = kept.rename(scratch / "elsewhere")
    with pytest.raises(AlreadyExistsError, match="already holds evidence"):
        privreg.run(finished.project, out=out)
    hidden.rename(kept)
    with pytest.raises(RunError, match="resumes the upload"):
        privreg.run(finished.project, out=out)
    assert len(pipeline) == 1


def test_a_run_finds_that_it_cannot_write_before_it_trains(s3, finished, pipeline):
    with stores.environment(**stores.READER), pytest.raises(storage.StoreError, match="access was denied"):
        privreg.run(finished.project, out=s3 / "read-only")
    assert not pipeline


def test_a_run_keeps_an_interrupted_verdict_with_its_evidence(finished, pipeline, tmp_path):
    signed = load_trust(finished.signers.trust).read(finished.out / "verdict.json", "gate")
    left = {f".staged-{signed.sha256}": signed.data, "verdict.json.sigstore.json": signed.bundle}
    for name, data in (left | {"pipeline.log": b"", "evidence/mark": b"1"}).items():
        storage.create(tmp_path / name, data)
    with pytest.raises(AlreadyExistsError, match="already holds a verdict"):
        privreg.run(finished.project, out=tmp_path)
    assert (tmp_path / "verdict.json").read_bytes() == signed.data
    assert (tmp_path / "evidence/mark").exists() and not pipeline


def test_a_registry_reference_reaches_the_pipeline_unchanged(finished, pipeline, tmp_path, monkeypatch):
    monkeypatch.setattr("privreg.project.run.check_registry", lambda reference: None)
    reference = "mlflow+http://127.0.0.1:5000//a/../b?c=d"
    config = finished.project.config.model_copy(update={"registry": reference})
    privreg.run(Project(finished.project.folder, config), out=tmp_path)
    assert _argument("registry", pipeline[0]["registry"], tmp_path) == reference
    with pytest.raises(InputError, match="would rewrite"):
        _argument("registry", "mlflow+http://127.0.0.1/python3", tmp_path)
