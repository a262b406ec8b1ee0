"""What is particular to each registry, to the strings that name them, and to the component."""

# ruff: noqa: F401, F811 (fixtures are imported)
import asyncio
import sys
from types import SimpleNamespace

import kubeflow_registry_mock
import pytest
from registry_sites import folder, gate, kubeflow, library, mlflow, mlflow_url, vertex
from support import cli, free_port, free_ports

import privreg
from privreg import storage
from privreg.contracts.document import sha256
from privreg.errors import InputError, NotApprovedError
from privreg.registry import check_registry
from privreg.registry.base import RegistryError
from privreg.registry.model_bytes import sha256_at
from privreg.registry.reference import parse_reference

DIGEST = sha256(b"candidate")


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("my registry?", ("folder", "my registry?", None, None, None)),
        ("a#b/registry#income@0a1b", ("folder", "a#b/registry", "income", "0a1b", None)),
        ("s3://bucket/registry#income@0a1b", ("folder", "s3://bucket/registry", "income", "0a1b", None)),
        ("mlflow+https://host:5000/ml/#income@3", ("mlflow", "https://host:5000/ml", "income", "3", None)),
        ("kubeflow+http://[::1]?store=s3://b/a+b#m.1@v 2", ("kubeflow", "http://[::1]", "m.1", "v 2", "s3://b/a+b")),
        ("vertex://fleet/us-east1?image=r/i@sha256:0#income", ("vertex", "fleet/us-east1", "income", None, None)),
    ],
)
def test_a_reference_is_read(text, parts, gate):
    reference = parse_reference(text)
    assert (reference.kind, reference.address, reference.name, reference.version, reference.store) == parts


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (" ", "blank"),
        ("https://host", "is not a registry"),
        ("mlflow://host", "is not a registry"),
        ("mlflow+https:/host", "is not a registry"),
        ("mlflow+https://host#a' or 'b", "is not a registry"),
        ("vertex://fleet", "is not a registry"),
        ("vertex://fleet/elsewhere.example", "is not a registry"),
        ("mlflow+https://me:secret@host", "holds credentials"),
        ("kubeflow+https://host?token=secret", "takes only store="),
        ("kubeflow+https://host?store=models", "absolute path"),
        ("mlflow+https://host?store=/models", "no path outside a run"),
        ("vertex://fleet/us-east1?image=i&store=s3://b", "must be a gs:// prefix"),
        ("registry#..@1", "a model's name is"),
    ],
)
def test_a_bad_reference_is_refused(text, problem, gate):
    with pytest.raises(InputError, match=problem) as caught:
        parse_reference(text)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("uri", ["oci://host/model", "https://host/model", "relative/model", ""])
def test_a_uri_that_cannot_be_hashed_is_refused(uri):
    with pytest.raises(InputError, match="not one that privreg can read"):
        sha256_at(uri)


def test_a_missing_client_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "mr_openapi", None)
    monkeypatch.delitem(sys.modules, "privreg.registry.kubeflow", raising=False)
    with pytest.raises(InputError, match=r"pip install 'privreg\[kubeflow\]'"):
        check_registry("kubeflow+http://127.0.0.1:1")


def test_the_commands_annotate_list_and_verify(folder):
    gate, reference = folder.gate, f"{folder.bare}#income@{DIGEST[:12]}"
    trust = ("--trust", gate.trust)
    assert "no such registry" in cli("models", folder.bare).stderr
    done = cli("annotate", gate.verdict(), *trust, "--model", gate.model, "--registry", folder.bare, "--name", "income")
    assert done.stdout == f"Recorded. By its newest verdict, income {DIGEST}: pass, approved\n"
    assert cli("verify", reference, *trust).returncode == 0
    assert "fail, not approved" in cli("annotate", gate.verdict("fail", day=2), *trust, "--registry", reference).stdout
    assert cli("verify", reference, *trust).returncode == 3
    assert cli("models", folder.bare, "--name", "income").stdout.split()[-5:-1] == ["income", DIGEST[:12], "fail", "no"]


def test_a_damaged_fail_does_not_uncover_the_pass_before_it(folder):
    folder.annotate(folder.gate.verdict())
    folder.annotate(folder.gate.verdict("fail", day=2))
    max(folder.files.rglob("verdict.json")).write_text("{}")
    with pytest.raises(NotApprovedError, match="withheld"):
        folder.verify()


def test_a_name_cannot_leave_the_folder(folder):
    with pytest.raises(InputError, match="a model's name is"):
        folder.annotate(folder.gate.verdict(), name="../outside")


