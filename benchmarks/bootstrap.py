"""privreg's paired bootstrap against rapidstats and against a loop over scikit-learn, in one run, on the same cores.

All do the reference comparison's work: two AUCs and one advantage for each resample. privreg's time includes sorting
the scores, and is the median of five. A peer that would be slow is timed on fewer resamples, and its row says so.
Exits 1 if the intervals differ, or a ratio is below its target.

rapidstats runs on every core, with its default multinomial resamples and then with its quicker Poisson ones. It does
not stratify them, so its intervals are only close to privreg's.

    python benchmarks/bootstrap.py [--resamples 1000] [--rows 2000 20000 200000]
"""

import argparse
import os
import sys
from functools import partial

import numpy as np
import rapidstats
from evaluate_peer import resampled
from timing import row, show, timed

from privreg.evaluation.bootstrap import bootstrap, interval
from privreg.evaluation.roc import Roc

# rapidstats' Poisson resamples can overflow its threads' default stacks.
os.environ["RUST_MIN_STACK"] = str(1 << 28)

LEVEL, SEED = 0.95, 11
_MOST_PEER_DRAWS = 20_000_000


def with_scikit_learn(baseline, candidate, is_member, resamples):
    return [interval(column, LEVEL) for column in resampled(baseline, candidate, is_member, resamples, SEED)]


def with_rapidstats(baseline, candidate, is_member, resamples, method="multinomial"):
    peer = rapidstats.Bootstrap(iterations=resamples, confidence=LEVEL, seed=SEED, sampling_method=method)
    peer.roc_auc(is_member, baseline)
    return [found[::2] for found in (peer.roc_auc(is_member, candidate), peer.max_ks(is_member, candidate))]


def with_privreg(baseline, candidate, is_member, resamples):
    curves = [Roc.of(baseline, is_member), Roc.of(candidate, is_member)]
    auc, advantage = bootstrap(curves, iterations=resamples, seed=SEED)
    return [interval(column, LEVEL) for column in (auc[1], advantage[1], auc[0] - auc[1])]


PEERS = {
    "rapidstats": (with_rapidstats, 20),
    "rapidstats, Poisson": (partial(with_rapidstats, method="poisson"), 20),
    "a scikit-learn loop": (with_scikit_learn, 150),
}
"""Each with its target."""


def compare(sizes=(2_000, 20_000, 200_000), resamples=1000):
    rows = []
    for size in sizes:
        rng = np.random.default_rng(size)
        is_member = rng.random(size) < 0.5
        sample = (*(rng.normal(shift * is_member) for shift in (0.8, 0.2)), is_member)
        fewer = min(resamples, max(20, _MOST_PEER_DRAWS // size))
        expected = with_privreg(*sample, fewer)
        ours = np.median([timed(with_privreg, *sample, resamples)[0] for _ in range(5)])
        for name, (peer, _) in PEERS.items():
            tolerance = 1e-12 if peer is with_scikit_learn else 2 * size**-0.5
            peer(*sample, 2)
            seconds, found = timed(peer, *sample, fewer)
            assert np.abs(np.subtract(found, expected[: len(found)])).max() < tolerance, (name, found, expected)
            scaled = f" (timed on {fewer:,} resamples, and scaled)" if fewer < resamples else ""
            work = f"paired bootstrap, {size:,} test rows, {resamples:,} resamples"
            rows.append(row(work, name + scaled, ours, seconds * resamples / fewer))
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resamples", type=int, default=1000)
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000, 20_000, 200_000])
    options = parser.parse_args()
    show(rows := compare(options.rows, options.resamples))
    sys.exit(any(found.ratio < PEERS[found.peer.partition(" (")[0]][1] for found in rows))


if __name__ == "__main__":
    main()
