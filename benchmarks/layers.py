"""Every layer of defence through the same gate, on real data.

python benchmarks/layers.py --data ../shared/data/adult.csv --label income
"""

import argparse
import contextlib
import io
import tempfile
from pathlib import Path

from inprocess import changed, run_steps

import privreg

NONE = {"mechanism": "none", "strength": 0}
PRIVATE = {"mechanism": "dp_sgd", "strength": 0, "epsilon": 8.0, "delta": 1e-6, "clipping_norm": 5.0}
LAYERS = {
    "input noise 0.5": {"profile": {"mechanism": "input_noise", "strength": 0.5}},
    "mixup 0.4": {"profile": {"mechanism": "mixup", "strength": 0.4}},
    "label smoothing 0.1": {"profile": {"mechanism": "label_smoothing", "strength": 0.1}},
    "dropout 0.5": {"profile": {"mechanism": "dropout", "strength": 0.5}},
    "weight decay 0.003": {"profile": {"mechanism": "weight_decay", "strength": 0.003}},
    "early stopping, patience 3": {"profile": {"mechanism": "early_stopping", "strength": 3}},
    "DP-SGD, epsilon 8, delta 1e-6, clipping norm 5": {"profile": PRIVATE},
    "temperature 4": {"profile": NONE | {"outputs": {"temperature": 4.0}}},
    "top 1": {"profile": NONE | {"outputs": {"top_k": 1}}},
    "5 confidence bands": {"profile": NONE | {"outputs": {"bands": 5}}},
    "label only": {"profile": NONE | {"outputs": {"label_only": True}}},
}


def row(name, verdict, side, outcome):
    if verdict.status not in ("pass", "fail"):
        return f"| {name} | | | | {verdict.status}: {verdict.reason.splitlines()[0]} |"
    attackers = [each[side] for each in verdict.attackers.values()]
    auc = max(each.effective_attack_auc for each in attackers)
    tpr = max(each.tpr_at_1pct_fpr.figure or 0 for each in attackers)
    return f"| {name} | {auc:.3f} | {tpr:.3f} | {getattr(verdict.utility, side):.3f} | {outcome} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--label", required=True)
    parser.add_argument("--columns", nargs="*", help="An allow-list to measure.")
    arguments = parser.parse_args()
    print("| layer | best AUC | best TPR at 1% FPR | utility | verdict |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        # Every row of the table then has the same split, early stopping's rows included.
        settings = {"profile": LAYERS["early stopping, patience 3"]["profile"]}
        project = privreg.init(Path(scratch, "project"), data=arguments.data, label=arguments.label, settings=settings)
        kept = [name for name in project.config.data.categorical if name in (arguments.columns or ())]
        less = {"near duplicates dropped": {"duplicates": "drop_near"}}
        if arguments.columns:
            less[f"only {len(arguments.columns)} columns"] = {"columns": arguments.columns, "categorical": kept}

        def judged(name, **sections):
            with contextlib.redirect_stdout(io.StringIO()):
                return run_steps(changed(project, **sections), Path(scratch, name), str(Path(scratch, "cache")))

        for number, (name, sections) in enumerate(LAYERS.items()):
            verdict = judged(name, **sections)
            if not number:
                print(row("none: the baseline", verdict, "baseline", ""))
            print(row(name, verdict, "candidate", verdict.status), flush=True)
        # Less data changes both models, so its row is that of a baseline trained on it.
        for name, data in less.items():
            print(row(name, judged(name, data=data), "baseline", ""), flush=True)


if __name__ == "__main__":
    main()