def test_mlflow_tags_fit_old_servers_and_can_be_searched(mlflow):
    mlflow.annotate(mlflow.gate.verdict(policy_version="".join(sha256(bytes([n])) for n in range(200))))
    mlflow.backend.set_registered_model_alias(mlflow.name, "champion", "1")
    tags = mlflow.backend.get_model_version(mlflow.name, "1").tags
    query = f"""name = '{mlflow.name}' AND tags.`privreg.annotation` LIKE '%"approved":true%'"""

    assert max(map(len, tags.values())) == 5000
    assert mlflow.verify("champion").status == "pass"
    assert len(mlflow.backend.search_model_versions(query)) == 1
    # Half a verdict, as a crash between two tags leaves it, is none.
    mlflow.backend.delete_model_version_tag(mlflow.name, "1", max(tags))
    with pytest.raises(NotApprovedError, match="holds no verdict"):
        mlflow.verify("1")
    mlflow.annotate(mlflow.gate.verdict("fail", day=2))
    assert not mlflow.backend.search_model_versions(query)


def test_mlflow_keeps_attempts_in_order_on_a_server_that_lists_the_newest_first(mlflow, monkeypatch):
    data = sha256(mlflow.name.encode())
    with mlflow.open() as registry:
        search = registry.client.search_model_versions
        monkeypatch.setattr(
            registry.client,
            "search_model_versions",
            lambda query, order_by, **page: search(query, max_results=2, **page),
        )
        for line in "abc":
            registry.add_attempt(data, line)
        assert registry.attempts(data) == ["a", "b", "c"]


def test_mlflow_reads_a_version_logged_by_a_run(mlflow):
    run = mlflow.backend.create_run("0").info.run_id
    mlflow.backend.log_artifact(run, str(mlflow.gate.model), "model")
    mlflow.backend.create_registered_model(mlflow.name)
    version = mlflow.backend.create_model_version(mlflow.name, f"runs:/{run}/model", run).version
    assert mlflow.annotate(mlflow.gate.verdict(), version).approved
    assert mlflow.verify(version).status == "pass"


def test_mlflow_uploads_nothing_to_a_path_on_this_machine(mlflow, monkeypatch, tmp_path):
    mlflow.backend.create_experiment(mlflow.name, artifact_location=str(tmp_path / "local"))
    monkeypatch.setattr("privreg.registry.mlflow._EXPERIMENT", mlflow.name)
    with pytest.raises(InputError, match=r"\?store="):
        check_registry(mlflow.bare)
    mlflow.registry += "?store=gs://ours"
    mlflow.annotate(mlflow.gate.verdict())
    assert mlflow.versions()[0].record.source == f"gs://ours/{mlflow.name}/{DIGEST}"


@pytest.mark.parametrize("kind", ["kubeflow", "vertex"])
def test_a_registry_of_uris_needs_a_lasting_one(kind, request):
    site = request.getfixturevalue(kind)
    site.registry, verdict = site.bare, site.gate.verdict()
    for attempt in (lambda: check_registry(site.bare), lambda: site.annotate(verdict)):
        with pytest.raises(InputError, match=r"\?store="):
            attempt()
    with pytest.raises(InputError, match="does not hold the verdict's candidate"):
        site.annotate(verdict, uri=site.in_bucket({"model.pt": b"another"}))
    assert site.versions() == []
    site.annotate(verdict, uri=site.in_bucket({"model.pt": b"candidate"}))
    assert site.verify().status == "pass"


def test_kubeflow_keeps_state_odd_properties_and_one_artifact(kubeflow):
    name = kubeflow.register_theirs(kubeflow.in_bucket({"model.pt": b"candidate"}))
    version = kubeflow.backend.find("model_versions", name=name)
    odd = {
        "struct": {"metadataType": "MetadataStructValue", "struct_value": "e30="},
        "count": {"metadataType": "MetadataIntValue", "int_value": "7"},
        "label": {"metadataType": "MetadataStringValue", "string_value": ""},
    }
    version.update(state="ARCHIVED", customProperties=dict(odd))
    kubeflow.annotate(kubeflow.gate.verdict(), name)

    assert version["state"] == "ARCHIVED"
    assert odd.items() <= version["customProperties"].items()
    assert version["customProperties"]["privreg.approved"]["bool_value"] is True
    assert list(kubeflow.backend.owner.values()).count(version["id"]) == 1


def test_kubeflow_finishes_a_version_left_without_its_artifact(kubeflow):
    parent = kubeflow.backend.create("registered_models", {"name": kubeflow.name})[1]["id"]
    kubeflow.backend.create("model_versions", {"name": f"sha256-{DIGEST}", "registeredModelId": parent}, parent)
    kubeflow.annotate(kubeflow.gate.verdict())
    assert (kubeflow.verify().status, len(kubeflow.versions())) == ("pass", 1)


def test_kubeflow_lists_every_page_inside_a_running_event_loop(kubeflow):
    for name in ("a", "b", "not ours", "c"):
        kubeflow.backend.create("registered_models", {"name": name})
    for name in "ac":
        kubeflow.annotate(kubeflow.gate.verdict(), name=name)

    async def notebook():
        return privreg.models(kubeflow.bare)

    assert [annotation.name for annotation in asyncio.run(notebook())] == ["a", "c"]


