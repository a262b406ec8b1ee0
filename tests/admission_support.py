"""The webhook, installed from its overlay, with a store that holds a passed and a failed model."""

import os
import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests
from kube_support import EVAL_IMAGE, PRIVREG, ApiServer, api_server, eventually, make_certificate, running
from support import free_port, unavailable, write_evidence

from privreg.platforms.kube import connect
from privreg.platforms.provision import provision_trust
from privreg.signing.keys import b64

SERVICES = "/apis/serving.kserve.io/v1beta1/namespaces/serving/inferenceservices"
CONFIGURATION = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/privreg-admission"
SECONDS = 3


@dataclass(frozen=True)
class Site:
    api: ApiServer
    folder: Path
    port: int

    @property
    def store(self):
        return self.folder / "store" / "serving"

    def service(self, model="pass/model.bin", verdict="pass/verdict.json", name="churn"):
        """An InferenceService as KServe's own defaulting leaves it."""
        annotations = {"privreg/verdict": f"{self.store}/{verdict}", "modelFormat": "pytorch"}
        served = {
            "modelFormat": {"name": "pytorch"},
            "name": "",
            "resources": {},
            "storageUri": f"{self.store}/{model}",
        }
        return {
            "apiVersion": "serving.kserve.io/v1beta1",
            "kind": "InferenceService",
            "metadata": {"name": name, "annotations": annotations},
            "spec": {"predictor": {"model": served, "minReplicas": 1, "automountServiceAccountToken": False}},
        }

    def refusal(self, service):
        return self.api.refusal("POST", SERVICES, service)

    def direct(self, method, path, **options):
        url = f"https://127.0.0.1:{self.port}{path}"
        return requests.request(method, url, verify=f"{self.folder}/tls/tls.crt", timeout=20, **options)

    def mount(self, files):
        for name, text in files.items():
            (self.folder / "trust" / name).write_text(text)

    @contextmanager
    def trusting(self, files):
        before = {file.name: file.read_text() for file in (self.folder / "trust").iterdir()}
        self.mount(files)
        try:
            yield
        finally:
            self.mount(before)

    def point_at(self, port):
        """No Service routes here, so the configuration names the server by its URL."""
        webhooks = self.api.must("GET", CONFIGURATION)["webhooks"]
        authority = b64((self.folder / "tls" / "tls.crt").read_bytes())
        webhooks[0]["clientConfig"] = {"url": f"https://127.0.0.1:{port}/validate", "caBundle": authority}
        self.api.must("PATCH", CONFIGURATION, {"webhooks": webhooks})


def fill_store(store, signers, work):
    for status, leak in (("pass", 0.0), ("fail", 1.2)):
        evidence = signers.sign_all(write_evidence(work / status, leaks=(1.2, leak), candidate=status.encode()))
        assert signers.evaluate(evidence, store / status).status == status
        shutil.copy(evidence / "candidate_model.bin", store / status / "model.bin")


@contextmanager
def installed(signers, folder):
    """The Deployment's own command, run on what its volumes and its ConfigMap would give it."""
    try:
        import aiohttp  # noqa: F401
    except ImportError:
        unavailable("needs the admission extra")
    api = api_server()
    site = Site(api, folder, free_port())
    fill_store(site.store, signers, folder)
    api.namespace("serving", **{"privreg/admission": "enforce"})
    stores = f"PRIVREG_STORES={folder}/store/{{namespace}} {folder}/common"
    name, digest = EVAL_IMAGE.split("@")
    api.apply_overlay(
        "overlays/admission",
        images=[{"name": "privreg-eval", "newName": name, "digest": digest}],
        configMapGenerator=[{"name": "privreg-admission", "behavior": "merge", "literals": [stores]}],
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", api.kubeconfig())
        provision_trust(connect(), "privreg-admission", signers.trust)

    def config_map(name):
        return api.must("GET", f"/api/v1/namespaces/privreg-admission/configmaps/{name}")["data"]

    deployment = api.must("GET", "/apis/apps/v1/namespaces/privreg-admission/deployments/privreg-admission")
    pod = deployment["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert (container["image"], container["command"][0]) == (EVAL_IMAGE, "privreg")
    for volume in ("trust", "tls"):
        (folder / volume).mkdir()
    site.mount(config_map(pod["volumes"][0]["configMap"]["name"]))
    make_certificate(folder / "tls")
    arguments = [argument.replace("/etc/privreg", str(folder)) for argument in container["args"]]
    overrides = ["--host=127.0.0.1", f"--port={site.port}", f"--seconds={SECONDS}"]
    environment = os.environ | config_map(container["envFrom"][0]["configMapRef"]["name"])
    with running([*PRIVREG, *container["command"][1:], *arguments, *overrides], folder / "log", env=environment):
        eventually(lambda: site.direct("GET", container["readinessProbe"]["httpGet"]["path"]).ok)
        site.point_at(site.port)
        eventually(lambda: "denied the request" in (site.refusal(site.service(verdict="none")) or ""))
        yield site
