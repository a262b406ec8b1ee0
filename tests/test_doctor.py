"""`privreg provision` and `privreg doctor`, against a real kube-apiserver."""

import itertools
import json
import os
import shutil
import subprocess
from dataclasses import dataclass

import pytest
from kube_support import EVAL_IMAGE, PRIVREG, ApiServer, api_server, cluster_settings, eventually
from support import Signers, free_port
from typer.testing import CliRunner

import privreg
from privreg.cli.cluster import app
from privreg.errors import AlreadyExistsError, InputError
from privreg.platforms import nodes
from privreg.platforms.doctor import check_cluster
from privreg.platforms.kube import connect
from privreg.platforms.provision import provision, secret_roles
from privreg.platforms.settings import Cluster, Images
from privreg.signing.keys import b64
from privreg.signing.trust import load_trust

NAMES = (f"doctor-{number}" for number in itertools.count())
KMS = dict.fromkeys(
    ("scorer", "utility_evaluator", "replayer"), "gcpkms://projects/p/locations/l/keyRings/r/cryptoKeys/k"
)


def gpu_node(name="gpu", *, ready="True", labels=None, spec=None, allocatable=None):
    return {
        "metadata": {"name": name, "labels": labels or {"nvidia.com/gpu.present": "true"}},
        "spec": spec or {"taints": [{"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}]},
        "status": {
            "conditions": [{"type": "Ready", "status": ready}],
            "allocatable": {"nvidia.com/gpu": "1", "cpu": "7910m", "memory": "30000000Ki", **(allocatable or {})},
        },
    }


@pytest.fixture(scope="module")
def api():
    api = api_server()
    api.must("POST", "/api/v1/nodes", gpu_node())
    api.must(
        "POST", "/api/v1/nodes", gpu_node("no-plugin", labels={"pool": "new"}, allocatable={"nvidia.com/gpu": "0"})
    )
    return api


@pytest.fixture(autouse=True)
def kubeconfig(api, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", api.kubeconfig())


def install(api):
    """A namespace as Kubeflow Pipelines leaves it, with the manifests applied."""
    name = api.namespace(next(NAMES))
    api.must("POST", f"/api/v1/namespaces/{name}/secrets", {"metadata": {"name": "mlpipeline-minio-artifact"}})
    api.apply_overlay("base/runs", namespace=name)
    return name


@dataclass(frozen=True)
class Space:
    api: ApiServer
    cluster: Cluster
    signers: Signers

    @property
    def name(self):
        return self.cluster.kubeflow.namespace

    def path(self, rest=""):
        return f"/api/v1/namespaces/{self.name}{rest}"

    def provision(self, cluster=None, trust=None, **options):
        keys = {role: str(self.signers.key(role)) for role in secret_roles(self.cluster)}
        return provision(connect(), cluster or self.cluster, trust or self.signers.trust, keys, **options)

    def problems(self, cluster=None, trust=None):
        checks = check_cluster(cluster or self.cluster, load_trust(trust or self.signers.trust))
        assert all(check.ok or check.fix for check in checks)
        return {check.name: check for check in checks if not check.ok}

    def grant(self, account, resource, verb):
        rules = [{"apiGroups": [""], "resources": [resource], "verbs": [verb]}]
        path, metadata = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{self.name}", {"name": f"{account}-extra"}
        self.api.must("POST", f"{path}/roles", {"metadata": metadata, "rules": rules})
        binding = {"roleRef": {"kind": "Role", **metadata}, "subjects": [{"kind": "ServiceAccount", "name": account}]}
        self.api.must("POST", f"{path}/rolebindings", {"metadata": metadata, **binding})


@pytest.fixture
def space(api, signers):
    """A healthy namespace, whose only key Secret is the gate's."""
    space = Space(api, cluster_settings(install(api), signers=KMS), signers)
    space.provision()
    eventually(lambda: not space.problems())
    return space


def test_from_init_to_a_healthy_cluster_with_no_editing(api, project):
    name, folder = install(api), str(project.folder)
    with pytest.raises(InputError, match="cluster: is missing"):
        CliRunner().invoke(app, ["doctor", folder], catch_exceptions=False)
    with (project.folder / "privreg.yaml").open("a") as file:
        file.write(f"cluster: {cluster_settings(name).model_dump_json(exclude_defaults=True)}\n")
    before = CliRunner().invoke(app, ["doctor", folder])
    assert before.exit_code == 1 and "FAIL gate key: there is no Secret privreg-gate-key" in before.output
    assert "FAIL key guard: a training pod could mount a key" in before.output

    with pytest.raises(InputError, match="--role policy_owner"):
        CliRunner().invoke(app, ["provision", folder, "--role", "policy_owner"], catch_exceptions=False)
    assert CliRunner().invoke(app, ["provision", folder, "--role", "gate"]).output.count("Secret") == 1
    provisioned = CliRunner().invoke(app, ["provision", folder])
    assert f"Secret {name}/privreg-gate-key: unchanged" in provisioned.output
    after = eventually(
        lambda: (done := CliRunner().invoke(app, ["doctor", folder, "--strict"])).exit_code == 0 and done
    )
    assert "13 of 13 checks are ok" in after.output

    secrets = {
        item["metadata"]["name"]: item for item in api.must("GET", f"/api/v1/namespaces/{name}/secrets")["items"]
    }
    key = (project.folder / "keys" / "utility_evaluator.key").read_bytes()
    assert secrets["privreg-utility-evaluator-key"]["data"] == {"utility_evaluator.key": b64(key), "password": ""}
    assert len(secrets) == 5

    api.must("DELETE", f"/apis/networking.k8s.io/v1/namespaces/{name}/networkpolicies/privreg-tasks")
    warned = CliRunner().invoke(app, ["doctor", folder])
    assert warned.exit_code == 0 and "WARN network policy" in warned.output
    assert CliRunner().invoke(app, ["doctor", folder, "--strict"]).exit_code == 1


def test_an_empty_cluster_shows_every_problem_at_once(api, signers):
    problems = Space(api, cluster_settings("absent", node_selector={"pool": "absent"}), signers).problems()
    assert [name for name, check in problems.items() if not check.advisory] == [
        *("namespace", "GPU nodes", "trust", "scorer key", "utility_evaluator key", "gate key", "replayer key"),
        *("permissions", "key guard"),
    ]


@pytest.mark.parametrize(
    ("node", "obstacle"),
    [
        (gpu_node(ready="Unknown"), "is not ready"),
        (gpu_node(spec={"unschedulable": True}), "is cordoned"),
        (gpu_node(spec={"taints": [{"key": "team", "effect": "NoSchedule"}]}), "has the taint team:NoSchedule"),
        (gpu_node(spec={"taints": [{"key": "nvidia.com/gpu", "effect": "NoExecute"}]}), "gpu:NoExecute"),
        (gpu_node(allocatable={"cpu": "3920m"}), "offers 3920m of the 4.0 cpu"),
        (gpu_node(allocatable={"memory": "16G"}), "offers 16G of the 16Gi memory"),
    ],
)
def test_what_keeps_a_training_pod_off_a_node(node, obstacle):
    (found,) = nodes.obstacles(node, cluster_settings("any"))
    assert obstacle in found


@pytest.mark.parametrize(("value", "count"), [("present", 0), ("other", 1)])
def test_an_equal_toleration_compares_the_value(value, count):
    cluster = cluster_settings("any", tolerations=[{"key": "nvidia.com/gpu", "operator": "Equal", "value": value}])
    assert len(list(nodes.obstacles(gpu_node(), cluster))) == count


def test_a_project_that_differs_from_the_cluster_is_told_how_and_overwrites_nothing(space, tmp_path):
    pool = cluster_settings(space.name, signers=KMS, node_selector={"pool": "new"})
    assert "no-plugin offers 0 of the 1 nvidia.com/gpu" in space.problems(pool)["GPU nodes"].detail
    assert not space.problems(pool.model_copy(update={"gpus": 0}))

    images = Images(train=EVAL_IMAGE, eval=EVAL_IMAGE.replace("eeee", "ffff"))
    upgraded = space.cluster.model_copy(update={"images": images})
    trust = Signers(shutil.copytree(space.signers.folder, tmp_path / "other")).trust
    privreg.keygen("new", out=trust.parent)
    trust.write_text(trust.read_text().replace("keys/scorer.pub", "new.pub") + "accept: {references: 16}\n")
    problems = space.problems(upgraded, trust)
    assert problems["trust"].detail.endswith("in accept, roles.scorer")
    assert "a signing pod would be refused" in problems["key guard"].detail

    with pytest.raises(AlreadyExistsError, match=r"(?s)privreg/eval-images.*privreg-trust.*--replace"):
        space.provision(upgraded, trust)
    assert not space.problems()
    assert f"ConfigMap {space.name}/privreg-trust: replaced" in space.provision(upgraded, trust, replace=True)
    eventually(lambda: not space.problems(upgraded, trust))

    space.api.must("PATCH", space.path("/configmaps/privreg-trust"), {"data": {"gate-1.pub": None}})
    assert "gate-1.pub: no such file" in space.problems(upgraded, trust)["trust"].detail


def test_a_bad_secret_is_named_and_never_shown(space):
    gate, scorer = (b64(space.signers.key(role).read_bytes()) for role in ("gate", "scorer"))
    for data, detail in [
        ({"gate.key": scorer}, "holds a key that the project does not trust as gate"),
        ({"gate.key": b64(b"\0hunter2\xff")}, "holds no cosign key that its password opens"),
        ({"gate.key": gate, "password": b64(b"hunter2")}, "holds no cosign key that its password opens"),
        ({"password": None}, "lacks password"),
    ]:
        space.api.must("PATCH", space.path("/secrets/privreg-gate-key"), {"data": data})
        assert [check.detail for check in space.problems().values()] == [f"privreg-gate-key {detail}"]
        assert os.environ["COSIGN_PASSWORD"] == "" and "PRIVREG_CHECKED_KEY" not in os.environ
    with pytest.raises(AlreadyExistsError, match="privreg-gate-key"):
        space.provision()


def test_the_registry_and_pull_secrets_must_exist(space):
    cluster = cluster_settings(space.name, signers=KMS, image_pull_secrets=["pull"], registry_variables=["A", "B"])
    space.api.must("POST", space.path("/secrets"), {"metadata": {"name": "privreg-registry"}, "stringData": {"A": "1"}})
    detail = space.problems(cluster)["other secrets"].detail
    assert detail == f"there is no Secret pull in {space.name}; privreg-registry lacks B"
    space.api.must("POST", space.path("/secrets"), {"metadata": {"name": "pull"}})
    space.api.must("PATCH", space.path("/secrets/privreg-registry"), {"stringData": {"B": "2"}})
    assert not space.problems(cluster)


def test_too_many_permissions_and_too_few(space):
    space.api.must("POST", space.path("/serviceaccounts"), {"metadata": {"name": "default-editor"}})
    space.grant("default-editor", "secrets", "get")
    other = eventually(space.problems)["other accounts"]
    assert other.advisory and "running as default-editor" in other.detail
    space.provision(dedicated=True)
    eventually(lambda: not space.problems())

    space.grant("privreg-runner", "secrets", "list")
    excess = eventually(space.problems)["least privilege"]
    assert not excess.advisory and excess.detail.endswith("may list secrets")
    space.api.must("DELETE", f"/apis/rbac.authorization.k8s.io/v1/namespaces/{space.name}/roles/privreg-runner")
    assert "may not create workflowtaskresults" in eventually(lambda: space.problems().get("permissions")).detail


def test_a_key_that_is_wrong_or_absent_is_not_sent(api, signers):
    cluster = cluster_settings(api.namespace(next(NAMES)))
    keys = {"gate": str(signers.key("scorer")), "scorer": "absent.key", "utility_evaluator": "env://KEY"}
    with pytest.raises(InputError) as caught:
        provision(connect(), cluster, signers.trust, keys)
    assert len(caught.value.problems) == 3
    assert api.must("GET", f"/api/v1/namespaces/{cluster.kubeflow.namespace}/configmaps")["items"] == []
    with pytest.raises(InputError, match="the namespace absent does not exist"):
        provision(connect(), cluster_settings("absent"), signers.trust, {})


def test_what_a_user_may_not_see_is_never_called_ok(api, signers, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", api.kubeconfig("visitor"))
    checks = check_cluster(cluster_settings(api.namespace(next(NAMES))), load_trust(signers.trust))
    assert {(check.ok, check.advisory, check.detail[:11]) for check in checks} == {(False, True, "not checked")}


def test_no_way_into_the_cluster_is_one_clear_error(api, signers, monkeypatch, tmp_path):
    for kubeconfig, message in [
        (api.kubeconfig("unknown"), "does not accept your credentials"),
        (api.kubeconfig(server=f"https://127.0.0.1:{free_port()}"), "cannot be reached"),
        (str(tmp_path / "absent"), "no usable kubeconfig"),
    ]:
        monkeypatch.setenv("KUBECONFIG", kubeconfig)
        with pytest.raises(InputError, match=message):
            check_cluster(cluster_settings("any"), load_trust(signers.trust))


def test_provision_trust_sends_public_keys_only(api, signers):
    name = api.namespace(next(NAMES))
    done = subprocess.run([*PRIVREG, "provision-trust", signers.trust, "--namespace", name], capture_output=True)
    assert (done.stdout.decode(), done.stderr) == (f"ConfigMap {name}/privreg-trust: created\n", b"")
    data = api.must("GET", f"/api/v1/namespaces/{name}/configmaps/privreg-trust")["data"]
    assert data["gate-1.pub"] == signers.key("gate").with_suffix(".pub").read_text()
    assert "PRIVATE" not in json.dumps(data)
