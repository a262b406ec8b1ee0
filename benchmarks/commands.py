"""Wall time of each feature from the command line, from Python and as a component, on a small and a large table.

Python times are with imports done. To time another feature, yield its `Step` from `steps`.

    python benchmarks/commands.py [--rows 2000 200000] [--epochs 5]
"""

import argparse
import itertools
import re
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import redirect_stdout
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from inprocess import changed, run_steps
from pyarrow import csv
from timing import show_times, timed

import privreg
from privreg.errors import NotApprovedError
from privreg.project.config import load_project
from privreg.project.init import render_config

_FAIL = 3


class Step(NamedTuple):
    command: str
    arguments: list
    options: dict
    title: str = ""
    function: str = ""
    """Its name in Python, if that is not the command's."""
    flags: dict | None = None
    """Its options on the command line, if they are spelt differently."""


def write_table(path, rows):
    rng = np.random.default_rng(rows)
    columns = {f"x{index}": rng.normal(size=rows).round(3) for index in range(20)}
    columns |= {f"c{index}": rng.choice(list("abcdefgh"), rows) for index in range(5)}
    label = np.digitize(columns["x0"] + columns["x1"] + rng.normal(size=rows), [-1, 1])
    csv.write_csv(pa.table(columns | {"label": label}), path)


def edit(folder, **sections):
    (folder / "privreg.yaml").write_bytes(render_config(changed(load_project(folder), **sections).config))


def steps(folder, table, epochs):
    """Each is run before the next is asked for. What happens in between is not timed."""
    out, trust, key = folder / "out", {"trust": folder / "trust.yaml"}, {"key": folder / "keys/gate.key"}
    verdict, model = out / "verdict.json", out / "evidence/candidate_model.safetensors"
    checked = trust | {"model": model}
    yield Step("init", [folder], {"data": table, "label": "label"})
    edit(folder, training={"epochs": epochs})
    yield Step("plan", [folder], {})
    yield Step("approve", [folder], {})
    yield Step("run", [folder], {"out": out})
    yield Step("evaluate", [out / "evidence"], trust | key | {"out": folder / "evaluated"})
    yield Step("verify", [verdict], checked)
    yield Step("annotate", [verdict], checked | {"registry": folder / "another"})
    yield Step("replay", [folder], {"run": out})
    yield Step("report", [verdict], trust | {"out": folder / "reported"}, function="write_report")
    yield Step("attest", [verdict], checked | key | {"out": folder / "attested"})
    yield Step("", [model], {}, "load_model", "load_model")
    pair = {"baseline": out / "evidence/baseline_model.safetensors", "candidate": model}
    yield Step("score", [folder], pair | {"out": folder / "scored"}, "score, with the references reused")
    yield Step("audit", [model], {"project": folder}, function="audit_model")
    grid = {"grid": {"input_noise": [0.5]}}
    yield Step("search", [folder], grid, "search, one trial", flags={"try": "input_noise=0.5"})
    edit(folder, profile={"strength": 0.7})
    privreg.approve(folder)
    yield Step("run", [folder], {"out": folder / "second"}, "run, with the baseline reused")
    yield Step("diff", [verdict, folder / "second/verdict.json"], trust)


def from_the_command_line(step):
    flags = [f"--{name}={value}" for name, value in (step.flags or step.options).items()] + ["--yes"] * (
        step.command == "approve"
    )
    command = [sys.executable, "-m", "privreg", step.command, *step.arguments, *flags]
    result = subprocess.run(command, capture_output=True, text=True)
    # A verdict may be a fail, but a replay must match.
    assert result.returncode in (0, _FAIL * (step.command != "replay")), result.stderr


def from_python(step):
    try:
        getattr(privreg, step.function or step.command)(*step.arguments, **step.options)
    except NotApprovedError as error:
        assert error.exit_code == _FAIL, error


def components(log):
    """All of a component's tasks together. The first few also wait for the run's imports."""
    events = re.findall(r"^(\S+) - \w+ - (?:Executing task|Pipeline) \S*?'([a-z-]+?)(?:-\d+)?'", log.read_text(), re.M)
    seconds = Counter()
    for (start, name), (end, _) in itertools.pairwise(events):
        gap = datetime.strptime(end, "%H:%M:%S.%f") - datetime.strptime(start, "%H:%M:%S.%f")
        seconds[f"component `{name.replace('-', '_')}`"] += gap.total_seconds() % 86_400
    del seconds["component `importer`"]
    return dict(sorted(seconds.items()))


def warm_up(root):
    for name in privreg.__all__:
        getattr(privreg, name)
    write_table(table := root / "warm.csv", 2000)
    run_steps(changed(privreg.init(root / "warm", data=table, label="label"), training={"epochs": 1}), root / "out")


def measure(sizes=(2_000, 200_000), epochs=5):
    """Seconds by column, and then by feature."""
    columns = {}
    with tempfile.TemporaryDirectory() as temporary:
        with redirect_stdout(None):
            warm_up(root := Path(temporary))
        for rows in sizes:
            write_table(table := root / f"{rows}.csv", rows)
            for interface, call in {"CLI": from_the_command_line, "Python": from_python}.items():
                folder = root / f"{interface}-{rows}"
                columns[f"{rows:,} rows, {interface}"] = {
                    step.title or step.command: timed(call, step)[0]
                    for step in steps(folder, table, epochs)
                    if step.command or call is from_python
                } | components(folder / "out/pipeline.log")
    return columns


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000, 200_000])
    parser.add_argument("--epochs", type=int, default=5)
    options = parser.parse_args()
    show_times(measure(options.rows, options.epochs))


if __name__ == "__main__":
    main()
