"""The webhook, as a real kube-apiserver calls it."""

import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from admission_support import SECONDS, SERVICES, installed
from kube_support import PRIVREG, eventually, make_certificate
from signed_verdicts import Gate
from support import Signers, free_port

import privreg
from privreg.admission.stores import Stores
from privreg.contracts.document import canonical, sha256
from privreg.errors import InputError, NotApprovedError
from privreg.platforms.provision import flat_trust


@pytest.fixture(scope="module")
def site(signers, tmp_path_factory):
    with installed(signers, tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture
def copy(site, request):
    """A copy of the passed model and its verdict, to change at will."""
    return shutil.copytree(site.store / "pass", site.store / sha256(request.node.name.encode())[:12])


def of(site, folder, **changes):
    return site.service(f"{folder.name}/model.bin", f"{folder.name}/verdict.json", **changes)


def test_a_passed_model_is_admitted(site):
    assert site.api.must("POST", SERVICES, site.service(name="passed"))["metadata"]["uid"]
    assert sha256(b"pass") in (site.folder / "log").read_text()


def test_a_failed_model_is_refused(site):
    assert "the verdict is fail: candidate_attack_auc" in site.refusal(of(site, site.store / "fail"))


def test_a_fail_rewritten_as_a_pass_is_refused(site, copy):
    verdict = json.loads((copy / "verdict.json").read_bytes()) | {"candidate_model_sha256": sha256(b"fail")}
    (copy / "verdict.json").write_bytes(canonical(verdict))
    assert "has changed since it was signed" in site.refusal(
        site.service("fail/model.bin", f"{copy.name}/verdict.json")
    )


def test_a_pass_that_is_unsigned_or_signed_by_another_is_refused(site, copy, signers):
    signers.sign(copy / "verdict.json", "scorer")
    assert "is not signed by" in site.refusal(of(site, copy))
    (copy / "verdict.json.sigstore.json").unlink()
    assert "verdict.json.sigstore.json: is missing" in site.refusal(of(site, copy))


def test_a_swapped_model_is_refused(site, copy):
    assert "the model's digest is" in site.refusal(site.service(model="fail/model.bin"))
    assert site.refusal(of(site, copy)) is None
    (copy / "model.bin").write_bytes(b"fail")
    assert "the model's digest is" in site.refusal(of(site, copy))


def test_a_pass_that_requires_a_replay_is_admitted_only_while_it_is_reproduced(site, copy, signers):
    gate, verdict = Gate(signers, copy), copy / "verdict.json"
    verdict.write_bytes(canonical(json.loads(verdict.read_bytes()) | {"replay_required": True}))
    signers.sign(verdict, "gate")
    assert "requires a replay" in site.refusal(of(site, copy))
    gate.replay(verdict)
    assert site.refusal(of(site, copy)) is None
    gate.replay(verdict, "not_reproduced")
    assert "did not reproduce" in site.refusal(of(site, copy))


def test_typed_annotations_prove_nothing(site):
    service = site.service("fail/model.bin")
    service["metadata"]["annotations"] = {"privreg/status": "pass", "privreg/model-sha256": sha256(b"pass")}
    service["metadata"]["labels"] = {"privreg/admission": "off"}
    assert "privreg/verdict is missing" in site.refusal(service)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("spec.transformer", {"containers": [{"image": "mine"}]}),
        ("spec.explainer", {"art": {"storageUri": "gs://mine/model"}}),
        ("spec.canary", [{"predictor": {}, "trafficPercent": 100}]),
        ("spec.predictor.containers", [{"image": "mine"}]),
        ("spec.predictor.initContainers", [{"image": "mine"}]),
        ("spec.predictor.volumes", [{"name": "kserve-provision-location"}]),
        ("spec.predictor.storageUris", [{"uri": "gs://mine/model", "mountPath": "/mnt/models"}]),
        ("spec.predictor.storageContainerName", "mine"),
        ("spec.predictor.workerSpec", {}),
        ("spec.predictor.hostAliases", [{"ip": "10.0.0.9"}]),
        ("spec.predictor.sklearn", {"storageUri": "gs://mine/model"}),
        ("spec.predictor.annotations", {"internal.serving.kserve.io/storage-spec": "true"}),
        ("spec.predictor.model.image", "mine"),
        ("spec.predictor.model.args", ["--model_dir=/other"]),
        ("spec.predictor.model.env", [{"name": "STORAGE_URI", "value": "gs://mine/model"}]),
        ("spec.predictor.model.storage", {"path": "other"}),
        ("spec.predictor.model.lifecycle", {"postStart": {}}),
        ("spec.predictor.model.fieldOfALaterRelease", True),
        ("metadata.labels", {"internal.serving.kserve.io/localmodel": "cached"}),
        ("metadata.annotations", {"serving.kserve.io/storageSecretName": "mine"}),
    ],
)
def test_a_second_way_in_is_refused_by_name(site, path, value):
    part = service = site.service()
    *parents, name = path.split(".")
    for parent in parents:
        part = part[parent]
    part[name] = value
    assert f"{path}" in (refusal := site.refusal(service)) and "could serve something other" in refusal


