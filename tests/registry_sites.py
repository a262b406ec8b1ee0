"""One registry of each kind for tests, with what other people do to it through its own API."""

import importlib
import importlib.util
import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

import kubeflow_registry_mock
import pytest
from signed_verdicts import Gate
from support import free_port, require_loopback_only, unavailable

import privreg
from privreg import storage
from privreg.registry import open_registry
from privreg.registry.reference import parse_reference

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


def library(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        unavailable(f"{name} is not installed")


@contextmanager
def mlflow_server(folder):
    if not all(map(importlib.util.find_spec, ["mlflow", "flask", "alembic"])):
        unavailable("the mlflow server is not installed")
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--host=127.0.0.1", f"--port={port}", "--workers=1"]
    command += [f"--backend-store-uri=sqlite:///{folder}/mlflow.db", f"--artifacts-destination={folder}/artifacts"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True) as run,
    ):
        try:
            deadline = time.monotonic() + 180
            while True:
                with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
                    break
                assert run.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}", folder / "artifacts"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)


@pytest.fixture(scope="session")
def mlflow_url(tmp_path_factory):
    with mlflow_server(tmp_path_factory.mktemp("mlflow")) as served:
        yield served


@dataclass
class Site:
    gate: Gate
    # The registry without options, and as a local run needs it.
    bare: str
    registry: str
    # Where the model files end up.
    files: Path
    backend: object = None

    def __post_init__(self):
        self.name = f"m{uuid.uuid4().hex[:12]}"

    def annotate(self, verdict, at="", **options):
        options = {"model": self.gate.model, "name": self.name, "trust": self.gate.trust, **options}
        return privreg.annotate(verdict, registry=self.registry + (at and f"#{self.name}@{at}"), **options)

    def verify(self, at=None, **options):
        at = at or storage.file_sha256(self.gate.model)
        return privreg.verify(f"{self.bare}#{self.name}@{at}", **{"trust": self.gate.trust, **options})

    def said(self):
        return [(each.status, each.approved) for each in privreg.models(self.bare, self.name)]

    def open(self):
        return open_registry(parse_reference(self.registry))

    def versions(self):
        with self.open() as registry:
            return registry.versions(self.name)

    def entries(self):
        with self.open() as registry:
            return [entry for version in registry.versions(self.name) for entry in registry.entries(version)]

    def registered_file(self):
        return max(self.files.rglob("model.bin"), key=lambda path: path.stat().st_mtime_ns)

    def in_bucket(self, files):
        """A gs:// folder of someone else's."""
        folder = self.gate.folder / "buckets" / "theirs" / uuid.uuid4().hex
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return f"gs://theirs/{folder.name}"


class MlflowSite(Site):
    def register_theirs(self, uri):
        if not self.versions():
            self.backend.create_registered_model(self.name)
        return self.backend.create_model_version(self.name, uri, tags={"team": "risk"}).version

    def theirs(self, version):
        return self.backend.get_model_version(self.name, version).tags.get("team")


class KubeflowSite(Site):
    def register_theirs(self, uri):
        store = self.backend
        if not self.versions():
            store.create("registered_models", {"name": self.name})
        parent = store.find("registered_models", name=self.name)["id"]
        properties = {"team": {"metadataType": "MetadataStringValue", "string_value": "risk"}}
        fields = {"name": f"v {store.last_id}", "registeredModelId": parent, "customProperties": properties}
        version = store.create("model_versions", fields, parent)[1]
        store.create("artifacts", {"name": "m", "artifactType": "model-artifact", "uri": uri}, version["id"])
        return version["name"]

    def theirs(self, version):
        return self.backend.find("model_versions", name=version)["customProperties"]["team"]["string_value"]


class VertexSite(Site):
    def register_theirs(self, uri):
        mock = library("vertex_registry_mock")
        model = {"display_name": self.name, "artifact_uri": uri, "container_spec": {"image_uri": "serve"}}
        path = f"{mock.PARENT}/models/{self.name}"
        where = {"parent_model": path} if self.versions() else {"model_id": self.name}
        self.backend.UploadModel(mock.api.UploadModelRequest(parent=mock.PARENT, model=model, **where))
        self.backend.versions[path][-1].labels = {"team": "risk"}
        return self.backend.versions[path][-1].version_id

    def theirs(self, version):
        return next(each.record.labels.get("team") for each in self.versions() if each.id == version)


@pytest.fixture
def gate(signers, tmp_path, monkeypatch):
    """A gate, in a world whose buckets are folders."""
    locate = storage.locate

    def locate_buckets(where, *start):
        scheme, _, rest = str(where).partition("://")
        return tmp_path / "buckets" / rest if scheme in ("gs", "s3") else locate(where, *start)

    monkeypatch.setattr(storage, "locate", locate_buckets)
    return Gate(signers, tmp_path)


@pytest.fixture
def folder(gate, tmp_path):
    return Site(gate, str(tmp_path / "registry"), str(tmp_path / "registry"), tmp_path / "registry")


@pytest.fixture
def mlflow(gate, mlflow_url):
    url, files = mlflow_url
    return MlflowSite(gate, f"mlflow+{url}", f"mlflow+{url}", files, library("mlflow").MlflowClient(url, url))


@pytest.fixture
def kubeflow(gate, tmp_path, monkeypatch):
    library("mr_openapi")
    (tmp_path / "token").write_text(kubeflow_registry_mock.TOKEN + "\n")
    monkeypatch.setenv("KF_PIPELINES_SA_TOKEN_PATH", str(tmp_path / "token"))
    with kubeflow_registry_mock.serve() as (url, store):
        yield KubeflowSite(gate, f"kubeflow+{url}", f"kubeflow+{url}?store=s3://ours", tmp_path / "buckets", store)


@pytest.fixture
def vertex(gate, tmp_path, monkeypatch):
    require_loopback_only()
    with library("vertex_registry_mock").serve() as (service, client):
        monkeypatch.setattr("privreg.registry.vertex.connect", lambda location: client)
        bare = "vertex://fleet/europe-west4"
        yield VertexSite(gate, bare, f"{bare}?store=gs://ours", tmp_path / "buckets", service)


@pytest.fixture(params=["folder", "mlflow", "kubeflow", "vertex"])
def site(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["mlflow", "kubeflow", "vertex"])
def service(request):
    return request.getfixturevalue(request.param)
