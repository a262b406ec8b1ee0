"""Imports the libraries once for a local run, and forks a fresh process for each task.

The server itself runs no task, so it never holds a key, a row or a team's code for a later task to inherit.
It only imports: a library that had started its threads, or CUDA, would not survive the fork.
"""

import atexit
import gc
import importlib
import marshal
import os
import runpy
import select
import shlex
import socket
import subprocess
import sys
import traceback
from contextlib import suppress
from pathlib import Path

# In the run's private folder. It is relative because a socket's path must be short.
_ADDRESS = "tasks.socket"
# In the order that a run needs them.
_PRELOADED = (
    "kfp.dsl.executor_main",
    *(f"privreg.steps.{step}" for step in ("task", "approval", "attempts", "prepare")),
    "torch",
    *(f"privreg.steps.{step}" for step in ("train", "score", "utility", "sign", "evaluate", "annotate")),
    "privreg.evaluation.decision",
    "privreg.report.verdict_page",
)


def start() -> str:
    """Start a server in this process's group and folder. Returns a shell's words for a Python that uses it."""
    with socket.create_server(_ADDRESS, family=socket.AF_UNIX) as listener:
        subprocess.Popen(
            [sys.executable, "-u", "-m", __name__, str(listener.fileno())],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            # As KFP sets it for a task.
            env=os.environ | {"_KFP_RUNTIME": "true"},
        )
    return shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("local_python.py")), _ADDRESS])


def _fork_tasks(listener: socket.socket) -> socket.socket:
    """Returns only in a child, with its caller. The server imports while no task is waiting."""
    waiting = list(_PRELOADED)
    gc.disable()
    while True:
        while waiting and not select.select([listener], [], [], 0)[0]:
            # The task that needs it will report why it cannot be imported.
            with suppress(Exception):
                importlib.import_module(waiting.pop(0))
        caller, _ = listener.accept()
        gc.freeze()
        if not os.fork():
            gc.enable()
            return caller
        caller.close()
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def _run_task(caller: socket.socket) -> int:
    """Take the caller's streams, environment and command, and return the exit status."""
    for number, stream in enumerate(socket.recv_fds(caller, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    with caller.makefile("rb") as request:
        sys.argv, environment = marshal.loads(request.read())
    os.environ.update(environment)
    try:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return (stop.code or 0) % 256
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def main() -> None:
    finished: list[tuple[socket.socket, int]] = []

    # Registered first, it runs after every other exit handler, and spares the task from unloading the libraries.
    @atexit.register
    def report() -> None:
        for caller, status in finished:
            caller.sendall(bytes([status]))
            os._exit(status)

    with socket.socket(fileno=int(sys.argv[1])) as listener:
        listener.set_inheritable(False)
        caller = _fork_tasks(listener)
    finished.append((caller, _run_task(caller)))


if __name__ == "__main__":
    main()
