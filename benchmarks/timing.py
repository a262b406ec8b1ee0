"""What the speed benchmarks share: timing a call or a process, and the rows that they return."""

import os
import subprocess
import time
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    peer: str
    ours: float
    theirs: float
    ratio: float
    """`theirs / ours`, so above 1 privreg is the quicker."""


def row(work, peer, ours, theirs):
    return Row(work, peer, float(ours), float(theirs), float(theirs / ours))


def show(rows):
    print("| work | against | privreg | theirs | ratio |\n|---|---|---|---|---|")
    for work, peer, ours, theirs, ratio in rows:
        print(f"| {work} | {peer} | {ours:.3f} s | {theirs:.3f} s | {ratio:,.{0 if ratio >= 100 else 2}f}x |")


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


class Finished(NamedTuple):
    seconds: float
    peak_gib: float
    output: str


def process(command):
    """Run a command that must succeed. Python may keep its bytecode, as it does for an installed package."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    start = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
        output = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == 0, output
    return Finished(time.perf_counter() - start, usage.ru_maxrss / 2**20, output)
