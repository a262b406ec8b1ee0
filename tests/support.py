"""Builders that tests share: a party that holds every key, synthetic evidence and a synthetic table."""

import csv
import io
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import privreg
from privreg.contracts.document import SIDES, canonical, sha256
from privreg.contracts.policy import Bindings, PairBindings
from privreg.contracts.scores import DIGEST_COLUMNS, Scores, write_scores
from privreg.signing.bundle import SUFFIX, bundle_path
from privreg.signing.signer import load_signer, sign_files
from privreg.signing.trust import ROLES, load_trust
from privreg.steps.evaluate import judge

REPOSITORY = Path(__file__).parent.parent
SHARED = REPOSITORY.parent / "shared"
ROLE_OF = {
    "policy": "policy_owner",
    "profile": "profile_owner",
    "scores": "scorer",
    "replay": "scorer",
    "attack": "scorer",
    "utility": "utility_evaluator",
}


def unavailable(reason):
    """Skip for a newcomer. CI installs everything, so there a gap is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"../shared/{name} is outside data, and is not in the repository")
    return SHARED / name


def program(name):
    return shutil.which(name) or unavailable(f"{name} is not on PATH")


def require_loopback_only():
    """For clients that call their vendor whatever endpoint they are given."""
    if any(name != "lo" and not name.startswith(("tunl", "sit", "gre", "ip6")) for _, name in socket.if_nameindex()):
        unavailable("needs a network namespace with only loopback, as .ci/run makes")


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def free_port():
    return free_ports(1)[0]


def score_bytes(scores):
    write_scores(scores, file := io.BytesIO())
    return file.getvalue()


def cli(*arguments, **options):
    command = [sys.executable, "-m", "privreg", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)


signer = cache(load_signer)


@dataclass(frozen=True)
class Signers:
    """A folder with `keys/ROLE.key` and `trust.yaml`."""

    folder: Path

    @classmethod
    def create(cls, folder):
        for role in ROLES:
            privreg.keygen(role, out=folder / "keys")
        (folder / "trust.yaml").write_text("roles:\n" + "".join(f"  {r}: {{keys: [keys/{r}.pub]}}\n" for r in ROLES))
        return cls(folder)

    @property
    def trust(self):
        return self.folder / "trust.yaml"

    def key(self, role):
        return self.folder / "keys" / f"{role}.key"

    def sign(self, file, role=None):
        """Sign afresh, by default in the role that the file calls for."""
        bundle_path(file).unlink(missing_ok=True)
        sign_files([file], signer(self.key(role or ROLE_OF[file.stem.rpartition("_")[2]])))

    def sign_all(self, evidence):
        for file in signed_files(evidence):
            self.sign(file)
        return evidence

    def judge(self, evidence):
        """The verdict, unsigned."""
        return judge(evidence, load_trust(self.trust))

    def evaluate(self, evidence, out):
        return privreg.evaluate(evidence, trust=self.trust, key=self.key("gate"), out=out)


def signed_files(evidence):
    files = [file for file in sorted(evidence.iterdir()) if not file.name.endswith(SUFFIX)]
    return [file for file in files if file.stem.rpartition("_")[2] in ROLE_OF]


def policy_v3(**changes):
    return {
        "schema_version": "aidefend.training-privacy-policy.v3",
        "policy_version": "1",
        "split_salt": "sixteen-characters",
        "test_fraction": 0.5,
        "max_candidate_attack_auc": 0.65,
        "max_candidate_attack_advantage": 0.3,
        "minimum_attack_auc_improvement": 0.05,
        "maximum_utility_drop": 0.03,
        "minimum_train_samples_per_class": 20,
        "minimum_test_samples_per_class": 20,
        "bootstrap_iterations": 1000,
        "bootstrap_confidence_level": 0.95,
        "bootstrap_seed": 7,
        "utility_metric_id": "accuracy",
        "utility_value_min": 0,
        "utility_value_max": 1,
        "utility_higher_is_better": True,
        **{name: sha256(name.encode()) for name in Bindings.model_fields},
        **changes,
    }


def write_evidence(folder, *, leaks=(1.2, 0.0), rows=1200, signals=None, candidate=b"candidate", **policy_changes):
    """Unsigned v3 evidence. `leaks` shifts members' scores for the baseline and the candidate. It passes."""
    folder.mkdir(parents=True)
    rng, policy = np.random.default_rng(rows), policy_v3(**policy_changes)
    is_member = np.arange(rows) % 2 == 0
    utility = {name: policy[name] for name in PairBindings.model_fields}
    for side, leak, weights in zip(SIDES, leaks, (b"baseline", candidate), strict=True):
        (folder / f"{side}_model.bin").write_bytes(weights)
        digests = {name: policy.get(name) for name in DIGEST_COLUMNS}
        digests |= {"model_sha256": sha256(weights), "regularization_profile_sha256": policy[f"{side}_profile_sha256"]}
        columns = {"a": rng.normal(leak * is_member), "b": rng.normal(size=rows)}
        if signals and side == "candidate":
            columns = signals(rng, is_member)
        ids = pa.array([f"person-{row:06}" for row in range(rows)])
        (folder / f"{side}_scores.csv").write_bytes(score_bytes(Scores(ids, is_member, digests, columns)))
        utility |= {f"{side}_model_sha256": sha256(weights), f"{side}_utility": 0.9}
    utility |= {"schema_version": "aidefend.utility-comparison.v2", "metric_id": "accuracy"}
    (folder / "utility.json").write_bytes(canonical(utility))
    (folder / "policy.json").write_bytes(canonical(policy))
    return folder


def table_rows(count=2400, seed=0):
    """A header and rows: ids, numbers with gaps, categories, and a label that is partly noise."""
    rng = np.random.default_rng(seed)
    numbers, towns = rng.normal(size=(count, 12)).round(2), rng.choice(["Köln", "Oslo", "Lyon", ""], count)
    labels = np.where(numbers[:, 0] + numbers[:, 1] + rng.normal(0, 0.8, count) > 0, "Yes", "No")
    rows = [
        [f"{row:05}", *("" if row % 50 == column else str(value) for column, value in enumerate(cells)), town, label]
        for row, (cells, town, label) in enumerate(zip(numbers, towns, labels, strict=True))
    ]
    return [["id", *(f"x{column}" for column in range(12)), "town", "churn"], *rows]


def write_csv(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return path
