"""Paths and files behave alike on disk, in SeaweedFS and in a GCS emulator, and a store's failures are told clearly."""

import io
import re
import socket
import subprocess
import sys
import time
import tracemalloc
from contextlib import nullcontext
from pathlib import Path

import pytest
import stores
from support import cli

import privreg
from privreg import storage
from privreg.contracts.document import sha256
from privreg.errors import AlreadyExistsError, InputError
from privreg.storage.objects import connect

s3 = stores.for_module(stores.seaweedfs)
gs = stores.for_module(stores.gcs_emulator)


@pytest.fixture(params=["tmp_path", "s3", "gs"])
def place(request, tmp_path):
    return request.getfixturevalue(request.param) / tmp_path.name


def test_an_object_path_is_taken_apart_like_a_path():
    path = storage.locate("S3://models//a b/./c.tar.gz/")
    assert (str(path), path.name, path.stem, path.suffix) == ("s3://models/a b/c.tar.gz", "c.tar.gz", "c.tar", ".gz")
    assert str(path.with_name("d")) == "s3://models/a b/d"
    assert str(path.parent.parent) == str(path.parent.parent.parent) == "s3://models"
    assert storage.locate(str(path)) == storage.locate(path) == path.absolute()


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("keys/gate.pub", "gs://models/trust/keys/gate.pub"),
        ("../gate.pub", "gs://models/gate.pub"),
        ("s3://other/gate.pub", "s3://other/gate.pub"),
        ("/etc/gate.pub", "/etc/gate.pub"),
    ],
)
def test_a_relative_path_starts_from_a_folder_in_a_store(typed, found):
    assert str(storage.locate(typed, storage.locate("gs://models/trust"))) == found


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ("http://me:hunter2@127.0.0.1/a", "http:// is not a kind of path"),
        ("minio://models/a", "set AWS_ENDPOINT_URL_S3"),
        ("s3://me:hunter2@models/a", "followed by a bucket's name"),
        ("gs:///a", "followed by a bucket's name"),
        ("s3:/models/a", "lacks a slash"),
        ("s3://models/a/../../b", "leads out of its bucket"),
    ],
)
def test_a_bad_address_is_refused_without_its_password(typed, problem):
    with pytest.raises(InputError, match=problem) as caught:
        storage.locate(typed)
    assert "hunter2" not in str(caught.value)


def test_an_address_never_becomes_a_local_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="cannot be used here"):
        storage.create(Path("minio://models/a"), b"1")
    with pytest.raises(InputError, match="needs a local path"):
        privreg.init("s3://models/churn", data="churn.csv", label="churn")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["plain", "a b+c%20?d#é[1].csv"])
@pytest.mark.parametrize("data", [b"", b"\0\xff\r\n"])
def test_a_file_is_created_once(place, name, data):
    path = place / name
    storage.create(path, data)
    storage.create(path, data)
    with pytest.raises(AlreadyExistsError, match="never overwrites"):
        storage.create(path, b"other")
    assert (storage.read(path), storage.file_sha256(path)) == (data, sha256(data))
    assert list(place.iterdir()) == [path]


def test_a_large_file_is_copied_whole_and_once_without_being_held(place, tmp_path):
    data, source, back = bytes(range(251)) * 240_000, tmp_path / "source", tmp_path / "back"
    storage.create(source, data)
    storage.make_folder(place)
    tracemalloc.start()
    storage.copy(source, place / "model")
    storage.copy(place / "model", back, private=True)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 0.7 * len(data)
    assert (storage.file_sha256(back), back.stat().st_mode & 0o777) == (sha256(data), 0o600)
    storage.copy(back, place / "model")
    source.write_bytes(b"other")
    with pytest.raises(AlreadyExistsError, match="never overwrites"):
        storage.copy(source, place / "model")
    with pytest.raises(InputError, match="absent: no such file"):
        storage.copy(place / "absent", tmp_path / "none")
    assert not (tmp_path / "none").exists()


def test_a_read_is_never_stale(place):
    path = place / "verdict.json"
    for data in (b"pass", b"fail"):
        storage.replace(path, data)
        assert (storage.read(path), storage.file_sha256(path)) == (data, sha256(data))
    path.unlink()
    path.unlink(missing_ok=True)
    with pytest.raises(InputError, match="no such file"):
        storage.read(path)


def test_folders_are_listed_one_level_at_a_time(place):
    for name in ("run/model.bin", "run/model.bin.sig", "run/deep/x.json", "run/deeper/y.json", "run2/model.bin"):
        storage.create(place / name, b"1")
    run = place / "run"
    storage.make_folder(run)
    assert sorted(path.name for path in run.iterdir()) == ["deep", "deeper", "model.bin", "model.bin.sig"]
    assert sorted(run.glob("*.bin")) == [run / "model.bin"]
    assert sorted(place.glob("*/*/x.json")) == [run / "deep/x.json"]
    kinds = [(path.exists(), path.is_file(), path.is_dir()) for path in (run, run / "model.bin", run / "model")]
    assert kinds == [(True, False, True), (True, True, False), (False, False, False)]
    with pytest.raises(InputError, match="is not a regular file"):
        storage.read(run)


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_a_missing_bucket_is_not_a_missing_file(request, scheme):
    assert request.getfixturevalue(scheme).is_dir()
    path = storage.locate(f"{scheme}://misspelt/a")
    for use in (storage.read, storage.make_folder, storage.ObjectPath.exists, storage.ObjectPath.iterdir):
        with pytest.raises(storage.StoreError, match="there is no bucket misspelt"):
            use(path)


