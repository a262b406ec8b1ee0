"""How cosign is run. A script takes its place, to hang or to be another version."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from privreg.errors import InputError, RunError
from privreg.signing import cosign
from privreg.signing.keys import locate
from privreg.signing.signer import load_signer

HANG = 'sleep 600 & echo $$ $! > "$0.started"; mv "$0.started" "$0.pids"; wait'
URIS = [
    "gcpkms://projects/p/locations/global/keyRings/r/cryptoKeys/k/versions/1",
    "awskms:///alias/k",
    "azurekms://vault.example/k",
    "hashivault://k; $(exit 1) --tlog-upload",
]


@pytest.fixture
def install(tmp_path, monkeypatch):
    def write(script, version="v3.0.4"):
        path = tmp_path / "cosign"
        path.write_text(f'#!/bin/sh\n[ "$1" = version ] && echo "GitVersion:    {version}" && exit\n{script}\n')
        path.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    return write


def soon(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except FileNotFoundError, ProcessLookupError:
        return True


def test_a_hung_signer_is_stopped_with_its_children(install, tmp_path, monkeypatch):
    install(HANG)
    cosign.program()
    monkeypatch.setattr(cosign, "TIME_LIMIT_S", 1)
    with pytest.raises(RunError, match="gave no answer in 1 s"):
        load_signer("hashivault://gate")
    script, child = (tmp_path / "cosign.pids").read_text().split()
    assert soon(lambda: has_ended(script) and has_ended(child))


def test_a_killed_cosign_has_refused_no_signature(install):
    install("kill -KILL $$")
    with pytest.raises(RunError, match="verify-blob: was killed by signal 9"):
        cosign.run(["verify-blob"])


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_stopping_privreg_stops_the_signer(install, tmp_path, stop):
    install(HANG)
    command = [sys.executable, "-m", "privreg", "sign", __file__, "--key", "hashivault://gate"]
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(tmp_path)}) as process:
        started = soon((tmp_path / "cosign.pids").exists)
        getattr(process, stop)()
    script, child = (tmp_path / "cosign.pids").read_text().split()
    assert started and soon(lambda: has_ended(script) and has_ended(child))


@pytest.mark.parametrize("version", ["v2.6.0", "v3.0.2", "v3.0.40", "v3.0.4-rc.1", "v3.1.0", "devel", ""])
def test_an_unchecked_version_is_never_asked_to_sign(install, tmp_path, version):
    install('touch "$0.ran"', version)
    with pytest.raises(InputError, match=r"has not been checked against\n.*need cosign 3\.0\.4"):
        load_signer("hashivault://gate")
    assert not (tmp_path / "cosign.ran").exists()


def test_a_missing_cosign_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="cosign is not installed"):
        load_signer("hashivault://gate")


@pytest.mark.parametrize("uri", URIS)
def test_a_kms_uri_reaches_cosign_as_one_argument(install, tmp_path, uri):
    install('printf "%s\\n" "$@" > "$0.arguments"; exit 7')
    with pytest.raises(InputError, match="cosign public-key: exit code 7"):
        load_signer(locate(uri, tmp_path))
    assert (tmp_path / "cosign.arguments").read_text().splitlines() == ["public-key", f"--key={uri}"]


def test_another_scheme_is_refused_with_the_forms_that_work(install, tmp_path):
    install('touch "$0.ran"')
    with pytest.raises(InputError, match=r"vault:// keys are not supported\n.*hashivault://.*keyless"):
        load_signer("vault://gate")
    assert not (tmp_path / "cosign.ran").exists()
