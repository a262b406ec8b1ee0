"""Object stores on loopback. Each context manager points the official client at its server, in this process and
in its children, and yields the address of an empty bucket.

with seaweedfs() as bucket:
    storage.create(bucket / "a", b"1")
"""

import atexit
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from email.parser import BytesParser
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from support import free_port, free_ports, program, require_loopback_only, unavailable

from privreg import storage
from privreg.storage.objects import connect

BUCKET = "models"
READER = {"AWS_ACCESS_KEY_ID": "reader", "AWS_SECRET_ACCESS_KEY": "reader-secret"}
"""An identity in `seaweedfs` that may only get and list."""


def require(module):
    require_loopback_only()
    if not find_spec(module):
        unavailable(f"{module} is not installed")


@contextmanager
def environment(**variables):
    """Clients are made anew under these variables. None removes one."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.delenv(name, raising=False) if value is None else patch.setenv(name, value)
        connect.cache_clear()
        try:
            yield
        finally:
            connect.cache_clear()


def s3_at(port):
    """No profile, real credential or metadata service is within the client's reach."""
    require("boto3")
    settings = {name: None for name in os.environ if name.startswith("AWS_")} | {
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "writer",
        "AWS_SECRET_ACCESS_KEY": "writer-secret",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    return environment(**settings, NO_PROXY="127.0.0.1", no_proxy="127.0.0.1")


def gcs_at(port):
    """With this variable set, Google's client is anonymous."""
    require("google.cloud.storage")
    return environment(STORAGE_EMULATOR_HOST=f"http://127.0.0.1:{port}", NO_PROXY="127.0.0.1", no_proxy="127.0.0.1")


def for_module(store):
    """A fixture that holds one of the stores below while a test file runs."""

    def bucket():
        with store() as address:
            yield address

    return pytest.fixture(scope="module")(bucket)


@contextmanager
def _running(command, folder, port):
    log = Path(folder, "log")
    with log.open("w") as output, subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + 90
            while not _listens(port):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
                time.sleep(0.1)
            yield
        finally:
            server.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _sockets_removed(ports):
    """SeaweedFS makes a Unix socket in /tmp for each port, and a killed one leaves them."""
    try:
        yield
    finally:
        for port in ports:
            for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                leftover.unlink(missing_ok=True)


@contextmanager
def seaweedfs_server():
    """Yield the port of a real S3 server, which checks credentials and honours `If-None-Match`."""
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    identities = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": f"{name}-secret"}], "actions": actions}
        for name, actions in {"writer": ["Admin", "Read", "List", "Write"], "reader": ["Read", "List"]}.items()
    ]
    command = [
        *(program("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *("-master.volumeSizeLimitMB=64", "-volume.max=500", "-volume.minFreeSpace=0"),
        *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    with tempfile.TemporaryDirectory(prefix="weed-") as folder:
        Path(folder, "s3.json").write_text(json.dumps({"identities": identities}))
        with _running(command, folder, ports["s3.port"]), _sockets_removed(ports.values()):
            yield ports["s3.port"]


@cache
def _shared_port():
    """A new server holds up writes for 15 s, so a test run has one, which stops when it ends."""
    require("boto3")
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(seaweedfs_server())


@contextmanager
def seaweedfs():
    with s3_at(_shared_port()):
        bucket = f"{BUCKET}-{secrets.token_hex(4)}"
        connect("s3").s3.create_bucket(Bucket=bucket)
        yield storage.locate(f"s3://{bucket}")


@contextmanager
def gcs_emulator():
    """gcp-storage-emulator. It ignores `ifGenerationMatch`, so it cannot settle a race."""
    require("gcp_storage_emulator")
    port = free_port()
    options = ["--host=127.0.0.1", f"--port={port}", f"--default-bucket={BUCKET}", "--in-memory", "--quiet"]
    command = [sys.executable, "-m", "gcp_storage_emulator", "start", *options]
    with tempfile.TemporaryDirectory() as folder, gcs_at(port), _running(command, folder, port):
        yield storage.locate(f"gs://{BUCKET}")


@contextmanager
def answering(answer):
    """Yield the port of an HTTP server whose `answer(request, body)` gives a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def respond(self):
            status, body = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = respond

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def gcs_error(status):
    return status, json.dumps({"error": {"code": status, "message": "refused"}}).encode()


@contextmanager
def gcs_with_preconditions():
    """A fake of the JSON API's get, list, delete and small upload.

    As https://cloud.google.com/storage/docs/request-preconditions says, an upload with `ifGenerationMatch=0`
    goes ahead only where there is no live object, and gets 412 otherwise.
    """
    objects, lock = {}, threading.Lock()

    def upload(request, body, query):
        message = BytesParser().parsebytes(f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode() + body)
        metadata, content = (part.get_payload(decode=True) for part in message.get_payload())
        name = json.loads(metadata)["name"]
        if query.get("ifGenerationMatch") == "0" and name in objects:
            return gcs_error(412)
        objects[name] = content
        return 200, metadata

    def answer(request, body):
        url = urlsplit(request.path)
        query, name = dict(parse_qsl(url.query)), unquote(url.path.partition("/o/")[2])
        with lock:
            if request.command == "POST":
                return upload(request, body, query)
            if url.path.endswith(f"/b/{BUCKET}/o"):
                prefix = query.get("prefix", "")
                below = {key.removeprefix(prefix).partition("/")[:2] for key in objects if key.startswith(prefix)}
                items = [{"name": prefix + child} for child, slash in below if not slash]
                prefixes = [prefix + child + slash for child, slash in below if slash]
                return 200, json.dumps({"items": items, "prefixes": prefixes}).encode()
            if name not in objects:
                return gcs_error(404)
            if request.command == "DELETE":
                del objects[name]
                return 204, b""
            return 200, objects[name] if query.get("alt") == "media" else json.dumps({"name": name}).encode()

    with answering(answer) as port, gcs_at(port):
        yield storage.locate(f"gs://{BUCKET}")
