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


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def show(rows):
    print("| work | against | privreg | theirs | ratio |\n|---|---|---|---|---|")
    for work, peer, ours, theirs, ratio in rows:
        print(f"| {work} | {peer} | {duration(ours)} | {duration(theirs)} | {ratio:,.{0 if ratio >= 100 else 2}f}x |")


def show_times(columns):
    print("| feature |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for name in max(columns.values(), key=len):
        cells = (duration(times[name]) if name in times else "" for times in columns.values())
        print(f"| {name} |", " | ".join(cells), "|")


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
