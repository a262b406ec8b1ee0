"""Signed evidence of any size, as a run with the default attack plan leaves it. No model is trained for it.

audit = write_audit(folder, rows=200_000)
subprocess.run(audit.evaluate(folder / "out"))
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import softmax

import privreg
from privreg.contracts.attack import AttackPlan, usable_signals
from privreg.contracts.document import SIDES, canonical, sha256
from privreg.contracts.policy import Bindings, PairBindings
from privreg.contracts.profile import REQUIRED_ARTIFACTS, parameters_for
from privreg.contracts.replay import Recipe, TrainingConfig, seed_policy_sha256
from privreg.contracts.scores import DIGEST_COLUMNS, Scores, write_scores
from privreg.evaluation.roc import Roc
from privreg.storage import file_sha256

ROLES = {
    "policy_owner": ["policy.json"],
    "profile_owner": ["*_profile.json"],
    "scorer": ["*_scores.csv", "*_replay.json", "*_attack.json"],
    "utility_evaluator": ["utility.json"],
    "gate": [],
}
MECHANISMS = {"baseline": ("none", 0.0), "candidate": ("input_noise", 0.5)}
LEAKS = {"baseline": 0.5, "candidate": 0.03}
SOURCE = sha256(b"source")
SIGNALS = [name for name in usable_signals("classification", "table") if name != "lira_per_output"]
PLAN = AttackPlan(signals=sorted(SIGNALS), references=16, slices=[], canaries=0, canary_kind="mislabelled")
RECIPE = Recipe(
    model="mlp",
    hidden=[64],
    optimizer="adam",
    learning_rate=0.003,
    schedule="cosine",
    class_weights="none",
    epochs=30,
    batch_size=128,
    scaling="standard",
)


@dataclass(frozen=True)
class Audit:
    folder: Path

    def evaluate(self, out):
        options = {"trust": self.folder / "trust.yaml", "key": self.folder / "gate.key", "out": out}
        return command("evaluate", self.folder / "evidence", options)

    def verify(self, out):
        options = {"trust": self.folder / "trust.yaml", "model": self.folder / "evidence/candidate_model.bin"}
        return command("verify", out / "verdict.json", options)


def command(name, target, options):
    return [sys.executable, "-m", "privreg", name, str(target), *(f"--{key}={value}" for key, value in options.items())]


def signals_of(rng, ease, leak):
    """The outputs of a five-class model whose label is class 0. Each further signal sees the leak through noise."""
    logits = rng.normal(size=(len(ease), 5))
    logits[:, 0] += ease + leak
    p = softmax(logits, axis=1)
    signals = {
        "confidence": p[:, 0].copy(),
        "correctness": 1.0 * (p.argmax(axis=1) == 0),
        "entropy": -(p * np.log(p)).sum(axis=1),
        "loss": -np.log(p[:, 0]),
        "margin": np.log(p[:, 0] / p[:, 1:].sum(axis=1)),
        "modified_entropy": -(1 - p[:, 0]) * np.log(p[:, 0]) - (p[:, 1:] * np.log1p(-p[:, 1:])).sum(axis=1),
    }
    calibrated = signals["margin"] - ease
    return signals | {name: rng.normal(calibrated, 0.5) for name in SIGNALS if name not in signals}


def profile_of(side):
    mechanism, strength = MECHANISMS[side]
    return {
        "schema_version": "privreg.profile.v1",
        "profile_version": "1",
        "owner": "benchmark",
        "baseline_run_id": "baseline",
        "mechanism": mechanism,
        "parameters": parameters_for(mechanism, strength),
        "seed": 0,
        "required_verification_artifacts": REQUIRED_ARTIFACTS,
    }


def policy_of(resamples):
    return {
        **{name: sha256(name.encode()) for name in Bindings.model_fields},
        **{f"{side}_profile_sha256": sha256(canonical(profile_of(side))) for side in SIDES},
        **dict.fromkeys(["expires_on", "max_slice_auc", "max_canary_auc", "max_candidate_tpr_at_0_1pct_fpr"]),
        "schema_version": "privreg.policy.v1",
        "policy_version": "1",
        "model_name": "benchmark",
        "attack_plan": PLAN.model_dump(),
        "attack_source_sha256": SOURCE,
        "attack_implementation_sha256": PLAN.binding(SOURCE),
        "training_code_sha256": RECIPE.binding(SOURCE),
        "seed_policy_sha256": seed_policy_sha256(0),
        "split_salt": "sixteen-characters",
        "test_fraction": 0.7,
        "max_candidate_attack_auc": 0.6,
        "max_candidate_attack_advantage": 0.2,
        "max_candidate_tpr_at_1pct_fpr": 0.1,
        "minimum_attack_auc_improvement": 0.01,
        "no_worse_than_margin": 0.03,
        "minimum_train_samples_per_class": 20,
        "minimum_test_samples_per_class": 20,
        "minimum_slice_samples_per_class": 100,
        "bootstrap_iterations": resamples,
        "bootstrap_confidence_level": 0.95,
        "bootstrap_seed": 7,
        "utility_metric_id": "accuracy",
        "utility_value_min": 0.0,
        "utility_value_max": 1.0,
        "utility_higher_is_better": True,
        "maximum_utility_drop": 0.03,
        "maximum_utility_drop_bound": 0.05,
        "minimum_candidate_utility": 0.5,
    }


def records_of(side, policy, scores_sha256, attack_auc):
    mechanism, strength = MECHANISMS[side]
    config = TrainingConfig(recipe=RECIPE, mechanism=mechanism, strength=strength, seed=0)
    origin = {"profile_sha256": policy[f"{side}_profile_sha256"], "training_code_sha256": RECIPE.binding(SOURCE)}
    replay = {
        **origin,
        **{name: policy[name] for name in ("data_split_sha256", "seed_policy_sha256")},
        "schema_version": "privreg.replay-record.v1",
        "run_id": side,
        "config": config.model_dump(),
        "training_config_sha256": config.digest(),
        "code_commit": None,
        "source_sha256": SOURCE,
        "initial_weights_sha256": SOURCE,
        "steps": 1,
        "model_sha256": sha256(side.encode()),
        "environment": {},
    }
    controls = {"blind_auc": 0.5, "blind_rows_per_class": 1000, "rechecked_records": 64}
    attack = {
        "schema_version": "privreg.attack-record.v1",
        "scores_sha256": scores_sha256,
        "references": origin | {"attack_aucs": [attack_auc] * PLAN.references, "agreement": 0.9},
        "controls": controls | {"records_on_both_sides": 0, "recheck_mismatches": 0},
    }
    return {f"{side}_profile": profile_of(side), f"{side}_replay": replay, f"{side}_attack": attack}


def utility_of(policy):
    return {
        **{name: policy[name] for name in PairBindings.model_fields},
        **{f"{side}_model_sha256": sha256(side.encode()) for side in SIDES},
        **{f"{side}_utility": 0.9 for side in SIDES},
        "schema_version": "privreg.utility.v1",
        "metric_id": "accuracy",
        "rows": 10_000,
        "confidence_level": 0.95,
        "drop_interval": {"lower": -0.01, "upper": 0.01},
        "candidate_interval": {"lower": 0.89, "upper": 0.91},
    }


def write_audit(folder, rows, resamples=2000):
    """Evidence that passes, with `rows` rows a model, beside its keys and trust file."""
    (evidence := folder / "evidence").mkdir(parents=True)
    rng, policy = np.random.default_rng(rows), policy_of(resamples)
    is_member, ease = rng.random(rows) < 0.5, rng.normal(2, 1.5, rows)
    ids = pc.utf8_lpad(pa.array(np.arange(rows)).cast(pa.string()), 12, "0")
    documents = {"policy": policy, "utility": utility_of(policy)}
    for side in SIDES:
        (evidence / f"{side}_model.bin").write_text(side)
        digests = {name: policy.get(name) for name in DIGEST_COLUMNS}
        digests["model_sha256"] = sha256(side.encode())
        digests["regularization_profile_sha256"] = policy[f"{side}_profile_sha256"]
        signals = signals_of(rng, ease, LEAKS[side] * is_member)
        with (path := evidence / f"{side}_scores.csv").open("wb") as file:
            write_scores(Scores(ids, is_member, digests, signals), file)
        documents |= records_of(side, policy, file_sha256(path), float(Roc.of(signals["lira_online"], is_member).auc))
    for name, document in documents.items():
        (evidence / f"{name}.json").write_bytes(canonical(document))
    for role, patterns in ROLES.items():
        key, _ = privreg.keygen(role, out=folder)
        privreg.sign(*(file for pattern in patterns for file in evidence.glob(pattern)), key=key)
    (folder / "trust.yaml").write_text("roles:\n" + "".join(f"  {role}: {{keys: [{role}.pub]}}\n" for role in ROLES))
    return Audit(folder)
