"""What every component does round its step: typed artifacts in and out, and errors without tracebacks.

An artifact is a folder. Its metadata holds its kind, one digest of its files, and the policy it was made under.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Protocol

from privreg import storage
from privreg.contracts.document import canonical, sha256
from privreg.deadline import time_limit
from privreg.errors import InputError, NotApprovedError, PrivregError
from privreg.progress import Event
from privreg.signing.publish import VERDICT
from privreg.steps import host

Kind = Literal[
    "dataset",
    "model",
    "references",
    "scores",
    "exposure",
    "utility",
    "signed",
    "evidence",
    "verdict",
    "dp_audit",
    "remeasured",
]


class Artifact(Protocol):
    path: str
    metadata: dict[str, Any]


def _digest(folder: Path) -> str:
    """One string for all the files, because Kubeflow hands a mapping in metadata back in another shape."""
    return sha256(canonical({path.name: storage.file_sha256(path) for path in folder.iterdir()}))


def _fill(artifact: Path, made: Path) -> None:
    """A retry finds what its last try left. A verdict is the first to go, and the last to come back."""
    artifact.mkdir(mode=0o700, parents=True, exist_ok=True)
    for file in sorted(artifact.iterdir(), key=lambda file: file.name != VERDICT):
        file.unlink()
    for file in sorted(made.iterdir(), key=lambda file: file.name == VERDICT):
        shutil.copyfile(file, artifact / file.name)


class Task:
    def __init__(self, policy_sha256: str, scratch: Path) -> None:
        self.policy_sha256, self.scratch = policy_sha256, scratch
        self.outputs: list[tuple[Artifact, Kind, Path]] = []

    def read(self, artifact: Artifact, kind: Kind) -> Path:
        """The artifact's folder, once its kind is right and its bytes hash as they did when it was made."""
        folder = Path(artifact.path)
        if (found := artifact.metadata.get("privreg_kind")) != kind:
            raise InputError(f"expected a {kind} artifact, and got {found or 'an untyped one'}")
        if artifact.metadata.get("policy_sha256") != self.policy_sha256:
            raise InputError(f"the {kind} artifact was made under another policy")
        if not folder.is_dir() or _digest(folder) != artifact.metadata.get("sha256"):
            raise InputError(f"the {kind} artifact has changed since it was made", "Submit again with --no-cache.")
        return folder

    def write(self, artifact: Artifact, kind: Kind) -> Path:
        """A folder that becomes the artifact if the task succeeds.

        It is on local disk: Vertex's artifact paths are a mounted bucket, which cannot create a file atomically.
        """
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        self.outputs.append((artifact, kind, folder))
        return folder

    def finish(self) -> None:
        for artifact, kind, folder in self.outputs:
            _fill(Path(artifact.path), folder)
            artifact.metadata.update(privreg_kind=kind, policy_sha256=self.policy_sha256, sha256=_digest(folder))


@contextmanager
def task(policy_sha256: str = "") -> Iterator[Task]:
    try:
        with time_limit(host.time_limit(), "the task"), tempfile.TemporaryDirectory() as scratch:
            yield (running := Task(policy_sha256, Path(scratch)))
            running.finish()
    except PrivregError as error:
        Event("error", str(error)).announce()
        sys.exit(error.exit_code if isinstance(error, NotApprovedError) else 1)
    except OSError as error:
        # Its file's name might be a record's id, so only the task's log has it.
        Event("error", f"a task could not read or write ({error.strerror or type(error).__name__})").announce()
        raise
