"""`privreg evaluate` against pandas and a scikit-learn loop, each as a whole process, on the same score files.

privreg verifies every signature, runs all 16 attackers on both models and signs a verdict. Its time is the median of
three, with its kernels compiled. The peer runs the logistic attacker alone. Exits 1 below the target.

    python benchmarks/evaluate_speed.py [--rows 200000] [--resamples 2000] [--peer-resamples 200]
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from audits import write_audit
from timing import process, row, show

TARGET = 25


def compare(rows=200_000, resamples=2000, peer_resamples=200):
    with tempfile.TemporaryDirectory() as temporary:
        audit = write_audit(folder := Path(temporary), rows, resamples)
        _, *ours = (process(audit.evaluate(folder / f"out-{run}")).seconds for run in range(4))
        verdict = json.loads((folder / "out-0/verdict.json").read_text())
        script = Path(__file__).with_name("evaluate_peer.py")
        peer = process([sys.executable, script, folder / "evidence", str(peer_resamples)])
    found = json.loads(peer.output.splitlines()[-1])
    aucs = [verdict[f"{side}_attack"]["effective_attack_auc"] for side in ("baseline", "candidate")]
    # pandas' quick parser and its column order round differently, which moves the fit a little.
    assert np.allclose(aucs, found["aucs"], atol=2e-3), (aucs, found)
    theirs = peer.seconds + found["loop_seconds"] * (resamples / peer_resamples - 1)
    scaled = f" (its loop timed on {peer_resamples:,} resamples, and scaled)" if peer_resamples != resamples else ""
    work = f"`privreg evaluate`, {rows:,} rows, {resamples:,} resamples, all attackers"
    return [row(work, f"pandas and a scikit-learn loop, one attacker{scaled}", np.median(ours), theirs)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--resamples", type=int, default=2000)
    parser.add_argument("--peer-resamples", type=int, default=200)
    show(rows := compare(**vars(parser.parse_args())))
    sys.exit(rows[0].ratio < TARGET)


if __name__ == "__main__":
    main()
