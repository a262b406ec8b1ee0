"""A real run's evidence, altered: none of it passes."""

import dataclasses
import json
import shutil

import numpy as np
import pytest
from support import ROLE_OF, score_bytes, signed_files

from privreg.contracts.document import canonical, sha256
from privreg.contracts.scores import read_scores
from privreg.signing.trust import ROLES


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished.out / "evidence", tmp_path / "evidence")


@pytest.fixture
def rewrite(finished, copy):
    """Change a document as a faulty but trusted signer would."""

    def apply(name, change):
        document = json.loads((copy / name).read_text())
        change(document)
        (copy / name).write_bytes(canonical(document))
        finished.signers.sign(copy / name)

    return apply


@pytest.fixture
def rescore(finished, copy, rewrite):
    """Change a score file's signals, and keep the scorer's record in step with it."""

    def apply(side, change):
        file = copy / f"{side}_scores.csv"
        scores = read_scores(file.read_bytes(), side)
        file.write_bytes(score_bytes(dataclasses.replace(scores, signals=change(scores))))
        finished.signers.sign(file)
        rewrite(f"{side}_attack.json", lambda record: record.update(scores_sha256=sha256(file.read_bytes())))

    return apply


def test_the_untouched_copy_passes(finished, copy, rescore):
    rescore("candidate", lambda scores: scores.signals)
    verdict = finished.signers.judge(copy)
    assert (verdict.status, verdict.replay_records_verified) == ("pass", True)


def test_one_changed_byte_in_any_file_never_passes(finished, copy):
    rng, files = np.random.default_rng(0), sorted(copy.iterdir())
    assert len(files) == 22
    for file in files:
        original = file.read_bytes()
        for place in (0, len(original) - 1, *rng.integers(0, len(original), 6)):
            changed = bytearray(original)
            changed[place] ^= 1 << rng.integers(8)
            file.write_bytes(changed)
            expected = "insufficient_data" if "_model." in file.name else "error"
            assert finished.signers.judge(copy).status == expected, (file.name, place)
        file.write_bytes(original)


def test_a_signature_from_another_role_never_passes(finished, copy):
    for file in signed_files(copy):
        for role in set(ROLES) - {ROLE_OF[file.stem.rpartition("_")[2]]}:
            finished.signers.sign(file, role)
            verdict = finished.signers.judge(copy)
            assert (verdict.status, verdict.error_class) == ("error", "SignatureError")
        finished.signers.sign(file)


@pytest.mark.parametrize("kind", ["model", "scores", "profile", "replay", "attack"])
def test_swapping_the_sides_never_passes(finished, copy, kind):
    for baseline in copy.glob(f"baseline_{kind}.*"):
        candidate = copy / baseline.name.replace("baseline", "candidate")
        first, second = baseline.read_bytes(), candidate.read_bytes()
        baseline.write_bytes(second)
        candidate.write_bytes(first)
    assert finished.signers.judge(copy).status == "insufficient_data"


@pytest.mark.parametrize(
    ("pattern", "status"),
    [("*_profile.*", "error"), ("candidate_replay.*", "insufficient_data"), ("*_attack.*", "insufficient_data")],
)
def test_the_policy_requires_the_records(finished, copy, pattern, status):
    for file in copy.glob(pattern):
        file.unlink()
    assert finished.signers.judge(copy).status == status


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        ("candidate_replay.json", lambda r: r.update(initial_weights_sha256="0" * 64), "initial_weights"),
        ("candidate_replay.json", lambda r: r.update(steps=r["steps"] - 1), "steps"),
        ("candidate_replay.json", lambda r: r.update(data_split_sha256="0" * 64), "data_split"),
        ("baseline_replay.json", lambda r: r.update(run_id="another"), "baseline_run_id"),
        ("candidate_attack.json", lambda r: r["references"]["attack_aucs"].pop(), "7 reference models"),
        ("candidate_attack.json", lambda r: r.update(references=None), "0 reference models"),
        ("candidate_attack.json", lambda r: r["references"].update(profile_sha256="0" * 64), "not trained as"),
        ("candidate_attack.json", lambda r: r["references"].update(agreement=0.03), "unrelated"),
        ("candidate_attack.json", lambda r: r["controls"].update(blind_auc=0.7), "without the model"),
        ("candidate_attack.json", lambda r: r["controls"].update(records_on_both_sides=1), "repeat a member"),
        ("candidate_attack.json", lambda r: r["controls"].update(recheck_mismatches=1), "positive control"),
        ("candidate_attack.json", lambda r: r["controls"].update(rechecked_records=0), "positive control"),
        ("utility.json", lambda r: r.update(confidence_level=0.9), "confidence_level"),
    ],
)
def test_a_signed_record_of_a_flawed_audit_is_insufficient(finished, copy, rewrite, name, change, reason):
    rewrite(name, change)
    verdict = finished.signers.judge(copy)
    assert verdict.status == "insufficient_data"
    assert reason in verdict.reason


