"""What Kubeflow, Argo and Vertex AI are known to answer and to require, from their source and documents."""

import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from kube_support import make_certificate
from pods import all_tasks
from stores import answering, require

from privreg.errors import RunError
from privreg.platforms import vertex_launcher, vertex_runs
from privreg.platforms.compile import GRAPHS, TEMPLATE
from privreg.platforms.kubeflow_runs import KubeflowRuns
from privreg.platforms.runs import UNCONFIRMED, RunRequest
from privreg.platforms.settings import Kubeflow

PARENT = TEMPLATE.vertex.parent
REQUEST = RunRequest("privreg-1", "privreg churn", b"pipelineInfo: {name: privreg-gate}", {}, "gs://bucket/run")
EXPERIMENT = (200, {"experiments": [{"experiment_id": "e"}]})
CUT_SHORT = (200, None)


def compiled(graph, target):
    text = (Path(__file__).parent.parent / f"pipelines/{graph}-{target}.yaml").read_text()
    return list(yaml.load_all(text, yaml.CSafeLoader))


@contextmanager
def scripted(*replies):
    """Yield the address of a server that gives these replies in order, and what it is asked."""
    asked, left = [], list(replies)

    def answer(request, body):
        url = urlsplit(request.path)
        asked.append((request.command, url.path, parse_qs(url.query), json.loads(body or "{}")))
        status, reply = left.pop(0) if left else (400, {})
        if reply is None:
            request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n")
            request.close_connection = True
        return status, reply if isinstance(reply, bytes) else json.dumps(reply).encode()

    with answering(answer) as port:
        yield f"http://127.0.0.1:{port}", asked
    assert not left


def methods(asked):
    return [method for method, *_ in asked]


def kubeflow(host, **settings):
    return KubeflowRuns(TEMPLATE.model_copy(update={"kubeflow": Kubeflow(host=host, **settings)}))


def vertex(endpoint):
    require("google.cloud.aiplatform_v1")
    settings = TEMPLATE.vertex.model_copy(update={"endpoint": endpoint})
    return vertex_runs.VertexRuns(TEMPLATE.model_copy(update={"vertex": settings}))


def launch(endpoint, output="gs://bucket/run/train"):
    require("google.cloud.aiplatform_v1")
    vertex_launcher.Launch(
        endpoint=endpoint,
        parent=PARENT,
        title="privreg train",
        image=TEMPLATE.images.train,
        account="training@p.example",
        machine_type="n1-standard-8",
        accelerator=None,
        accelerators=0,
        seconds=60,
    ).run(["train", output])


def job(state, number=1):
    return {"name": f"{PARENT}/customJobs/{number}", "state": f"JOB_STATE_{state}"}


@pytest.mark.parametrize("graph", GRAPHS)
def test_kubeflow_finds_an_importers_output_only_under_its_task_name(graph):
    tasks = all_tasks(compiled(graph, "kubeflow")[0])
    shown = {name: task["taskInfo"]["name"] for name, task in tasks.items() if name.startswith("importer")}
    assert shown and list(shown) == list(shown.values())


def test_argo_retries_any_failure_and_leaves_each_try_its_time():
    spec, platform = compiled("gate", "kubeflow")
    pods = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    retried = {name: task["retryPolicy"] for name, task in all_tasks(spec).items() if "retryPolicy" in task}
    assert {"train", "annotate"} <= set(retried)
    for name, retry in retried.items():
        tries = (retry["maxRetryCount"] + 1) * int(pods[f"exec-{name}"]["activeDeadlineSeconds"])
        assert int(retry["backoffMaxDuration"].removesuffix("s")) > tries + 30 + 60, name
        assert retry["policy"].endswith("ALWAYS"), name


def test_vertex_is_sent_no_retry_option_of_argos():
    retry = all_tasks(compiled("gate", "vertex")[0])["train"]["retryPolicy"]
    assert retry == {"backoffDuration": "30s", "backoffFactor": 2, "backoffMaxDuration": "3600s", "maxRetryCount": 2}


def test_of_argos_nodes_only_tasks_are_counted_and_named():
    nodes = {
        "RUNNING": ["privreg-gate-x7k2p", "root", "root(0)", "condition-branches-1", "train-2", "executor"],
        "SUCCEEDED": ["root-driver", "train-driver", "train-driver(0)", "train", "train(0)", "executor(1)"],
        "FAILED": ["executor(0)", "score", "executor"],
    }
    tasks = [{"display_name": name, "state": state} for state, names in nodes.items() for name in names]
    with scripted((200, {"run_id": "r", "state": "CANCELING", "run_details": {"task_details": tasks}})) as (host, _):
        state = kubeflow(host).state("r")
    assert (state.ended, state.running, state.finished, state.error) == (False, ["train-2"], 2, "score failed")


def test_a_run_that_kubeflow_cannot_read_back_is_not_pending_for_ever():
    reply = {"run_id": "r", "error": {"code": 13, "message": "Failed to parse runtime config"}}
    with scripted((200, reply)) as (host, _), pytest.raises(RunError, match="Failed to parse runtime config"):
        kubeflow(host).state("r")


