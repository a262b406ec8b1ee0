"""The fork server behind a local run's tasks, and what stops it."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import privreg

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its tasks")

TASK = """
import atexit, json, os, sys
print(json.dumps({"pid": os.getpid(), "tainted": hasattr(sys, "taint"), "word": os.environ.get("WORD")}))
sys.taint = True
atexit.register(print, "cleaned up")
exec(sys.argv[1])
"""


@pytest.fixture(scope="module")
def run_task(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("server")).joinpath("some_task.py").write_text(TASK)
    command = [sys.executable, "-c", "from privreg.platforms.local_server import start; print(start())"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True, start_new_session=True) as starter:
        python = starter.stdout.read().strip()

        def run(code, **environment):
            shell = ["sh", "-c", f'{python} -m some_task "$0"', code]
            return subprocess.run(shell, cwd=folder, env=os.environ | environment, capture_output=True, text=True)

        yield run
        os.killpg(starter.pid, signal.SIGKILL)


def test_each_task_has_a_process_of_its_own(run_task):
    outputs = [run_task("pass", **environment).stdout.splitlines() for environment in ({"WORD": "é"}, {})]
    first, second = (json.loads(lines[0]) for lines in outputs)
    assert first["pid"] != second["pid"]
    assert (first["word"], second["word"], second["tainted"], outputs[0][1]) == ("é", None, False, "cleaned up")


@pytest.mark.parametrize(
    ("code", "status", "error"),
    [
        ("pass", 0, ""),
        ("sys.exit(3)", 3, ""),
        ("sys.exit('why')", 1, "why"),
        ("1 / 0", 1, "ZeroDivisionError"),
        ("os.kill(os.getpid(), 9)", 1, ""),
    ],
)
def test_a_task_succeeds_only_if_it_finishes(run_task, code, status, error):
    result = run_task(code)
    assert (result.returncode, error in result.stderr) == (status, True)


def test_what_the_server_imports_exists_and_is_safe_to_fork():
    code = """
import importlib, sys, threading, torch
from privreg.platforms.local_server import _PRELOADED
torch.cuda.is_available = torch.cuda.device_count = None
list(map(importlib.import_module, _PRELOADED))
print(threading.active_count(), "torch._dynamo" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "1 False\n"


def working_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found += [process] * (process / "cwd").readlink().is_relative_to(folder)
    return found


def test_killing_a_run_leaves_no_process(project, tmp_path):
    privreg.approve(project)
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "privreg", "run", project.folder, "--out", tmp_path / "out"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        assert any("approval" in line for line in process.stderr)
        assert len(working_in(scratch)) >= 2
        process.kill()
    time.sleep(0.5)
    assert not working_in(scratch)
