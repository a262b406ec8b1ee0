"""What the compiled specs ask of each platform, and components on their own."""

import json
import re
from importlib.metadata import version

import pytest
from kfp import compiler, components, dsl
from pods import all_tasks, documents
from support import REPOSITORY, cli, require_loopback_only, unavailable

import privreg
from privreg.components.verify_approval import verify_approval
from privreg.errors import AlreadyExistsError, InputError
from privreg.platforms.compile import TEMPLATE, component_yamls, pipeline_yaml
from privreg.platforms.kubeflow_tasks import KubeflowPlacement
from privreg.platforms.settings import Cluster
from privreg.report import markdown
from privreg.typed_files import settings_from

TRAINING = {"train", "train-references", "score", "compare-utility", "remeasure"}
SIGNING = ("sign", "evaluate", "reproduce")
CACHED = TRAINING | {"prepare-data", "importer"}


def kind(name):
    return re.sub(r"^exec-|-\d+$", "", name)


def containers(spec):
    return {
        name: part["container"] for name, part in spec["deploymentSpec"]["executors"].items() if "container" in part
    }


@pytest.mark.parametrize("target", ["kubeflow", "vertex"])
def test_both_targets(target, tmp_path):
    assert cli("compile", "--target", target, "--out", tmp_path / "gate.yaml").returncode == 0
    assert components.load_component_from_file(str(tmp_path / "gate.yaml")).name == "privreg-gate"
    spec = documents((tmp_path / "gate.yaml").read_bytes())[0]
    tasks = all_tasks(spec)
    replay = {name for name, task in tasks.items() if task["taskInfo"]["name"].startswith("replay: ")}
    assert set(map(kind, replay)) == {"prepare-data", "train", "train-references", "remeasure", "reproduce"}
    for name, task in tasks.items():
        assert bool(task["cachingOptions"].get("enableCache")) == (kind(name) in CACHED and name not in replay), name
        if kind(name) != "importer":
            assert "policy_sha256" in task["inputs"]["parameters"]
            assert ("retryPolicy" in task) == (kind(name) != "enforce")
        after = set(map(kind, task.get("dependentTasks", [])))
        assert kind(name) != "enforce" or {"annotate", "report"} <= after
        assert kind(name) not in ("score", "compare-utility") or "count-attempt" in after
    assert "count-attempt" in tasks["prepare-data"]["dependentTasks"]
    assert sum(kind(name) == "train-references" for name in containers(spec)) == 4 * TEMPLATE.reference_pods
    for container in containers(spec).values():
        assert re.search("@sha256:[0-9a-f]{64}$", container["image"])
        assert "pip install" not in " ".join(container["command"])
        assert "--disable_artifact_previews" in container["args"]
        assert {"resourceCpuLimit", "resourceMemoryLimit"} <= set(container["resources"])
    assert set(re.findall(r"schemaTitle: (\w+)\.", (tmp_path / "gate.yaml").read_text())) == {"system"}


def test_kubeflow_gives_gpus_to_training_and_one_key_to_each_signer():
    spec, platform = documents(pipeline_yaml(TEMPLATE, "kubeflow"))
    pods, keys = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"], []
    for name, container in containers(spec).items():
        pod, training = pods[name], kind(name) in TRAINING
        assert int(pod["activeDeadlineSeconds"]) > 0
        assert container["image"] == (TEMPLATE.images.train if training else TEMPLATE.images.eval)
        assert [part in pod for part in ("nodeSelector", "tolerations", "emptyDirMounts")] == [training] * 3
        assert container["resources"].get("accelerator", {}).get("resourceType") == (
            "nvidia.com/gpu" if training else None
        )
        assert ("secret" in json.dumps(pod)) == (kind(name) in SIGNING)
        keys += [volume["secretName"] for volume in pod.get("secretAsVolume", [])]
    assert sorted(keys) == [
        "privreg-gate-key",
        "privreg-replayer-key",
        *["privreg-scorer-key"] * 2,
        "privreg-utility-evaluator-key",
    ]


def test_vertex_has_nothing_of_kubernetes_and_training_has_no_key():
    (spec,) = documents(pipeline_yaml(TEMPLATE, "vertex"))
    assert "nvidia.com" not in json.dumps(spec)
    for name, container in containers(spec).items():
        assert ("gcpkms://" in json.dumps(container["env"])) == (kind(name) in SIGNING)
        if kind(name) in TRAINING:
            launch = json.loads(container["command"][3])
            assert (launch["account"], launch["accelerator"]) == (TEMPLATE.vertex.training_account, "NVIDIA_L4")
        else:
            assert "PRIVREG_TIME_LIMIT" in json.dumps(container["env"])