def test_a_refusal_in_the_standalone_namespace_asks_for_a_token():
    with scripted((401, {"code": 16})) as (host, asked), pytest.raises(RunError, match="PRIVREG_KUBEFLOW_TOKEN"):
        kubeflow(host, namespace="kubeflow").start(REQUEST)
    assert [(path, query["namespace"]) for _, path, query, _ in asked] == [("/apis/v2beta1/experiments", ["kubeflow"])]


def test_two_first_submitters_share_the_experiment():
    with scripted((200, {}), (409, {"code": 6}), EXPERIMENT, (200, {"run_id": "r"})) as (host, asked):
        assert kubeflow(host).start(REQUEST) == "r"
    assert asked[-1][3]["experiment_id"] == "e"


@pytest.mark.parametrize(
    ("reply", "unconfirmed"), [((504, b"upstream"), True), (CUT_SHORT, True), ((400, {}), False), ((200, {}), False)]
)
def test_kubeflow_is_asked_for_a_run_once(reply, unconfirmed):
    with scripted(EXPERIMENT, reply) as (host, asked), pytest.raises(RunError) as raised:
        kubeflow(host).start(REQUEST)
    assert (methods(asked), raised.value.remedy == UNCONFIRMED) == (["GET", "POST"], unconfirmed)


def test_kubeflow_behind_a_private_ca(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b'HTTP/1.0 200 OK\r\n\r\n{"run_id": "r", "state": "SUCCEEDED"}')

    make_certificate(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "tls.crt", tmp_path / "tls.key")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        runs = kubeflow(f"https://127.0.0.1:{server.server_port}")
        try:
            with pytest.raises(RunError, match=r"(?s)CERTIFICATE_VERIFY_FAILED.*SSL_CERT_FILE"):
                runs.state("r")
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "tls.crt"))
            assert runs.state("r").succeeded
        finally:
            server.shutdown()


@pytest.mark.parametrize("lost", [(504, {}), CUT_SHORT])
def test_a_lost_answer_from_vertex_starts_one_run(lost):
    name = f"{PARENT}/pipelineJobs/{REQUEST.id}"
    exists = (409, {"error": {"code": 409, "status": "ALREADY_EXISTS"}})
    with scripted(lost, exists, (200, {"name": name})) as (endpoint, asked):
        assert vertex(endpoint).start(REQUEST) == name
    assert [query["pipelineJobId"] for _, _, query, _ in asked[:2]] == [[REQUEST.id]] * 2
    assert asked[2][:2] == ("GET", f"/v1/{name}")


def test_a_vertex_run_is_unconfirmed_when_its_retries_run_out(monkeypatch):
    monkeypatch.setattr(vertex_runs, "_SECONDS", 0)
    with scripted((503, {})) as (endpoint, _), pytest.raises(RunError, match="may have accepted"):
        vertex(endpoint).start(REQUEST)


@pytest.mark.parametrize(("status", "unconfirmed"), [(504, True), (403, False)])
def test_vertex_is_asked_for_a_schedule_once(status, unconfirmed):
    with scripted((status, {})) as (endpoint, asked), pytest.raises(RunError) as raised:
        vertex(endpoint).schedule(REQUEST, "0 3 * * 1")
    assert (methods(asked), raised.value.remedy == UNCONFIRMED) == (["POST"], unconfirmed)


def test_a_web_page_is_not_vertex():
    with scripted((200, b"<html>Sign in</html>")) as (endpoint, _), pytest.raises(RunError, match="not as Vertex AI"):
        vertex(endpoint).state(f"{PARENT}/pipelineJobs/1")


def test_a_retried_launcher_follows_the_job_that_it_left_running():
    with scripted((200, {}), (504, {})) as (endpoint, first), pytest.raises(RunError):
        launch(endpoint)
    ((key, label),) = first[1][3]["labels"].items()
    assert len(label) <= 63
    pages = [
        {"customJobs": [job("FAILED"), job("CANCELLING")], "nextPageToken": "2"},
        {"customJobs": [job("RUNNING", 2)]},
    ]
    with scripted(*((200, reply) for reply in (*pages, job("SUCCEEDED", 2)))) as (endpoint, second):
        launch(endpoint)
    assert (methods(second), second[0][2]["filter"]) == (["GET"] * 3, [f"labels.{key}={label}"])
    assert second[2][1].endswith("/customJobs/2")
    with scripted((200, {}), (200, job("SUCCEEDED"))) as (endpoint, other):
        launch(endpoint, "gs://bucket/run/train-2")
    assert other[1][3]["labels"] != {key: label}


def test_a_gateways_error_does_not_cancel_training():
    with scripted((200, {}), (200, job("RUNNING")), (502, b"Bad Gateway"), (200, job("SUCCEEDED"))) as (
        endpoint,
        asked,
    ):
        launch(endpoint)
    assert methods(asked) == ["GET", "POST", "GET", "GET"]


def test_a_job_that_partly_succeeded_has_ended_and_failed():
    with (
        scripted((200, {}), (200, job("PARTIALLY_SUCCEEDED"))) as (endpoint, _),
        pytest.raises(RunError, match="ended as JOB_STATE_PARTIALLY_SUCCEEDED"),
    ):
        launch(endpoint)
