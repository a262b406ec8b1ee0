"""Whether the profile that `search` proposes passes an independent run, where the first profile fails.

python benchmarks/search.py --seeds 0 1 2
python benchmarks/search.py --data ../shared/data/adult.csv --label income --first mixup=0.4
"""

import argparse
import contextlib
import io
import tempfile
import time
from pathlib import Path

from inprocess import changed, run_steps

import privreg
from privreg.project.config import Project, load_project
from privreg.project.demo import demo_config, write_digits
from privreg.project.init import write_project
from privreg.project.search import search
from privreg.project.search_grid import parse_grid
from privreg.report import frontier


def digits(folder, seed):
    """The demo's project, with label smoothing as its first profile."""
    write_digits(folder / "mnist.parquet", seed)
    write_project(folder, config := demo_config("label_smoothing", seed))
    return Project(folder, config)


def judged(project, out):
    with contextlib.redirect_stdout(io.StringIO()):
        return run_steps(project, out, str(project.cache()))


def study(project, grid, first):
    if first:
        verdict = judged(project, project.folder / "first")
        print(f"  first profile: {verdict.status}", *verdict.failures)
    start = time.process_time()
    found = search(project, grid=grid)
    print(f"  search, {time.process_time() - start:.0f} s of CPU: {frontier.sentence(found.result)}")
    for line in [*frontier.notes(found.result), *map(" | ".join, frontier.rows(found.result))]:
        print(f"    {line}")
    trial = frontier.shown_trial(found.result)
    nearest = {"mechanism": trial.setting.name, "strength": trial.setting.value}
    proposed = load_project(found.settings) if found.settings else changed(project, profile=nearest)
    verdict = judged(proposed, project.folder / "second")
    print(f"  independent run of {trial.setting.title}: {verdict.status}", *verdict.failures)
    for name, forecast in trial.gates.items():
        gate = verdict.gates[name]
        print(f"    {name}: expected {forecast.expected:.3f}, found {gate.bound or gate.figure:.3f} of {gate.limit:g}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--data")
    parser.add_argument("--label")
    parser.add_argument("--first", default="mixup=0.4", help="the first profile for --data")
    parser.add_argument("--skip-first", action="store_true", help="do not run the gate on the first profile")
    parser.add_argument("--try", dest="grid", action="append")
    options = parser.parse_args()
    for seed in options.seeds:
        print(f"seed {seed}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "model")
            if options.data:
                first = dict(zip(("mechanism", "strength"), options.first.split("="), strict=True))
                project = changed(
                    privreg.init(folder, data=options.data, label=options.label), seed=seed, profile=first
                )
            else:
                project = digits(folder, seed)
            study(project, options.grid and parse_grid(options.grid), not options.skip_first)


if __name__ == "__main__":
    main()
