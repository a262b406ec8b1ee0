"""Every speed benchmark, as the Markdown of docs/benchmarks.md. Progress and failures go to standard error.

Each part runs in a process of its own. Exits 1 if one could not run. `--quick` only checks that they all do.

    python benchmarks/all.py --privacy-meter CHECKOUT --data ../shared/data [--only NAME] [--quick]
"""

import argparse
import importlib
import multiprocessing
import os
import platform
import re
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from importlib.metadata import version
from pathlib import Path

from timing import show, show_times

# The function that gives each part's figures, its options, and its options under --quick.
PARTS = {
    "references": ("reference_speed.compare", {}, {"references": 4, "epochs": 2}),
    "stacks": ("stack_speed.compare", {"references": 16, "epochs": 1}, {"references": 4, "epochs": 1, "rows": 1000}),
    "mechanisms": ("mechanism_speed.compare", {}, {"turns": 1}),
    "bootstrap": ("bootstrap.compare", {}, {"sizes": [2_000], "resamples": 50}),
    "evaluate": ("evaluate_speed.compare", {}, {"rows": 10_000, "peer_resamples": 20}),
    "verify": ("verify_speed.compare", {}, {"runs": 1}),
    "scale": ("scale.compare", {"rows": 1_000_000}, {"rows": 50_000}),
    "serving": ("serving.compare", {}, {"requests": 50}),
    "commands": ("commands.measure", {}, {"sizes": [2_000], "epochs": 1}),
}


def call(function, options):
    module, name = function.split(".")
    with redirect_stdout(sys.stderr):
        return getattr(importlib.import_module(module), name)(**options)


def hardware(device):
    described = Path("/proc/cpuinfo")
    names = re.findall(r"^model name\s*: (.+)", described.read_text(), re.M) if described.exists() else []
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    gibibytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    machine = f"{cores} cores of {names[0] if names else platform.machine()} and {gibibytes:.0f} GiB"
    if device == "cuda":
        machine += f", and one {importlib.import_module('torch').cuda.get_device_name()}"
    libraries = ", ".join(f"{name} {version(name)}" for name in ("torch", "scikit-learn", "numba", "kfp"))
    return f"Measured on {machine}, with Python {platform.python_version()}, {libraries}."


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="for the part `stacks`")
    parser.add_argument("--privacy-meter", type=Path, help="a checkout of privacytrustlab/ml_privacy_meter")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="holds location30.csv.gz")
    options, found = parser.parse_args(), {}
    names = options.only or list(PARTS)
    if "references" in names and not options.privacy_meter:
        if options.only:
            parser.error("the part `references` needs --privacy-meter")
        print("references: left out, since it needs --privacy-meter", file=sys.stderr)
        names.remove("references")
    given = {"references": {"checkout": options.privacy_meter, "data": options.data}}
    if options.device == "cuda":
        given["stacks"] = {"device": "cuda", "references": 64, "epochs": 10}
    # Python may keep its bytecode, as it does for an installed package.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for name in names:
        (function, whole, quick), start = PARTS[name], time.perf_counter()
        settings = whole | given.get(name, {}) | (quick if options.quick else {})
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            try:
                found[name] = pool.submit(call, function, settings).result()
            except Exception:
                traceback.print_exc()
        print(
            f"{name}: {'took' if name in found else 'failed in'} {time.perf_counter() - start:.0f} s", file=sys.stderr
        )

    print(hardware(options.device))
    if ratios := [row for name, rows in found.items() if name != "commands" for row in rows]:
        print()
        show(ratios)
    if "commands" in found:
        print()
        show_times(found["commands"])
    sys.exit(len(found) < len(set(names)))


if __name__ == "__main__":
    main()
