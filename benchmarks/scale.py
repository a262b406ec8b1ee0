"""Time and peak memory of `privreg evaluate`, as a whole process, at some rows a model and at a tenth of them.

Both have the default plan's 14 signals and 2,000 resamples. At 5 million rows this takes some minutes, and TMPDIR
needs 17 GB. Exits 1 above 4 GiB, or above 13 times the time.

    python benchmarks/scale.py [--rows 5000000]
"""

import argparse
import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from audits import write_audit
from timing import process, row, show

MOST_GIB, MOST_TIMES = 4, 13


def evaluated(rows):
    with tempfile.TemporaryDirectory() as temporary:
        # A child's peak starts from its parent's, so the evidence is made in a process of its own.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            audit = pool.submit(write_audit, Path(temporary), rows).result()
        return process(audit.evaluate(audit.folder / "out"))


def measure(rows):
    evaluated(10_000)  # compiles the kernels
    small, large = evaluated(rows // 10), evaluated(rows)
    work = f"`privreg evaluate`, {rows:,} rows, in {large.peak_gib:.2f} GiB"
    peer = f"ten times its own time on {rows // 10:,} rows, in {small.peak_gib:.2f} GiB"
    return row(work, peer, large.seconds, 10 * small.seconds), large.peak_gib


def compare(rows=5_000_000):
    return [measure(rows)[0]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    result, peak_gib = measure(parser.parse_args().rows)
    show([result])
    print(f"\nTen times the rows took {10 / result.ratio:.1f} times as long.")
    sys.exit(peak_gib >= MOST_GIB or 10 / result.ratio > MOST_TIMES)


if __name__ == "__main__":
    main()
