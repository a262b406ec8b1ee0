"""Stores and registries that are cut off or slow, and training processes that fail or are stopped."""

# ruff: noqa: F401, F811 (fixtures are imported)
import errno
import itertools
import os
import signal
import tempfile
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
import stores
import torch
from registry_sites import gate, kubeflow

from privreg import storage
from privreg.errors import PrivregError
from privreg.registry import open_registry
from privreg.registry.base import RegistryError
from privreg.registry.reference import parse_reference
from privreg.training import distributed


def test_a_registry_that_is_cut_off_before_each_reply_to_a_write(kubeflow, monkeypatch):
    verdict, answer = kubeflow.gate.verdict(), kubeflow.backend.answer
    for room in itertools.count():
        kubeflow.name = f"cut{room}"

        def cut(method, *request, writes=itertools.count(), room=room):  # noqa: B008
            if method == "GET" or next(writes) < room:
                return answer(method, *request)
            answer(method, *request)
            raise ConnectionAbortedError

        with monkeypatch.context() as patch, suppress(RegistryError):
            patch.setattr(kubeflow.backend, "answer", cut)
            kubeflow.annotate(verdict)
            break
        assert ("pass", True) not in kubeflow.said() or kubeflow.verify()
        assert kubeflow.annotate(verdict).approved and kubeflow.verify()
        assert (len(kubeflow.versions()), len(kubeflow.entries())) == (1, 1)
    assert room >= 6


def test_a_proxys_404_is_not_the_end_of_a_list(kubeflow):
    with (
        stores.answering(lambda request, body: (404, b"<html>Not Found</html>")) as port,
        pytest.raises(RegistryError, match="404"),
        open_registry(parse_reference(f"kubeflow+http://127.0.0.1:{port}")) as registry,
    ):
        registry.attempts("0" * 64)


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_a_download_that_is_cut_short_is_no_file(scheme, monkeypatch):
    def answer(request, body):
        if request.command == "HEAD" or (scheme == "gs" and "alt=media" not in request.path):
            return 200, b"" if scheme == "s3" else b'{"name": "scores.csv"}'
        request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\nsample_id\n")
        raise ConnectionAbortedError

    with stores.answering(answer) as port, (stores.s3_at if scheme == "s3" else stores.gcs_at)(port):
        monkeypatch.setattr("privreg.storage.gcs.RETRY_SECONDS", 0.01)
        monkeypatch.setattr(storage.ObjectPath, "is_file", lambda path: True)
        with pytest.raises(storage.StoreError):
            storage.read(storage.locate(f"{scheme}://models/scores.csv"))


def test_a_download_with_no_room_is_a_fault_of_the_store(monkeypatch):
    with stores.gcs_with_preconditions() as bucket:
        storage.create(bucket / "scores.csv", b"sample_id\n")
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda: Path("/dev/full").open("w+b", buffering=0))  # noqa: SIM115
        with pytest.raises(storage.StoreError, match="No space left"):
            storage.read(bucket / "scores.csv")


def test_an_upload_that_keeps_moving_may_outlast_the_limit_for_connecting(monkeypatch):
    size, received = 8 << 20, []

    def hesitate(request, parse=BaseHTTPRequestHandler.parse_request):
        time.sleep(0.5)
        return parse(request)

    def answer(request, body):
        received.append(len(body))
        return 200, b"{}"

    with stores.answering(answer) as port, stores.gcs_at(port):
        monkeypatch.setattr(BaseHTTPRequestHandler, "parse_request", hesitate)
        monkeypatch.setattr("privreg.storage.gcs.CONNECT_SECONDS", 0.1)
        monkeypatch.setattr("privreg.storage.gcs.RETRY_SECONDS", 0.1)
        storage.replace(storage.locate("gs://models/checkpoint"), bytes(size))
    assert max(received) > size


def wait_for_the_other(folder, launcher):
    """The first process finds its disk full, or has its launcher interrupted."""
    Path(folder, str(os.getpid())).touch()
    torch.distributed.barrier()
    if distributed.rank():
        time.sleep(60)
    if not launcher:
        raise storage.StoreError(f"checkpoint: cannot be written ({os.strerror(errno.ENOSPC)})")
    os.kill(launcher, signal.SIGINT)
    time.sleep(60)


@pytest.mark.parametrize("interrupted", [False, True])
def test_training_processes_stop_together_and_say_why(interrupted, tmp_path):
    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt) if interrupted else pytest.raises(PrivregError, match="No space left"):
        distributed.launch(2, torch.device("cpu"), wait_for_the_other, tmp_path, interrupted and os.getpid())
    assert [Path("/proc", file.name).exists() for file in tmp_path.iterdir()] == [False, False]
    assert signal.getsignal(signal.SIGINT) is handler
