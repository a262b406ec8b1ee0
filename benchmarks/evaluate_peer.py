"""The reference comparison as one would write it with pandas and scikit-learn: one attacker, and no signature.

Prints its figures, and the seconds that its resampling loop took, as JSON.

    python benchmarks/evaluate_peer.py EVIDENCE RESAMPLES
"""

import hashlib
import json
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve


def resampled(baseline, candidate, is_member, resamples, seed):
    """The candidate's AUC, its advantage and the improvement, each as an array over the resamples."""
    rng = np.random.default_rng(seed)
    classes = [np.flatnonzero(~is_member), np.flatnonzero(is_member)]
    figures = []
    for _ in range(resamples):
        rows = np.concatenate([group[rng.integers(0, len(group), size=len(group))] for group in classes])
        truth, scores = is_member[rows], candidate[rows]
        auc = roc_auc_score(truth, scores)
        fpr, tpr, _ = roc_curve(truth, scores)
        figures.append((auc, (tpr - fpr).max(), roc_auc_score(truth, baseline[rows]) - auc))
    return np.array(figures).T


def main(evidence, resamples):
    import pandas as pd

    policy = json.loads((evidence / "policy.json").read_text())
    files = [evidence / f"{side}_scores.csv" for side in ("baseline", "candidate")]
    tables = [pd.read_csv(file, dtype={"sample_id": str}) for file in files]
    digests = [hashlib.sha256(f"{policy['split_salt']}:{name}".encode()).digest() for name in tables[0].sample_id]
    test = np.array([int.from_bytes(digest[:8]) / 2**64 < policy["test_fraction"] for digest in digests])
    is_member, scores = tables[0].is_member.to_numpy() == 1, []
    for table in tables:
        signals = table.iloc[:, 10:].to_numpy()
        model = LogisticRegression(class_weight="balanced", max_iter=1000).fit(signals[~test], is_member[~test])
        p = model.predict_proba(signals[test])[:, 1]
        scores.append(p if roc_auc_score(is_member[test], p) >= 0.5 else 1 - p)
    start = time.perf_counter()
    resampled(*scores, is_member[test], resamples, policy["bootstrap_seed"])
    loop = time.perf_counter() - start
    print(json.dumps({"loop_seconds": loop, "aucs": [roc_auc_score(is_member[test], p) for p in scores]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