@pytest.mark.parametrize(
    ("variables", "problem"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "hunter2"}, "access was denied"),
        ({"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}, "no S3 credentials"),
        ({"AWS_PROFILE": "absent"}, "no S3 credentials"),
        ({"AWS_ENDPOINT_URL_S3": "hunter2"}, "AWS_ENDPOINT_URL_S3"),
    ],
)
def test_bad_s3_settings_are_not_a_missing_file(s3, variables, problem):
    with stores.environment(**variables), pytest.raises(storage.StoreError, match=problem) as caught:
        (s3 / "a").exists()
    assert "hunter2" not in str(caught.value)


def test_a_reader_cannot_write(s3):
    storage.create(s3 / "shared", b"1")
    with stores.environment(**stores.READER):
        storage.discard(s3 / "shared")
        assert storage.read(s3 / "shared") == b"1"
        with pytest.raises(storage.StoreError, match="cannot be written: access was denied"):
            storage.make_folder(s3 / "out")


def test_google_credentials_that_are_missing_or_refused(tmp_path):
    path = storage.locate("gs://models/a")
    with stores.answering(lambda *request: stores.gcs_error(403)) as port, stores.gcs_at(port):
        for use in (storage.read, storage.ObjectPath.exists):
            with pytest.raises(storage.StoreError, match=r"denied \(403\)"):
                use(path)
        with (
            stores.environment(
                STORAGE_EMULATOR_HOST=None,
                API_ENDPOINT_OVERRIDE=f"http://127.0.0.1:{port}",
                GOOGLE_APPLICATION_CREDENTIALS=str(tmp_path / "absent.json"),
            ),
            pytest.raises(storage.StoreError, match="no usable Google credentials"),
        ):
            storage.read(path)


@pytest.mark.parametrize("listening", [False, True], ids=["refusing", "silent"])
@pytest.mark.parametrize(("scheme", "at"), [("s3", stores.s3_at), ("gs", stores.gcs_at)])
def test_a_store_that_does_not_answer_is_given_up_on(scheme, at, listening, monkeypatch):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listening:
            server.listen()
        with at(server.getsockname()[1]):
            monkeypatch.setattr(f"privreg.storage.{storage.SCHEMES[scheme]}.READ_SECONDS", 0.2)
            monkeypatch.setattr(
                *{"s3": ("privreg.storage.s3.ATTEMPTS", 1), "gs": ("privreg.storage.gcs.RETRY_SECONDS", 0.01)}[scheme]
            )
            started = time.monotonic()
            with pytest.raises(storage.StoreError, match=f"{scheme}://models/a: cannot be read: the store did not"):
                storage.read(storage.locate(f"{scheme}://models/a"))
    assert time.monotonic() - started < 10


@pytest.mark.parametrize("store", ["s3", "gs"])
def test_the_precondition_refuses_a_second_upload(request, store):
    with nullcontext(request.getfixturevalue("s3")) if store == "s3" else stores.gcs_with_preconditions() as bucket:
        made = [
            connect(store).upload(bucket.bucket, "once", io.BytesIO(data), once=True) for data in (b"first", b"second")
        ]
        assert (made, storage.read(bucket / "once")) == ([True, False], b"first")


@pytest.mark.parametrize("overlap", [(409, "ConditionalRequestConflict"), (500, "InternalError")])
def test_the_loser_of_an_s3_race_asks_again(overlap):
    answers = [overlap, (412, "PreconditionFailed")]

    def answer(request, body):
        status, code = answers.pop(0)
        return status, f"<Error><Code>{code}</Code></Error>".encode()

    with stores.answering(answer) as port, stores.s3_at(port):
        assert connect("s3").upload("models", "a", io.BytesIO(b"mine"), once=True) is False
    assert not answers


def test_a_missing_client_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    monkeypatch.delitem(sys.modules, "privreg.storage.s3", raising=False)
    with stores.environment(), pytest.raises(InputError, match=re.escape("pip install 'privreg[s3]'")):
        storage.read(storage.locate("s3://models/a"))


def test_verifying_local_files_imports_no_client():
    check = "import sys, privreg.steps.verify; print({'boto3', 'botocore', 'google.cloud.storage'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stdout == "set()\n"


def test_the_command_line_explains_an_unknown_scheme(signers, tmp_path):
    done = cli("sign", "minio://models/a", "--key", signers.key("scorer"), cwd=tmp_path)
    assert done.returncode == 1 and done.stderr.startswith("error: minio:// is not a kind of path")