def test_kubeflow_does_not_take_a_gateways_404_for_the_end_of_the_record(kubeflow, monkeypatch):
    kubeflow.annotate(verdict := kubeflow.gate.verdict())
    kubeflow.gate.replay(verdict, "not_reproduced")
    kubeflow.annotate(verdict)
    answer = kubeflow.backend.answer

    def lose_the_route(method, path, query, body):
        if query.get("externalId", "").endswith("/1"):
            raise kubeflow_registry_mock.Refusal(404, "no route matched")
        return answer(method, path, query, body)

    monkeypatch.setattr(kubeflow.backend, "answer", lose_the_route)
    with pytest.raises(RegistryError, match="no route matched"):
        kubeflow.verify()


def test_a_refusal_is_an_error_and_never_an_empty_registry(kubeflow, vertex, mlflow, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    for registry, problem in [
        (f"{kubeflow.bare}/wrong", "404 Not Found"),
        (f"{mlflow.bare}/wrong", "404"),
        (f"kubeflow+http://127.0.0.1:{free_port()}", "Cannot connect"),
        (f"mlflow+http://127.0.0.1:{free_port()}", "Max retries"),
        ("vertex://another/europe-west4", "PERMISSION_DENIED"),
    ]:
        with pytest.raises(RegistryError, match=problem):
            privreg.models(registry, "income")
    (tmp_path / "token").write_text("a-wrong-secret")
    with pytest.raises(RegistryError, match="401 Unauthorized") as caught:
        check_registry(kubeflow.registry)
    assert "secret" not in str(caught.value)


def test_vertex_registers_a_deployable_version_when_given_an_image(vertex):
    vertex.name, vertex.registry = "Income.v2", f"{vertex.registry}&image=serve:1"
    failed = vertex.annotate(vertex.gate.verdict("fail"))
    (version,) = vertex.versions()

    assert version.record.artifact_uri == f"gs://ours/Income.v2/{DIGEST}"
    assert version.record.container_spec.image_uri == "serve:1"
    assert len(failed.failures) > 1
    assert version.annotation == failed
    assert list(vertex.backend.model_labels.values()) == [{}]


def test_vertex_keeps_a_label_written_between_its_read_and_its_write(vertex, monkeypatch):
    get = vertex.backend.GetModel

    def get_then_someone_writes(request):
        shown, version = get(request), vertex.backend.version(request.name)
        if "team" not in version.labels:
            version.labels, version.etag = {**version.labels, "team": "risk"}, "theirs"
        return shown

    monkeypatch.setattr(vertex.backend, "GetModel", get_then_someone_writes)
    assert vertex.annotate(vertex.gate.verdict()).approved
    assert vertex.theirs("1") == "risk"


def test_vertex_lists_a_version_that_is_written_between_two_pages(vertex, monkeypatch):
    for _ in range(3):
        vertex.register_theirs("gs://theirs/model")
    listing = vertex.backend.ListModelVersions

    def list_then_someone_writes(request):
        page = listing(request)
        vertex.backend.version(f"{request.name}@3").etag += "e"
        return page

    monkeypatch.setattr(vertex.backend, "ListModelVersions", list_then_someone_writes)
    assert [version.id for version in vertex.versions()] == ["1", "2", "3"]


def test_vertex_uses_the_regional_endpoint_and_default_credentials(vertex, monkeypatch):
    monkeypatch.undo()
    anonymous = library("google.auth.credentials").AnonymousCredentials()
    monkeypatch.setattr("google.auth.default", lambda **options: (anonymous, None))
    # A channel connects at its first call, and this one makes none.
    with library("privreg.registry.vertex").connect("europe-west4") as client:
        assert client.api_endpoint == "europe-west4-aiplatform.googleapis.com"


def test_the_component_registers_its_artifacts_own_uri(kubeflow, finished, tmp_path, monkeypatch, capsys):
    from privreg.components.annotate import annotate
    from privreg.steps.task import task

    policy, trust = finished.verdict.policy_sha256, finished.signers.trust
    verdict = SimpleNamespace(path=str(tmp_path / "verdict"), metadata={})
    candidate = SimpleNamespace(
        path=str(tmp_path / "buckets/runs/1"), uri=str(tmp_path / "buckets/runs/1"), metadata={}
    )
    with task(policy) as files:
        storage.copy_into(files.write(verdict, "verdict"), finished.out.glob("verdict.json*"))
        storage.copy_into(
            files.write(candidate, "model"), [finished.model, finished.model.with_name("candidate_replay.json")]
        )
    approval = SimpleNamespace(path=str(next(finished.project.folder.glob("approvals/*/job.json")).parent))
    monkeypatch.setenv("PRIVREG_TRUST", str(trust))

    with pytest.raises(SystemExit):
        annotate.python_func(policy, verdict, candidate, kubeflow.bare, approval=approval)
    assert "has no lasting one" in capsys.readouterr().out
    candidate.uri = "minio://runs/1"
    annotate.python_func(policy, verdict, candidate, kubeflow.bare, approval=approval)
    assert kubeflow.backend.find("artifacts", artifactType="model-artifact")["uri"] == "s3://runs/1"
    assert privreg.verify(f"{kubeflow.bare}#churn@{finished.verdict.candidate_model_sha256}", trust=trust).self_attested
