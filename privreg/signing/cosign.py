"""Running the cosign program, which talks to key management services and to Sigstore.

bundle = sign_blob(data, [f"--key={uri}", *NO_LOG])
"""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from privreg.errors import InputError, RunError, SignatureError
from privreg.signing.content import Content

# Which flags keep a signature out of the public log differs from one release to the next.
CHECKED_VERSIONS = ("3.0.4",)
NO_LOG = ("--use-signing-config=false", "--tlog-upload=false")
TIME_LIMIT_S = 120.0

_INSTALL = f"KMS and keyless signers need cosign {' or '.join(CHECKED_VERSIONS)} on PATH."
_NO_ROOT = "trusted root is required when using new bundle format"
"""All that cosign gives as its error when TUF did not deliver one."""
# Kills its process group when its input closes, as it does even if this process is killed.
_REAPER = "import os, signal; os.read(0, 1); os.killpg(0, signal.SIGKILL)"


def _environment() -> dict[str, str]:
    """cosign takes any flag from a COSIGN_ variable, such as one that skips the log, and roots from SIGSTORE_ ones."""
    return {
        name: value
        for name, value in os.environ.items()
        if name == "SIGSTORE_ID_TOKEN" or not name.startswith(("COSIGN_", "SIGSTORE_"))
    }


def _input(file: BinaryIO) -> dict[str, Any]:
    if isinstance(file, io.BytesIO):
        return {"input": file.getvalue()}
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return {"stdin": file}


def _failure(name: str, result: subprocess.CompletedProcess[bytes]) -> RunError | SignatureError:
    """A `RunError` where cosign never judged the signature, so that no verdict blames the evidence."""
    if result.returncode < 0:
        return RunError(f"{name}: was killed by signal {-result.returncode}")
    said = " ".join(result.stderr.decode(errors="replace").rpartition("error during command execution:")[2].split())
    if said == _NO_ROOT:
        return RunError(
            f"{name}: could not fetch Sigstore's trusted root",
            "Check the network, or name sigstore.trusted_root in the trust file.",
        )
    return SignatureError(f"{name}: {said[:600] or f'exit code {result.returncode}'}")


def _execute(command: Sequence[str], data: bytes | Content = b"") -> bytes:
    """Run within the time limit. Neither cosign nor a credential helper that it started outlives the call."""
    with (
        Content.of(data).open() as file,
        subprocess.Popen([sys.executable, "-ISc", _REAPER], stdin=subprocess.PIPE, process_group=0) as reaper,
    ):
        try:
            result = subprocess.run(
                command,
                **_input(file),
                capture_output=True,
                env=_environment(),
                process_group=reaper.pid,
                timeout=TIME_LIMIT_S,
            )
        except subprocess.TimeoutExpired:
            raise RunError(f"cosign {command[1]}: gave no answer in {TIME_LIMIT_S:g} s, and was stopped") from None
    if result.returncode:
        raise _failure(f"cosign {command[1]}", result)
    return result.stdout


@cache
def _checked(path: str) -> str:
    found = re.search(rb"^GitVersion:\s+v?([^+\s]+)", _execute([path, "version"]), re.MULTILINE)
    version = found[1].decode(errors="replace") if found else "unknown"
    if version not in CHECKED_VERSIONS:
        raise InputError(f"{path}: is version {version}, whose flags privreg has not been checked against", _INSTALL)
    return path


def program() -> str:
    if (path := shutil.which("cosign")) is None:
        raise InputError("cosign is not installed", _INSTALL)
    return _checked(path)


def run(arguments: Sequence[str], *, data: bytes | Content = b"", files: Mapping[str, bytes] = {}) -> bytes:
    """cosign's output. `data` is its input, and each of `files` a flag that names a private copy of those bytes."""
    with tempfile.TemporaryDirectory(prefix="privreg-") as folder:
        for flag, content in files.items():
            Path(folder, flag).write_bytes(content)
        return _execute([program(), *arguments, *(f"--{flag}={Path(folder, flag)}" for flag in files)], data)


def sign_blob(data: Content, flags: Sequence[str], files: Mapping[str, bytes] = {}) -> bytes:
    with tempfile.TemporaryDirectory(prefix="privreg-") as folder:
        bundle = Path(folder, "bundle")
        run(["sign-blob", "-", "--yes", f"--bundle={bundle}", *flags], data=data, files=files)
        return bundle.read_bytes()
