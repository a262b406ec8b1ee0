"""Submitting to each platform, with every task run from the compiled spec in its own image's environment."""

import json
import shutil
import subprocess
from contextlib import contextmanager

import pytest
import yaml
from backends import Kubeflow, Vertex
from inprocess import changed
from pods import EVAL, TRAIN, Run, all_tasks, documents, images
from stores import answering, gcs_emulator, require, seaweedfs
from support import Signers, cli, free_port, write_evidence

import privreg
from privreg import storage
from privreg.errors import InputError, NotApprovedError, PolicyError, RunError
from privreg.platforms.compile import pipeline_yaml
from privreg.platforms.kubeflow_runs import KubeflowRuns
from privreg.platforms.settings import Cluster

KEYS = "gcpkms://projects/p/locations/l/keyRings/r/cryptoKeys"
S3_VARIABLES = ["AWS_ENDPOINT_URL_S3", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"]


def on_cluster(project, bucket, **cluster):
    settings = {"images": {"train": TRAIN, "eval": EVAL}, "staging": str(bucket / "staging"), "gpus": 0, **cluster}
    project = changed(project, cluster=None, registry=str(bucket / "registry"))
    saved = project.config.model_dump(mode="json") | {"cluster": settings}
    (project.folder / "privreg.yaml").write_text(yaml.safe_dump(saved))
    privreg.approve(project.folder)
    return project.folder


@contextmanager
def kubeflow(project, *, execute=True, **cluster):
    with seaweedfs() as bucket, Kubeflow(Signers(project.folder), execute).serving() as backend:
        settings = {"host": backend.address, "registry_variables": S3_VARIABLES}
        yield backend, bucket, on_cluster(project, bucket, kubeflow=settings, **cluster)


@contextmanager
def vertex(project, *, execute=True, **cluster):
    require("google.cloud.aiplatform_v1")
    with gcs_emulator() as bucket, Vertex(Signers(project.folder), execute).serving() as backend:
        storage.copy_into(bucket / "trust", [project.folder / "trust.yaml"])
        storage.copy_into(bucket / "trust/keys", project.folder.glob("keys/*.pub"))
        settings = {
            "project": "p",
            "location": "l",
            "endpoint": backend.address,
            "signing_account": "signing@p.example",
            "training_account": "training@p.example",
            "trust": str(bucket / "trust/trust.yaml"),
            "signers": {role: f"{KEYS}/{role}" for role in ("scorer", "utility_evaluator", "gate", "replayer")},
        }
        yield backend, bucket, on_cluster(project, bucket, vertex=settings, **cluster)


def failures(run):
    return {task: run.logs[task] for task, state in run.states.items() if state == "FAILED"}


def test_each_image_holds_only_what_it_should():
    def has(image, module):
        return not subprocess.run(
            [images()[image] / "bin/python", "-Ic", f"import {module}"], capture_output=True
        ).returncode

    assert (has(EVAL, "torch"), has(EVAL, "boto3"), has(EVAL, "pandas")) == (False, True, False)
    assert (has(TRAIN, "torch"), has(TRAIN, "mlflow"), has(TRAIN, "pytest")) == (True, False, False)


def test_a_first_submission_to_kubeflow_passes_and_is_registered(project):
    images()
    with kubeflow(project, reference_pods=2) as (backend, bucket, folder):
        result = cli("submit", folder, "--target", "kubeflow", "--wait")
        (run,) = backend.runs
        assert (result.returncode, failures(run)) == (0, {}), result.stderr
        assert "PASS" in result.stdout
        assert "tasks done" in result.stderr
        assert backend.last_body["service_account"] == "privreg-runner"

        (annotation,) = privreg.models(bucket / "registry")
        verdict = privreg.verify(f"{bucket}/registry#churn@{annotation.model_sha256}", trust=folder / "trust.yaml")
        assert verdict.comparison_bindings.score_evaluator_image_sha256 == "1" * 64
        assert verdict.training_variation.pairs == 8
        assert cli("status", folder).returncode == 0

        assert (verdict.replay_required, verdict.attempt, verdict.max_attempts) == (True, 1, 5)
        assert run.outputs["reproduce"]["verdict"]["metadata"]["replay"] == "identical"
        for file in storage.locate(run.outputs["reproduce"]["verdict"]["uri"]).glob("reproduction-*"):
            file.unlink()
        with pytest.raises(NotApprovedError, match="requires a replay"):
            privreg.status(folder).outcome()

        shown = run.outputs["report-2"]
        assert shown["metrics"]["metadata"]["passed"] == 1
        assert b"| attack AUC |" in storage.read(storage.locate(shown["summary"]["uri"]))
        public = json.dumps(run.outputs) + "".join(run.logs.values())
        assert not any(secret in public for secret in ('"00123"', "PRIVATE KEY", "writer-secret"))


def test_on_vertex_training_runs_as_its_own_account_and_a_fail_is_recorded_first(project):
    images()
    project = changed(project, limits={"utility": 0.95})
    with vertex(project, reference_pods=1) as (backend, bucket, folder):
        result = cli("submit", folder, "--target", "vertex", "--wait")
        (run,) = backend.runs
        assert (result.returncode, list(failures(run))) == (3, ["enforce"]), (result.stderr, failures(run))
        assert [(a.status, a.approved) for a in privreg.models(bucket / "registry")] == [("fail", False)]
        specs = [job["jobSpec"] for job in backend.jobs]
        assert [(spec["serviceAccount"], spec["scheduling"]["timeout"]) for spec in specs] == [
            ("training@p.example", "21600s")
        ] * 7


def test_a_gpu_task_that_finds_no_gpu_says_so_and_nothing_is_approved(project):
    images()
    with kubeflow(project, gpus=1, reference_pods=1) as (backend, bucket, folder):
        result = cli("submit", folder, "--target", "kubeflow", "--wait")
        assert (result.returncode, "verdict was not made" in result.stderr, "train failed" in result.stderr) == (
            1,
            True,
            True,
        )
        assert "PyTorch finds none" in backend.runs[0].logs["train"]
        assert not (bucket / "registry").exists()


def test_a_file_swapped_in_the_bucket_is_noticed(project):
    images()
    with kubeflow(project, execute=False) as (backend, _, folder):
        privreg.submit(folder, target="kubeflow")
        (run,) = backend.runs
        table = storage.locate(run.arguments["data_uri"])
        storage.replace(table, storage.read(table).replace(b"Yes", b"No", 1))
        assert "the data is not what the policy binds" in failures(run.execute())["prepare-data"]


def test_the_short_pipeline_gates_a_pair_trained_elsewhere(signers, tmp_path):
    images()
    evidence = signers.sign_all(write_evidence(tmp_path / "evidence"))
    cluster = Cluster(images={"train": TRAIN, "eval": EVAL}, kubeflow={"registry_variables": S3_VARIABLES})
    spec, platform = documents(pipeline_yaml(cluster, "kubeflow", "pair"))
    with seaweedfs() as bucket:
        storage.copy_into(bucket / "evidence", evidence.iterdir())
        arguments = {"evidence_uri": f"{bucket}/evidence", "registry": f"{bucket}/registry", "name": "elsewhere"}
        arguments["policy_sha256"] = storage.file_sha256(evidence / "policy.json")
        run = Run(spec, arguments, f"{bucket}/runs", Kubeflow(signers).equip(platform)).execute()
        assert run.succeeded, failures(run)
        assert [(a.name, a.approved) for a in privreg.models(bucket / "registry")] == [("elsewhere", True)]


@pytest.mark.parametrize(("platform", "target"), [(kubeflow, "kubeflow"), (vertex, "vertex")])
def test_a_recurring_run_is_never_cached(project, platform, target):
    with platform(project, execute=False) as (backend, _, folder):
        submission = privreg.submit(folder, target=target, cron="0 3 * * 1")
        (schedule,) = backend.schedules
        if target == "kubeflow":
            cron, spec = schedule["trigger"]["cron_schedule"]["cron"][2:], schedule["pipeline_spec"]["pipeline_spec"]
        else:
            cron, spec = schedule["cron"], schedule["createPipelineJobRequest"]["pipelineJob"]["pipelineSpec"]
        tasks = all_tasks(spec)
        cached = [name for name, task in tasks.items() if task["cachingOptions"].get("enableCache")]
        assert (cron, [name for name in cached if "importer" not in name]) == ("0 3 * * 1", [])
        assert submission.outcome().verdict is None
        with pytest.raises(InputError, match="five cron fields"):
            privreg.submit(folder, target=target, cron="weekly")


def test_the_platforms_word_is_not_a_verdict(project, finished):
    with kubeflow(project, execute=False) as (backend, _, folder):
        submission = privreg.submit(folder, target="kubeflow")
        assert cli("status", folder).returncode == 5
        (run,) = backend.runs
        run.states, run.ended = {"enforce": "SUCCEEDED"}, True
        with pytest.raises(RunError, match="verdict was not made"):
            submission.outcome()
        planted = storage.locate(run.root) / "pipeline/run/evaluate/verdict"
        storage.copy_into(planted, finished.out.glob("verdict.json*"))
        with pytest.raises(RunError, match="under another policy"):
            submission.outcome()


def test_submitting_stops_early_on_what_is_not_approved_or_reachable(project, monkeypatch):
    with kubeflow(project, execute=False) as (backend, _, folder):
        monkeypatch.setenv("PRIVREG_KUBEFLOW_TOKEN", "token")
        privreg.submit(folder, target="kubeflow")
        assert backend.requests[-1].headers["authorization"] == "Bearer token"
        with pytest.raises(InputError, match="approve --local"):
            privreg.run(folder, out=folder / "out")
        settings = folder / "privreg.yaml"
        before = (trust := folder / "trust.yaml").read_text()
        trust.write_text(before.partition("  replayer:")[0])
        with pytest.raises(InputError, match=r"roles\.replayer: is missing"):
            privreg.submit(folder, target="kubeflow")
        trust.write_text(before)
        settings.write_text(settings.read_text().replace(backend.address, f"http://127.0.0.1:{free_port()}"))
        with pytest.raises(RunError, match="cannot be reached"):
            privreg.submit(folder, target="kubeflow")
        settings.write_text(settings.read_text().replace("1" * 64, "3" * 64))
        with pytest.raises(PolicyError, match="differs in the image"):
            privreg.submit(folder, target="kubeflow")


def test_status_speaks_only_of_the_present_approval(project):
    with kubeflow(project, execute=False) as (_, _, folder):
        submitted = privreg.submit(folder, target="kubeflow")
        settings = folder / "privreg.yaml"
        before = settings.read_text()
        settings.write_text(before.replace("utility_drop: 0.03", "utility_drop: 0.01"))
        privreg.approve(folder)
        with pytest.raises(InputError, match="under its present approval"):
            privreg.status(folder)
        privreg.submit(folder, target="kubeflow")
        settings.write_text(before)
        assert privreg.status(folder).record == submitted.record


def test_a_login_page_is_not_the_api(project):
    with seaweedfs() as bucket, answering(lambda request, body: (200, b"<html>Sign in</html>")) as port:
        folder = on_cluster(project, bucket, kubeflow={"host": f"http://127.0.0.1:{port}"})
        with pytest.raises(RunError, match="not as the Kubeflow Pipelines API"):
            privreg.submit(folder, target="kubeflow")


FLEET = """\
defaults:
  data: {{label: churn}}
  registry: {bucket}/registry
  cluster:
    images: {{train: "{train}", eval: "{eval}"}}
    staging: {bucket}/staging
    kubeflow: {{host: "{host}"}}
models:
  north: {{data: {{file: churn.csv}}}}
  misspelt: {{data: {{file: churn.csv}}, profil: {{strength: 1}}}}
  lost: {{data: {{file: absent.csv}}}}
  south:
    data: {{file: south.csv}}
    profile: {{mechanism: mixup}}
    limits: {{auc: 0.7}}
    Cluster: {{GPUs: 0}}
"""


def test_one_models_failure_does_not_stop_the_fleet(project, tmp_path):
    file = project.folder / "fleet.yaml"
    shutil.copy(project.folder / "churn.csv", project.folder / "south.csv")
    with seaweedfs() as bucket, Kubeflow(Signers(project.folder), execute=False).serving() as backend:
        file.write_text(FLEET.format(bucket=bucket, train=TRAIN, eval=EVAL, host=backend.address))
        approved = cli("fleet", "approve", file, "--yes")
        assert approved.returncode == 1
        assert "did you mean profile?" in approved.stdout and "absent.csv: no such file" in approved.stdout

        fleet = privreg.Fleet(file)
        south = fleet.project("south").config
        assert (south.profile.mechanism, south.limits.auc, south.data.label) == ("mixup", 0.7, "churn")
        assert south.limits.advantage == project.config.limits.advantage

        assert cli("fleet", "compile", file, "--target", "kubeflow", "--out", tmp_path / "out").returncode == 1
        runs = json.loads((tmp_path / "out/kubeflow-runs.json").read_text())
        assert list(runs) == ["north", "south"]
        assert [b"nvidia" in (tmp_path / "out" / run["pipeline"]).read_bytes() for run in runs.values()] == [
            True,
            False,
        ]

        assert cli("fleet", "submit", file, "--target", "kubeflow").returncode == 1
        compiled = [{"cache_uri": ""} | run["arguments"] for run in runs.values()]
        assert [run.arguments for run in backend.runs] == compiled
        assert cli("fleet", "status", file, "--model", "north", "--model", "south").returncode == 5

        backend.runs[0].states, backend.runs[0].ended = {"train": "FAILED"}, True
        with (project.folder / "south.csv").open("a") as table:
            table.write("\n")
        status = {name: str(result) for name, result in fleet.status().items()}
        assert "train failed" in status["north"]
        assert "its data changed after it was approved" in status["south"]
        assert "has not been approved" in status["misspelt"]


def test_status_does_not_answer_for_a_killed_submit_with_an_earlier_run(project, monkeypatch):
    def stopped_by(error):
        def start(self, request):
            raise error

        monkeypatch.setattr(KubeflowRuns, "start", start)
        with pytest.raises(type(error)):
            privreg.submit(folder, target="kubeflow")
        return privreg.status(folder).record.run

    with kubeflow(project, execute=False) as (_, _, folder):
        first = privreg.submit(folder, target="kubeflow").record.run
        assert stopped_by(RunError("401")) == first
        assert stopped_by(KeyboardInterrupt()) is None
        done = cli("status", folder)
        assert (done.returncode, "unconfirmed" in done.stdout) == (5, True)
