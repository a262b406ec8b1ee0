"""Verified evidence, and the checks that all of it speaks of one and the same comparison."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from privreg.contracts.attack import AttackRecord
from privreg.contracts.document import SIDES, Side
from privreg.contracts.policy import PairBindings, Policy, PolicyV1
from privreg.contracts.profile import Profile, profile_problems
from privreg.contracts.replay import ReplayRecord
from privreg.contracts.scores import Scores
from privreg.contracts.utility import Utility, UtilityV1
from privreg.errors import InsufficientDataError


@dataclass(frozen=True)
class ModelEvidence:
    """All that is known about one model. Digests are of the bytes that were verified."""

    model_sha256: str
    scores: Scores
    scores_sha256: str
    profile: Profile | None = None
    profile_sha256: str | None = None
    replay: ReplayRecord | None = None
    attack: AttackRecord | None = None


@dataclass(frozen=True)
class Evidence:
    policy: Policy
    utility: Utility
    models: dict[Side, ModelEvidence]


def _differences(name: str, found: dict[str, object], expected: dict[str, object]) -> Iterator[str]:
    for key, value in expected.items():
        if found[key] != value:
            source = "model file's digest" if key.endswith("model_sha256") else "policy's"
            yield f"{name}: {key} is not the {source}"


def _score_problems(evidence: Evidence) -> Iterator[str]:
    policy = evidence.policy
    for side, model in evidence.models.items():
        name, scores = f"{side}_scores.csv", model.scores
        expected = policy.bindings().model_dump(include=set(scores.digests))
        expected["regularization_profile_sha256"] = getattr(policy, f"{side}_profile_sha256")
        yield from _differences(name, {**scores.digests}, {**expected, "model_sha256": model.model_sha256})
        if isinstance(policy, PolicyV1):
            plan = policy.attack_plan
            canaries = 0 if scores.is_canary is None else scores.is_canary.sum()
            if (list(scores.signals), list(scores.slices), canaries) != (plan.signals, plan.slices, plan.canaries):
                yield f"{name}: its signals, slices or canaries are not those of the policy's attack plan"
        elif scores.slices or scores.is_canary is not None:
            yield f"{name}: slice_* and is_canary columns need a privreg.policy.v1"
    baseline, candidate = (evidence.models[side].scores for side in SIDES)
    same = {
        "ids": baseline.ids.equals(candidate.ids),
        "membership": np.array_equal(baseline.is_member, candidate.is_member),
        "signal names": list(baseline.signals) == list(candidate.signals),
        "slices": baseline.slices == candidate.slices,
        "canaries": np.array_equal(np.asarray(baseline.is_canary), np.asarray(candidate.is_canary)),
    }
    yield from (f"the two score files differ in their {part}" for part, equal in same.items() if not equal)


def _utility_problems(evidence: Evidence) -> Iterator[str]:
    policy, utility = evidence.policy, evidence.utility
    expected = policy.model_dump(include=set(PairBindings.model_fields))
    expected["metric_id"] = policy.utility_metric_id
    for side, model in evidence.models.items():
        expected[f"{side}_model_sha256"] = model.model_sha256
        if not policy.utility_value_min <= getattr(utility, f"{side}_utility") <= policy.utility_value_max:
            yield f"utility.json: {side}_utility is outside the policy's range"
    if isinstance(utility, UtilityV1):
        expected["confidence_level"] = policy.bootstrap_confidence_level
    yield from _differences("utility.json", utility.model_dump(), expected)


def _replay_problems(evidence: Evidence) -> Iterator[str]:
    policy, models = evidence.policy, evidence.models
    profiles = {side: (m.profile, m.profile_sha256) for side, m in models.items() if m.profile and m.profile_sha256}
    yield from profile_problems(policy, profiles)
    if policy.is_declared:
        for side in (side for side, model in models.items() if model.replay):
            yield f"{side}_replay.json: is a record of training by privreg, and the policy has trained_elsewhere"
        return
    for side, (profile, digest) in profiles.items():
        name, replay = f"{side}_replay.json", models[side].replay
        if replay is None:
            yield f"{name}: is absent, and the profile requires its training_config_digest"
            continue
        expected = policy.model_dump(include={"training_code_sha256", "data_split_sha256", "seed_policy_sha256"})
        expected |= {"profile_sha256": digest, "model_sha256": models[side].model_sha256}
        yield from _differences(name, replay.model_dump(), expected)
        config = replay.config
        if any(
            getattr(config, key) != getattr(profile, key)
            for key in ("mechanism", "strength", "seed", "outputs", "privacy")
        ):
            yield f"{name}: the model was not trained with its profile's mechanism, strength, seed and outputs"
    baseline, candidate = (models[side].replay for side in SIDES)
    if baseline and candidate:
        for field in ("initial_weights_sha256", "steps"):
            if getattr(baseline, field) != getattr(candidate, field):
                yield f"the two replay records differ in {field}"
        if any(profile.baseline_run_id != baseline.run_id for profile, _ in profiles.values()):
            yield "baseline_replay.json: run_id is not the profile's baseline_run_id"


def check_consistent(evidence: Evidence) -> None:
    problems = [*_score_problems(evidence), *_utility_problems(evidence), *_replay_problems(evidence)]
    if len({model.model_sha256 for model in evidence.models.values()}) == 1:
        problems.append("the baseline and the candidate are the same file")
    if problems:
        raise InsufficientDataError(problems, "Score and measure these two models again, under this policy.")
