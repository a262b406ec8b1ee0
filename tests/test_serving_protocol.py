"""What is served, in the shapes of the Open Inference Protocol, and what never reaches the log."""

import json
import logging
import socket

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from serving_support import Echo, array_request, served

from privreg.contracts.outputs import OutputPolicy
from privreg.errors import InputError
from privreg.serving.protocol import Codec
from privreg.serving.release import Release

ECHO = Release("echo", "1", Echo())


class Table(Echo):
    numeric, categorical = ["age"], ["town"]


TABLE = Codec(Release("table", "1", Table(kind="table")))


def table_body(**changes):
    age = {"name": "Age", "shape": [2], "datatype": "FP32", "data": [41, None]}
    town = {"name": "town", "shape": [2, 1], "datatype": "BYTES", "data": [["Köln"], [None]]}
    return json.dumps({"inputs": [town, age | changes]}).encode()


def test_each_endpoint_has_the_protocols_fields(tmp_path):
    with served(ECHO, tmp_path) as client:
        assert client.get("/v2/health/live").json() == {"live": True}
        assert list(client.get("/v2").json()) == ["name", "version", "extensions"]
        for model in (client.model, f"{client.model}/versions/1"):
            assert client.get(f"{model}/ready").json() == {"name": "echo", "ready": True}
            metadata = client.get(model).json()
            assert list(metadata) == ["name", "versions", "platform", "inputs", "outputs"]
            assert metadata["inputs"] == [{"name": "input", "datatype": "FP32", "shape": [-1, 3]}]
            request = array_request([[0, 2, 1]], "UINT8") | {
                "id": "42",
                "parameters": {},
                "outputs": [{"name": "label"}],
            }
            assert client.post(f"{model}/infer", json=request).json() == {
                "model_name": "echo",
                "model_version": "1",
                "id": "42",
                "outputs": [{"name": "label", "datatype": "BYTES", "shape": [1], "data": ["b"]}],
            }
        for path, status in [("/versions/2", 404), ("/versions/2/ready", 404), ("/nothing", 404), ("/infer", 405)]:
            response = client.get(client.model + path)
            assert (response.status_code, list(response.json())) == (status, ["error"])


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ({}, {"classes": [["a", "b", "c"]], "probabilities": [pytest.approx([0.12, 0.17, 0.71])]}),
        ({"top_k": 2}, {"classes": [["b", "c"]], "probabilities": [pytest.approx([0.17, 0.71])]}),
        ({"top_k": 9, "bands": 4}, {"classes": [["a", "b", "c"]], "probabilities": [[0.125, 0.125, 0.625]]}),
        ({"top_k": 1, "bands": 2}, {"classes": [["c"]], "probabilities": [[0.75]]}),
        ({"label_only": True}, {}),
    ],
)
def test_outputs_are_as_coarse_as_the_policy(tmp_path, policy, expected):
    with served(Release("echo", "1", Echo(), OutputPolicy(**policy)), tmp_path) as client:
        request = array_request(np.log([[0.12, 0.17, 0.71]]) + 5)
        assert client.outputs(request) == {"label": ["c"], **expected}
        assert [tensor["name"] for tensor in client.get(client.model).json()["outputs"]] == ["label", *expected]
        for name in {"logits", "probabilities"} - expected.keys():
            assert client.infer(request | {"outputs": [{"name": name}]}).status_code == 400


def test_rows_with_one_answer_get_the_same_bytes(tmp_path):
    with served(Release("echo", "1", Echo(), OutputPolicy(bands=4)), tmp_path) as client:
        one, other = (client.infer(array_request(np.log([row]))) for row in ([0.1, 0.2, 0.7], [0.23, 0.17, 0.6]))
        assert one.ok and one.content == other.content


@pytest.mark.parametrize(
    ("model", "body", "name", "expected"),
    [
        (Echo("regression", classes=[], shape=(1,)), array_request([[2.5], [-1]]), "value", [[2.5], [-1]]),
        (Echo("multilabel"), array_request([[0, 900, -900]]), "probabilities", [[0.5, 1, 0]]),
        (Echo(kind="text"), array_request(["abb", "cca"], "BYTES"), "label", ["b", "c"]),
        (Echo(shape=(1, 3, 1)), array_request([[[[0], [0], [1]]]]), "label", ["c"]),
    ],
)
def test_other_tasks_and_kinds(tmp_path, model, body, name, expected):
    with served(Release("echo", "1", model), tmp_path) as client:
        assert client.outputs(body)[name] == expected


def test_a_table_is_one_tensor_a_column_with_null_for_a_gap():
    assert TABLE.read(table_body()).rows == {"age": [41.0, None], "town": ["Köln", None]}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"name": "private"}, "Missing: age"),
        ({"data": [1, "private"]}, "not FP32"),
        ({"data": [1, True]}, "not FP32"),
        ({"data": [1, {"private": 1}]}, "not FP32"),
        ({"data": [1, float("nan")]}, "finite"),
        ({"data": [1, 10**400]}, "finite"),
        ({"data": [1, 2, 3]}, "does not fit"),
        ({"data": [1], "shape": [1]}, "same rows"),
        ({"datatype": "private"}, "datatype"),
        ({"shape": "private"}, "shape"),
    ],
)
def test_a_bad_tensor_names_the_cause_and_quotes_nothing(changes, cause):
    with pytest.raises(InputError, match=cause) as error:
        TABLE.read(table_body(**changes))
    assert "private" not in str(error.value)


anything = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=4)


@given(st.dictionaries(st.sampled_from(["name", "shape", "datatype", "data"]), anything))
def test_any_tensor_is_read_as_the_rows_that_are_counted_or_is_refused(changes):
    try:
        query = TABLE.read(table_body(**changes))
    except InputError:
        return
    assert [len(cells) for cells in query.rows.values()] == [query.count] * 2


def test_a_large_or_encoded_body_is_refused(tmp_path):
    with served(ECHO, tmp_path, server={"largest_body": 1000}) as client:
        large = json.dumps(array_request(np.zeros((100, 3)))).encode()
        for body in (large, iter([large[:900], large[900:]])):
            assert client.post(f"{client.model}/infer", data=body).status_code == 413
        assert client.infer(array_request([[0, 0, 0]]), headers={"Content-Encoding": "gzip"}).status_code == 415


def test_no_input_or_token_is_logged_whatever_goes_wrong(tmp_path, caplog):
    class Quoting(Echo):
        def outputs(self, rows):
            raise ValueError(rows)

    caplog.set_level(logging.DEBUG)
    caplog.handler.addFilter(lambda record: not record.name.startswith("urllib3"))
    secret = "pri" + "vate"
    with served(Release("echo", "1", Quoting(kind="text")), tmp_path) as client:
        broken = client.infer(array_request([secret], "BYTES") | {"id": secret})
        assert broken.status_code == 500 and secret not in broken.text
        assert client.post(f"{client.model}/infer?{secret}", data=f'{{"{secret}'.encode()).status_code == 400
        assert client.get(f"/v2/models/{secret}").status_code == 403
        with socket.create_connection(("127.0.0.1", int(client.address.rpartition(":")[2]))) as raw:
            raw.sendall(f"POST /v2 HTTP/1.1\r\nHost: x\r\n{secret} {secret}\r\n\r\n".encode())
            assert b" 400 " in raw.recv(100)
        seen = caplog.text + client.get("/metrics").text
    assert "ValueError" in seen and "broke off" in seen
    assert secret not in seen and (tmp_path / "token").read_text() not in seen