def test_a_service_with_no_model_and_other_kinds_are_refused(site):
    assert "storageUri: is missing" in site.refusal(site.service() | {"spec": {"predictor": {}}})
    for kind in ("TrainedModel", "ServingRuntime"):
        other = site.service() | {"apiVersion": "serving.kserve.io/v1alpha1", "kind": kind}
        path = f"/apis/serving.kserve.io/v1alpha1/namespaces/serving/{kind.lower()}s"
        assert "privreg cannot check" in site.api.refusal("POST", path, other)


def test_a_folder_or_an_absent_file_is_refused(site):
    assert "is a folder" in site.refusal(site.service(model="pass"))
    assert "no such file" in site.refusal(site.service(model="pass/model"))


def test_a_namespace_reads_only_its_own_stores(site):
    for place, expected in (("store/serving-other", "outside this namespace's stores"), ("common", None)):
        service = site.service()
        model = shutil.copytree(site.store / "pass", site.folder / place) / "model.bin"
        service["spec"]["predictor"]["model"]["storageUri"] = str(model)
        assert expected in site.refusal(service) if expected else site.refusal(service) is None


@pytest.mark.parametrize(
    "rest", ["../other/m", "./m", "a//m", "m/", "m?versionId=1", "m#x", "%2e%2e/m", "m*", "m\n", ""]
)
def test_a_uri_that_two_readers_could_take_differently_is_refused(tmp_path, rest):
    with pytest.raises(NotApprovedError, match="not the plain URI"):
        Stores([str(tmp_path)]).file(f"{tmp_path}/{rest}", "serving")


@pytest.mark.parametrize("stores", [[], ["/"], ["s3://"], ["models"], ["https://models.example/"], ["pvc://models"]])
def test_stores_that_cannot_be_checked_are_refused_at_the_start(stores):
    with pytest.raises(InputError, match="PRIVREG_STORES"):
        Stores(stores)


def test_updates_are_checked_but_a_lapsed_service_can_be_stopped_and_deleted(site, copy):
    service, path = of(site, copy, name="updated"), f"{SERVICES}/updated"
    service["metadata"]["finalizers"] = ["inferenceservice.finalizers/test"]
    site.api.must("POST", SERVICES, service)
    swap = {"spec": {"predictor": {"model": {"storageUri": f"{site.store}/fail/model.bin"}}}}
    scale = {"spec": {"predictor": {"minReplicas": 2}}}
    stop, start = ({"metadata": {"annotations": {"serving.kserve.io/stop": text}}} for text in ("true", None))
    assert "the model's digest is" in site.api.refusal("PATCH", path, swap)
    assert "the model's digest is" in site.api.refusal("PATCH", path, swap | stop)
    assert site.api.refusal("PATCH", path, scale) is None

    (copy / "verdict.json").unlink()
    assert "no such file" in site.api.refusal("PATCH", path, scale)
    site.api.must("PATCH", path, stop)
    assert "no such file" in site.api.refusal("PATCH", path, start)
    site.api.must("DELETE", path)
    site.api.must("PATCH", path, {"metadata": {"finalizers": None}})
    assert site.api.request("GET", path).status_code == 404


