"""`privreg verify` against `cosign verify-blob`, each as a whole process, on the same verdict.

cosign checks one signature with one key. privreg also reads the trust file, checks the verdict's form and terms, and
hashes a model of a few bytes. The two take turns, and each time is a median. Exits 1 if privreg takes over three
times as long. The second row is the limit: a process that only imports the libraries which `verify` uses.

    python benchmarks/verify_speed.py [--runs 21]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from audits import write_audit
from timing import process, row, show

TARGET = 1 / 3
_LIBRARIES = """
import gc; gc.disable()
import charset_normalizer, cryptography.hazmat.primitives.serialization, pydantic, ruamel.yaml, typer
pydantic.create_model("One", field=int)
gc.freeze()
"""


def compare(runs=21):
    with tempfile.TemporaryDirectory() as temporary:
        audit = write_audit(folder := Path(temporary), rows=10_000)
        process(audit.evaluate(out := folder / "out"))
        flags = [f"--key={folder / 'gate.pub'}", f"--bundle={out / 'verdict.json.sigstore.json'}"]
        cosign = ["cosign", "verify-blob", *flags, "--insecure-ignore-tlog", out / "verdict.json"]
        commands = (audit.verify(out), [sys.executable, "-c", _LIBRARIES], cosign)
        _, *times = ([process(command).seconds for command in commands] for _ in range(runs + 1))
    ours, floor, theirs = np.median(times, axis=0)
    works = {"`privreg verify`": ours, "importing only the libraries that it uses": floor}
    return [row(work, "`cosign verify-blob`", seconds, theirs) for work, seconds in works.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=21)
    show(rows := compare(parser.parse_args().runs))
    sys.exit(rows[0].ratio < TARGET)


if __name__ == "__main__":
    main()
