"""`privreg serve`: only a trusted pass is loaded, and no more is served than was judged."""

import re
import sys

import pytest
from kube_support import make_certificate, running
from serving import table_request
from serving_support import Client, Echo
from signed_verdicts import Gate
from support import cli, table_rows

from privreg.contracts.outputs import OutputPolicy
from privreg.errors import InputError, NotApprovedError, PolicyError, SignatureError
from privreg.serving import release
from privreg.serving.model import load
from privreg.serving.release import open_release
from privreg.serving.server import transport


@pytest.fixture
def gate(signers, tmp_path):
    return Gate(signers, tmp_path)


@pytest.fixture
def loaded(monkeypatch):
    """The bytes that were loaded."""
    seen = []
    monkeypatch.setattr(release, "load", lambda data: seen.append(data) or Echo())
    return seen


def test_a_finished_run_is_served_over_tls(finished, tmp_path):
    make_certificate(tmp_path)
    callers = tmp_path / "callers.yaml"
    token = cli("add-caller", "billing", "--model", "churn", "--quota", 30, "--callers", callers).stdout.strip()
    command = [sys.executable, "-m", "privreg", "serve", finished.model, "--verdict", finished.out / "verdict.json"]
    command += ["--trust", finished.signers.trust, "--callers", callers, "--port", 0, "--bands", 10]
    command += ["--certificate", tmp_path / "tls.crt", "--key", tmp_path / "tls.key"]
    log, model, (header, *rows) = tmp_path / "log", load(finished.model.read_bytes()), table_rows(30)
    request = table_request(model, [dict(zip(header, row, strict=True)) for row in rows])
    with running(command, log, lambda: "Serving" in log.read_text()) as server:
        client = Client(re.search(r"https://127.0.0.1:\d+", log.read_text())[0], "churn", token)
        client.verify = str(tmp_path / "tls.crt")
        outputs = client.outputs(request)
        assert client.infer(request).status_code == 429
        server.terminate()
        assert server.wait(20) == 0
    logits = model.outputs({tensor["name"]: tensor["data"] for tensor in request["inputs"]})
    assert outputs["label"] == [model.classes[best] for best in logits.argmax(axis=1)]
    assert {round(p * 100) % 10 for row in outputs["probabilities"] for p in row} == {5}
    assert "self-attested" in log.read_text().lower() and token not in log.read_text() + callers.read_text()


@pytest.mark.parametrize(("status", "code"), [("fail", 3), ("insufficient_data", 4)])
def test_without_a_pass_it_exits_as_verify_does(gate, status, code):
    result = cli("serve", gate.model, "--verdict", gate.verdict(status), "--trust", gate.trust, timeout=60)
    assert result.returncode == code and f"the verdict is {status}" in result.stderr


def test_nothing_is_loaded_without_a_current_trusted_pass_for_those_bytes(gate, loaded):
    for verdict, error in [
        (gate.verdict(model=gate.weights(b"other")), NotApprovedError),
        (gate.verdict(key=gate.signers.key("scorer")), SignatureError),
        (gate.verdict(expires_on="2020-01-01"), PolicyError),
    ]:
        with pytest.raises(error):
            open_release(gate.model, verdict=verdict, trust=gate.trust)
    assert not loaded
    opened = open_release(gate.model, verdict=gate.verdict(expires_on="2999-01-01"), trust=gate.trust)
    assert loaded == [b"candidate"] and opened.expires_on == "2999-01-01"


def test_a_file_swapped_after_it_was_verified_is_not_loaded(gate, loaded, monkeypatch):
    def verify_then_swap(*arguments, verify=release.verify, **options):
        passed = verify(*arguments, **options)
        gate.model.write_bytes(b"swapped")
        return passed

    monkeypatch.setattr(release, "verify", verify_then_swap)
    with pytest.raises(NotApprovedError, match="changed"):
        open_release(gate.model, verdict=gate.verdict(), trust=gate.trust)
    assert not loaded


def test_outputs_default_to_those_judged_and_can_only_be_narrowed(gate, loaded):
    def outputs(judged, **changes):
        verdict = gate.verdict(outputs=OutputPolicy(**judged).model_dump())
        return open_release(gate.model, verdict=verdict, trust=gate.trust, **changes).outputs

    judged = {"top_k": 2, "bands": 10}
    assert outputs(judged) == OutputPolicy(**judged)
    assert outputs(judged, bands=5) == OutputPolicy(top_k=2, bands=5)
    assert outputs(judged, label_only=True) == outputs({"label_only": True}) == OutputPolicy(label_only=True)
    for wider in ({"bands": 20}, {"bands": 4}, {"top_k": 3}, {"temperature": 2.0}):
        with pytest.raises(NotApprovedError, match="covers top 2, 10 bands"):
            outputs(judged, **wider)
    with pytest.raises(NotApprovedError, match="covers label only"):
        outputs({"label_only": True}, top_k=1)


@pytest.mark.parametrize(("task", "cause"), [("language_model", "language model"), ("regression", "only a classifier")])
def test_what_cannot_be_served_is_refused(gate, monkeypatch, task, cause):
    monkeypatch.setattr(release, "load", lambda _: Echo(task))
    with pytest.raises(InputError, match=cause):
        open_release(gate.model, verdict=gate.verdict(), trust=gate.trust, bands=4)


def test_beyond_loopback_it_needs_tls_or_an_explicit_choice(tmp_path):
    for host in ("127.0.0.1", "::1", "localhost"):
        assert transport(host, None, None, plain_http=False) is None
    for host in ("0.0.0.0", "::", "", "models.example"):
        with pytest.raises(InputError, match="not loopback"):
            transport(host, None, None, plain_http=False)
        assert transport(host, None, None, plain_http=True) is None
    for certificate, key in [(tmp_path / "tls.crt", None), (tmp_path / "tls.crt", tmp_path / "tls.key")]:
        with pytest.raises(InputError, match="certificate"):
            transport("127.0.0.1", certificate, key, plain_http=False)