def shuffled(scores):
    order = np.random.default_rng(0).permutation(len(scores.ids))
    return {name: values[order] for name, values in scores.signals.items()}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (shuffled, "slipped against their ids"),
        (lambda s: {name: np.roll(values, 1) for name, values in s.signals.items()}, "slipped against their ids"),
        (lambda s: s.signals | {"lira_online": np.zeros(len(s.ids))}, "score_lira_online is constant"),
        (lambda s: {name: v for name, v in s.signals.items() if name != "rmia_online"}, "attack plan"),
    ],
)
def test_broken_candidate_scores_cannot_pass(finished, copy, rescore, change, reason):
    rescore("candidate", change)
    verdict = finished.signers.judge(copy)
    assert verdict.status == "insufficient_data"
    assert reason in verdict.reason


def test_an_expired_policy_is_an_error(finished, copy, rewrite):
    rewrite("policy.json", lambda policy: policy.update(expires_on="2020-01-01"))
    assert finished.signers.judge(copy).error_class == "PolicyError"


def leaking(where):
    """Expose the members that `where` picks, through one signal."""

    def change(scores):
        values = scores.signals["lira_online"]
        return scores.signals | {"lira_online": np.where(scores.is_member & where(scores), values.max() + 1, values)}

    return change


def test_a_few_exposed_members_fail_the_tail_gate_though_the_average_is_fine(finished, copy, rescore, rewrite):
    rewrite(
        "policy.json", lambda policy: policy.update(max_candidate_attack_auc=0.7, max_candidate_attack_advantage=0.4)
    )
    rescore("candidate", leaking(lambda scores: np.arange(len(scores.ids)) % 8 == 0))
    failures = finished.signers.judge(copy).failures
    assert "candidate_tpr_at_1pct_fpr" in failures
    assert "candidate_attack_auc" not in failures


@pytest.mark.parametrize("rows_to_clear", [100, 200])
def test_an_exposed_slice_is_named(finished, copy, rescore, rewrite, rows_to_clear):
    rewrite("policy.json", lambda policy: policy.update(minimum_slice_samples_per_class=rows_to_clear))
    rescore("candidate", leaking(lambda scores: np.array(scores.slices["town"].to_pylist()) == "Oslo"))
    gate = finished.signers.judge(copy).gates["worst_slice_auc"]
    assert (gate.passed, gate.slice) == (False, "town=Oslo")


def test_the_margin_applies_only_to_a_baseline_within_limits(finished, copy, rescore):
    assert finished.verdict.comparison.no_worse_than_margin_applied
    assert finished.verdict.gates["privacy_improvement"].limit == -finished.project.config.limits.no_worse_than
    rescore("baseline", leaking(lambda scores: np.arange(len(scores.ids)) % 2 == 0))
    verdict = finished.signers.judge(copy)
    assert (verdict.status, verdict.gates["privacy_improvement"].limit) == ("pass", 0)
    assert verdict.comparison.finding == "leaks_less"


def test_two_useless_models_do_not_pass(finished, copy, rewrite):
    useless = {
        "baseline_utility": 0.5,
        "candidate_utility": 0.5,
        "candidate_interval": {"lower": 0.45, "upper": 0.55},
        "drop_interval": {"lower": -0.01, "upper": 0.01},
    }
    rewrite("utility.json", lambda utility: utility.update(useless))
    assert finished.signers.judge(copy).failures == ["utility_floor"]


def test_an_uncertain_utility_drop_does_not_pass(finished, copy, rewrite):
    rewrite("utility.json", lambda utility: utility["drop_interval"].update(upper=0.5))
    assert finished.signers.judge(copy).failures == ["utility_drop_bound"]
