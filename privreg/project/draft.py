"""From a project's settings and data to the documents that its owners sign."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from privreg import own_code, storage
from privreg.contracts.document import Document, Side, schema_name
from privreg.contracts.job import Job
from privreg.contracts.outputs import OutputPolicy
from privreg.contracts.policy import PolicyV1
from privreg.contracts.privacy import DP_SGD, PrivacyBudget
from privreg.contracts.profile import (
    REQUIRED_ARTIFACTS,
    AidefendProfile,
    ControlMechanism,
    DpProfile,
    PrivregProfile,
    Profile,
    parameters_for,
)
from privreg.contracts.replay import TrainingConfig, run_id, seed_policy_sha256
from privreg.data.cells import Cells
from privreg.data.split import TRAINED, Split
from privreg.own_code import Code
from privreg.project.config import Project
from privreg.steps import host
from privreg.steps.approval import approval_folder, check_trainable
from privreg.steps.prepare import data_bindings, split_source, write_split

FEWEST_FITTING_ROWS = 20
FEWEST_TEST_ROWS = 50


@dataclass(frozen=True)
class Draft:
    """The same settings, data and installation always give the same draft."""

    project: Project
    cells: Cells
    split: Split
    job: Job
    policy: PolicyV1
    profiles: dict[Side, Profile]
    local: bool
    """Whether the policy binds this installation, and not a cluster's image."""
    code: Code | None
    unmatched_deletions: int

    @property
    def folder(self) -> Path:
        return approval_folder(self.project.folder, self.policy.digest())

    def files(self) -> dict[str, bytes]:
        """What the approval's folder holds. The policy comes last, so it marks a whole one."""
        profiles = {f"{side}_profile.json": profile for side, profile in self.profiles.items()}
        documents: dict[str, Document] = {"job.json": self.job, **profiles, "policy.json": self.policy}
        code = {own_code.FILE: self.code.archive} if self.code else {}
        return code | {name: document.to_bytes() for name, document in documents.items()}

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="privreg-")

    def data(self, *, lasting: bool = False) -> storage.Location:
        """What the pipeline reads: a table as it is, and anything else as prepared here.

        That lasts while this does, or with `lasting` while the project's cache does.
        """
        check_trainable(self.policy.trained_elsewhere)
        if table := self.project.config.data.whole_table(self.project.folder):
            return table
        inputs = self.split.corpus.inputs
        scratch = inputs.file.parent if inputs else Path(self._scratch.name)
        folder = self.project.cache() / self.policy.data_split_sha256 if lasting else scratch
        write_split(self.split, folder)
        return folder


def _profiles(project: Project, baseline_run_id: str, budget: PrivacyBudget | None) -> dict[Side, Profile]:
    config = project.config
    shared: dict[str, Any] = {
        "profile_version": config.version,
        "owner": config.owner,
        "baseline_run_id": baseline_run_id,
        "seed": config.seed,
        "required_verification_artifacts": REQUIRED_ARTIFACTS,
    }

    def profile(mechanism: str, strength: float, outputs: OutputPolicy | None) -> Profile:
        """In the control's own format, where that can say it."""
        fields = shared | {"mechanism": mechanism, "parameters": parameters_for(mechanism, strength)}
        if budget and mechanism == DP_SGD:
            private = {"schema_version": schema_name(DpProfile), "budget": budget, "output_policy": outputs}
            return DpProfile.model_validate(fields | private)
        if mechanism in get_args(ControlMechanism) and not outputs:
            return AidefendProfile.model_validate(fields | {"schema_version": schema_name(AidefendProfile)})
        fields |= {"schema_version": schema_name(PrivregProfile), "output_policy": outputs}
        fields |= {"description": config.profile.description} if mechanism == "declared" else {}
        return PrivregProfile.model_validate(fields)

    change = config.profile
    return {
        "baseline": profile("none", 0, None),
        "candidate": profile(change.mechanism, change.strength, change.outputs.policy()),
    }


def draft_approval(project: Project, *, local: bool = False) -> Draft:
    """For the project's cluster if it has one and `local` is not set, else for this machine."""
    config = project.config
    cluster = None if local else config.cluster
    code, limits, statistics = project.code(), config.limits, config.statistics
    job, source = config.job(code), config.data.open(project.folder, code)
    plan = config.attack.plan_for(config.data, source.kind, config.profile)
    split = split_source(source, job, plan)
    data, image = data_bindings(split), host.image_sha256(cluster.images.train if cluster else "")
    training_source, attack_source = (host.source_sha256(*part) for part in (host.TRAINING_SOURCE, host.ATTACK_SOURCE))
    plain = TrainingConfig(recipe=job.recipe, mechanism="none", strength=0.0, seed=config.seed)
    budget = config.profile.budget(len(split.rows(*TRAINED)))
    profiles = _profiles(project, run_id(plain, data["data_split_sha256"], training_source), budget)
    policy = PolicyV1(
        schema_version="privreg.policy.v1",
        policy_version=config.version,
        model_name=config.name,
        expires_on=config.expires_on,
        verdict_days=config.verdict_days,
        max_attempts=config.attempts,
        replay_required=cluster is not None if config.require_replay is None else config.require_replay,
        trained_elsewhere=config.profile.is_declared,
        split_salt=split.salt(),
        unordered_data_sha256=split.unordered_sha256,
        test_fraction=statistics.test_fraction,
        max_candidate_attack_auc=limits.auc,
        max_candidate_attack_advantage=limits.advantage,
        minimum_attack_auc_improvement=limits.improvement,
        no_worse_than_margin=limits.no_worse_than,
        max_candidate_tpr_at_1pct_fpr=limits.tpr_at_1pct_fpr,
        max_candidate_tpr_at_0_1pct_fpr=limits.tpr_at_0_1pct_fpr,
        max_slice_auc=limits.slice_auc,
        max_canary_auc=limits.canary_auc,
        maximum_utility_drop=limits.utility_drop,
        maximum_utility_drop_bound=limits.utility_drop_bound,
        minimum_candidate_utility=limits.utility,
        max_train_validation_gap=limits.gap,
        minimum_train_samples_per_class=FEWEST_FITTING_ROWS,
        minimum_test_samples_per_class=FEWEST_TEST_ROWS,
        minimum_slice_samples_per_class=statistics.slice_rows,
        bootstrap_iterations=statistics.resamples,
        bootstrap_confidence_level=statistics.confidence,
        bootstrap_seed=int(split.salt()[:8], 16),
        utility_metric_id=statistics.metric,
        utility_value_min=0.0,
        utility_value_max=1.0,
        utility_higher_is_better=True,
        attack_plan=plan,
        attack_source_sha256=attack_source,
        attack_implementation_sha256=plan.binding(attack_source),
        training_code_sha256=job.recipe.binding(training_source),
        seed_policy_sha256=seed_policy_sha256(config.seed),
        baseline_profile_sha256=profiles["baseline"].digest(),
        candidate_profile_sha256=profiles["candidate"].digest(),
        score_evaluator_image_sha256=image,
        utility_evaluator_image_sha256=image,
        data_split_sha256=data["data_split_sha256"],
        evaluation_corpus_sha256=data["evaluation_corpus_sha256"],
    )
    return Draft(project, source.cells, split, job, policy, profiles, cluster is None, code, source.unmatched_deletions)
