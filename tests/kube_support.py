"""A real kube-apiserver and etcd on loopback. No controller runs, and so no pod."""

import atexit
import json
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import requests
import yaml
from support import REPOSITORY, free_port, program

from privreg.platforms.settings import Cluster

MANIFESTS = REPOSITORY / "manifests"
EVAL_IMAGE = "registry.example/privreg-eval@sha256:" + "e" * 64
TRAIN_IMAGE = "registry.example/privreg-train@sha256:" + "7" * 64
CUSTOM_KINDS = {
    "serving.kserve.io": {"InferenceService": "v1beta1", "TrainedModel": "v1alpha1", "ServingRuntime": "v1alpha1"},
    "cert-manager.io": {"Issuer": "v1", "Certificate": "v1"},
}
PRIVREG = [sys.executable, "-m", "privreg"]


def cluster_settings(namespace, **kubeflow):
    return Cluster(images={"train": TRAIN_IMAGE, "eval": EVAL_IMAGE}, kubeflow={"namespace": namespace, **kubeflow})


def eventually(attempt, seconds=45):
    """Servers start, and policies take effect, a moment after they are asked to."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := attempt():
                return result
        except OSError as error:
            result = error
        assert time.monotonic() < deadline, f"it never happened: {result!r}"
        time.sleep(0.1)


@contextmanager
def running(command, log, ready=lambda: True, **options):
    with log.open("w") as file, subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, **options) as child:
        try:
            eventually(lambda: child.poll() is not None or ready())
            assert child.poll() is None, log.read_text()[-2000:]
            yield child
        finally:
            child.kill()


def make_certificate(folder):
    """A self-signed `tls.crt` for 127.0.0.1, and `tls.key`."""
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout tls.key -out tls.crt"
    command = [program("openssl"), *options.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def _definition(group, kind, version):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "metadata": {"name": f"{kind.lower()}s.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


@dataclass(frozen=True)
class ApiServer:
    folder: Path
    url: str
    token: str

    def request(self, method, path, body=None, **options):
        headers = {"Authorization": f"Bearer {self.token}"}
        if method == "PATCH":
            headers["Content-Type"] = "application/merge-patch+json"
        verify = str(self.folder / "tls.crt")
        return requests.request(
            method, self.url + path, json=body, headers=headers, verify=verify, timeout=40, **options
        )

    def must(self, method, path, body=None):
        response = self.request(method, path, body)
        assert response.ok, response.text
        return response.json()

    def refusal(self, method, path, body):
        """Why a dry run is refused, or None."""
        response = self.request(method, path, body, params={"dryRun": "All"})
        return None if response.ok else response.json()["message"]

    def kubeconfig(self, user=None, **changes):
        """A kubeconfig for the administrator, who may act as `user`."""
        file = self.folder / f"{secrets.token_hex(4)}.kubeconfig"
        place = {"server": self.url, "certificate-authority": str(self.folder / "tls.crt"), **changes}
        config = {
            "clusters": [{"name": "test", "cluster": place}],
            "users": [{"name": "test", "user": {"token": self.token + (user or "")}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        file.write_text(json.dumps(config))
        return str(file)

    def kubectl(self, *arguments):
        options = ["--kubeconfig", self.kubeconfig(), "--cache-dir", self.folder / "cache"]
        done = subprocess.run([program("kubectl"), *options, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    def namespace(self, name, **labels):
        self.must("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        return name

    def apply_overlay(self, base, **kustomization):
        """Apply a user's own overlay on one of ours."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        (folder / "manifests").symlink_to(MANIFESTS)
        (folder / "kustomization.yaml").write_text(
            yaml.safe_dump({"resources": [f"manifests/{base}"], **kustomization})
        )
        return self.kubectl("apply", "--warnings-as-errors", "-k", folder)


@cache
def api_server():
    """The one server that all tests share. It stops when they end."""
    etcd, server = program("etcd"), program("kube-apiserver")
    atexit.register((stack := ExitStack()).close)
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    store, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    api = ApiServer(folder, f"https://127.0.0.1:{port}", secrets.token_hex(16))
    make_certificate(folder)
    (folder / "tokens.csv").write_text(f"{api.token},admin,1,system:masters\n{api.token}visitor,visitor,2\n")
    etcd_options = f"""--data-dir=etcd --unsafe-no-fsync --listen-client-urls={store} --advertise-client-urls={store}
        --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"""
    server_options = f"""--etcd-servers={store} --secure-port={port} --bind-address=127.0.0.1
        --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24
        --tls-cert-file=tls.crt --tls-private-key-file=tls.key --service-account-issuer=https://test
        --service-account-key-file=tls.crt --service-account-signing-key-file=tls.key --token-auth-file=tokens.csv
        --authorization-mode=RBAC --enable-aggregator-routing --disable-admission-plugins=TaintNodesByCondition"""
    stack.enter_context(running([etcd, *etcd_options.split()], folder / "etcd.log", cwd=folder))
    stack.enter_context(
        running(
            [server, *server_options.split()],
            folder / "server.log",
            lambda: api.request("GET", "/readyz").ok,
            cwd=folder,
        )
    )
    for group, kinds in CUSTOM_KINDS.items():
        for kind, version in kinds.items():
            definition = _definition(group, kind, version)
            api.must("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
    api.kubectl("wait", "--for=condition=Established", "crd", "--all")
    return api