def test_a_new_trust_file_counts_at_once(site, tmp_path, signers):
    privreg.keygen("gate", out=tmp_path)
    with site.trusting({"gate-1.pub": (tmp_path / "gate.pub").read_text()}):
        assert "is not signed by" in site.refusal(site.service())
    stricter = Signers(shutil.copytree(signers.folder, tmp_path / "stricter")).trust
    stricter.write_text(stricter.read_text() + "accept: {limits: {auc: 0.55}}\n")
    with site.trusting(flat_trust(stricter)):
        assert "looser than 0.55" in site.refusal(site.service())
    with site.trusting({"trust.yaml": "roles: ["}):
        assert "trust.yaml: line" in site.refusal(site.service())
        assert site.direct("GET", "/ready").status_code == 503


def test_a_self_attested_pass_needs_consent_and_comes_with_a_warning(site, copy, signers):
    verdict = json.loads((copy / "verdict.json").read_bytes()) | {"self_attested": True}
    (copy / "verdict.json").write_bytes(canonical(verdict))
    signers.sign(copy / "verdict.json", "gate")
    assert "is self-attested" in site.refusal(of(site, copy))
    consenting = json.loads(flat_trust(signers.trust)["trust.yaml"]) | {"self_attested": True}
    with site.trusting({"trust.yaml": json.dumps(consenting)}):
        response = site.api.request("POST", SERVICES, of(site, copy, name="self-attested"))
    assert response.ok and "Self-attested" in response.headers["Warning"]


def test_a_namespace_that_has_not_opted_in_is_left_alone(site):
    path = SERVICES.replace("/serving/", f"/{site.api.namespace('unenforced')}/")
    assert site.api.refusal("POST", path, of(site, site.store / "fail")) is None


def test_the_server_has_no_rights_and_meets_the_restricted_level(site):
    pods = "/api/v1/namespaces/privreg-admission/pods"
    deployment = site.api.must("GET", "/apis/apps/v1/namespaces/privreg-admission/deployments/privreg-admission")
    pod = deployment["spec"]["template"] | {"metadata": {"name": "server"}}
    volumes = site.api.must("POST", pods, pod)["spec"]["volumes"]
    assert [volume["name"] for volume in volumes] == ["trust", "tls", "tmp"]
    bindings = site.api.kubectl("get", "rolebindings,clusterrolebindings", "-A", "-o", "json").stdout
    assert "privreg-admission" not in bindings


def test_what_is_not_an_admission_request_is_never_allowed(site):
    assert {site.direct("POST", "/validate", data=body).status_code for body in ("", "[]", '{"request": {}}')} == {400}
    answer = site.direct("POST", "/validate", json={"request": {"uid": "u", "object": 1}}).json()["response"]
    assert (answer["uid"], answer["allowed"]) == ("u", False)


def test_with_the_server_down_nothing_is_admitted(site):
    site.point_at(free_port())
    try:
        assert "failed calling webhook" in eventually(lambda: site.refusal(site.service()))
    finally:
        site.point_at(site.port)
        eventually(lambda: site.refusal(site.service()) is None)


def test_a_renewed_certificate_is_served_after_the_next_probe(site, tmp_path):
    old = shutil.copy(site.folder / "tls" / "tls.crt", tmp_path)
    make_certificate(site.folder / "tls")
    assert requests.get(f"https://127.0.0.1:{site.port}/ready", verify=str(old), timeout=20).ok
    assert site.direct("GET", "/ready").ok
    site.point_at(site.port)


def test_a_slow_model_is_refused_in_time_and_holds_up_no_other(site, copy):
    eventually(lambda: site.refusal(site.service()) is None)
    os.truncate(copy / "model.bin", 1 << 38)
    try:
        assert "is not a verdict.json" in site.refusal(site.service(verdict=f"{copy.name}/model.bin"))
        with ThreadPoolExecutor() as pool:
            slow = pool.submit(site.refusal, of(site, copy))
            time.sleep(0.3)
            assert site.refusal(site.service()) is None and not slow.done()
            assert f"within {SECONDS} s" in slow.result()
    finally:
        os.truncate(copy / "model.bin", 0)


def test_a_bad_certificate_stops_the_server_with_one_line(site, signers):
    options = [f"--trust={signers.trust}", f"--store={site.store}", "--certificate=absent.crt", "--key=absent.key"]
    done = subprocess.run([*PRIVREG, "admission", *options], capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        "error: absent.crt, absent.key: are not a TLS certificate and its key (No such file or directory)"
    ]