def test_vertexs_own_loader_takes_the_spec(tmp_path):
    require_loopback_only()
    try:
        from google.cloud import aiplatform
    except ImportError:
        unavailable("google-cloud-aiplatform is not installed")
    from google.auth.credentials import AnonymousCredentials

    privreg.compile(target="vertex", out=tmp_path / "gate.yaml")
    arguments = dict.fromkeys(["approval_uri", "data_uri", "policy_sha256", "registry"], "gs://b/x")
    where = {
        "project": "p",
        "location": "us-central1",
        "credentials": AnonymousCredentials(),
        "pipeline_root": "gs://b",
    }
    job = aiplatform.PipelineJob("gate", str(tmp_path / "gate.yaml"), parameter_values=arguments, **where)
    assert job.pipeline_spec["pipelineInfo"]["name"] == "privreg-gate"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"images": {"train": "privreg:latest", "eval": TEMPLATE.images.eval}}, "pinned by digest"),
        (
            {"vertex": TEMPLATE.vertex.model_dump() | {"training_account": TEMPLATE.vertex.signing_account}},
            "must differ",
        ),
        ({"vertex": TEMPLATE.vertex.model_dump() | {"accelerator": "nvidia.com/gpu"}}, "NVIDIA_L4"),
        ({"vertex": TEMPLATE.vertex.model_dump() | {"accelerator": "NVIDIA_TESLA_T4"}}, "needs a machine_type"),
    ],
)
def test_unsafe_cluster_settings_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        settings_from(TEMPLATE.model_dump() | change, "privreg.yaml", Cluster)


def test_compiling_replaces_only_compiled_files(tmp_path):
    for target in ("kubeflow", "vertex"):
        privreg.compile(target=target, out=tmp_path / "gate.yaml")
    (tmp_path / "notes.yaml").write_text("mine")
    with pytest.raises(AlreadyExistsError):
        privreg.compile(target="vertex", out=tmp_path / "notes.yaml")


def test_the_generated_files_are_current():
    expected = {f"components/{name}": data for name, data in component_yamls(TEMPLATE.images).items()}
    for graph in ("gate", "pair", "search"):
        expected |= {f"pipelines/{graph}-{t}.yaml": pipeline_yaml(TEMPLATE, t, graph) for t in ("kubeflow", "vertex")}
    on_disk = [*REPOSITORY.glob("components/*.yaml"), *REPOSITORY.glob("pipelines/*-*.yaml")]
    assert {str(path.relative_to(REPOSITORY)) for path in on_disk} == set(expected)
    for name, data in expected.items():
        kept = re.sub(
            rb"sdkVersion: \S+", f"sdkVersion: kfp-{version('kfp')}".encode(), (REPOSITORY / name).read_bytes()
        )
        assert documents(kept) == documents(data), f"{name} is stale: run pipelines/generate"


def test_components_join_a_teams_own_pipeline_by_import_or_as_yaml(tmp_path):
    prepare = components.load_component_from_file(str(REPOSITORY / "components/prepare_data.yaml"))
    place = KubeflowPlacement(TEMPLATE)

    @dsl.pipeline
    def ours(policy: str):
        approval, table = (dsl.importer("s3://b/x", kind).output for kind in (dsl.Artifact, dsl.Dataset))
        verified = place.checking(verify_approval(approval=approval, policy_sha256=policy))
        place.preparing(prepare(approval=approval, policy_sha256=verified.output, data=table))

    compiler.Compiler().compile(ours, str(tmp_path / "ours.yaml"))
    assert set(containers(documents((tmp_path / "ours.yaml").read_bytes())[0])) == {
        "exec-verify-approval",
        "exec-prepare-data",
    }


def test_a_slices_name_stays_text_in_the_summary(finished):
    gate = finished.verdict.gates["worst_slice_auc"].model_copy(update={"slice": "<script>|[x](http://a.example)\n# b"})
    text = markdown.summary(
        finished.verdict.model_copy(update={"gates": finished.verdict.gates | {"worst_slice_auc": gate}})
    )
    assert not any(markup in text for markup in ("<", "[", "http:", "\n# b"))
    assert "script" in text
