"""Running the pipeline on this machine, with KFP's own runner: each task is a process."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from privreg import storage
from privreg.errors import InputError
from privreg.progress import Listener, find_event

WORK = ".work-"
"""Starts the name of the folder, beside the log, that holds a run's artifacts."""


@dataclass(frozen=True)
class LocalRun:
    root: Path
    errors: list[str]

    def succeeded(self, task: str) -> bool:
        """`task` may be a glob."""
        return any(self.root.glob(f"*/{task}/executor_output.json"))

    def outputs(self, name: str) -> list[Path]:
        """The folders of every output artifact with this name, from tasks that finished."""
        return [folder for folder in self.root.glob(f"*/*/{name}") if self.succeeded(folder.parent.name)]


def _argument(name: str, target: storage.Location | str, links: Path) -> str:
    """KFP rewrites "python3" and its own placeholders wherever they stand in an argument, and reads no store.

    So it is shown a link or a private copy with a plain name. That keeps a suffix which says how to decompress.
    """
    if isinstance(target, str):
        if "python3" in target or "{{$" in target:
            raise InputError(
                f"{name}: holds `python3` or `{{{{$`, which KFP's local runner would rewrite",
                "Use an address without it.",
            )
        return target
    link = links / (name + (".gz" if target.suffix.lower() == ".gz" else ""))
    if isinstance(target, Path):
        link.symlink_to(target.absolute())
    else:
        storage.copy(target, link, private=True)
    return str(link)


@contextmanager
def run_locally(
    *,
    paths: dict[str, storage.Location | str],
    policy_sha256: str,
    device: str,
    replays: bool,
    environment: dict[str, str],
    log: Path,
    listener: Listener,
) -> Iterator[LocalRun]:
    """Run the graph with `paths` as its parameters, where a `str` is a reference that is passed on as it is.

    Artifacts hold the data, and last only for the block.
    """
    with (
        tempfile.TemporaryDirectory(prefix="privreg-") as links,
        tempfile.TemporaryDirectory(prefix=WORK, dir=log.parent) as work,
        log.open("a", encoding="utf-8") as log_file,
    ):
        root = _argument("root", Path(work), Path(links))
        arguments = {name: _argument(name, target, Path(links)) for name, target in paths.items()}
        request = {
            "root": root,
            "device": device,
            "replays": replays,
            "arguments": {**arguments, "policy_sha256": policy_sha256},
        }
        run = LocalRun(Path(work), [])
        with subprocess.Popen(
            [sys.executable, "-u", "-m", "privreg.platforms.local_runner"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            cwd=links,
            env={**os.environ, **environment, "TMPDIR": links},
            start_new_session=True,
        ) as process:
            assert process.stdin and process.stdout
            try:
                # The pipe stays open: if this process is killed, its closing stops the run.
                print(json.dumps(request), file=process.stdin, flush=True)
                for line in process.stdout:
                    log_file.write(line)
                    if event := find_event(line):
                        run.errors.append(event.text) if event.kind == "error" else listener(event)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
        yield run
