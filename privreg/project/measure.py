"""Measuring one model's leakage, with no baseline, no limits and no signature. Nothing here can approve it."""

import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from privreg import storage
from privreg.contracts.attack import AttackRecord
from privreg.contracts.document import SIDES, Side, parse, sha256
from privreg.contracts.policy import PolicyV1
from privreg.contracts.scores import read_scores
from privreg.contracts.verdict import AttackerFigures
from privreg.errors import InputError, InsufficientDataError, Problems
from privreg.evaluation.attack import measure
from privreg.evaluation.attackers import REFERENCE, attack_scores
from privreg.evaluation.controls import attack_problems, is_flat
from privreg.evaluation.evidence import ModelEvidence
from privreg.evaluation.partition import count_problems, count_samples, each_id, is_test_row
from privreg.progress import Listener, Relay
from privreg.project.config import Project, load_project
from privreg.project.draft import draft_approval
from privreg.project.elsewhere import Elsewhere, as_holds
from privreg.project.proposal import complete
from privreg.project.score import attack_ours, keep_model
from privreg.report import wording
from privreg.steps.approval import Approval

NOT_A_VERDICT = "This is a measurement, not a verdict. It is unsigned, is held to no limit, and approves nothing."


@dataclass(frozen=True)
class Measurement:
    notice: str
    strongest_attacker: str
    attackers: dict[str, AttackerFigures]
    members: int
    non_members: int
    references: int
    confidence: float
    cautions: list[str]

    def __bool__(self) -> bool:
        raise TypeError(NOT_A_VERDICT)


def _measured(policy: PolicyV1, side: Side, folder: Path) -> Measurement:
    """From the scorer's files, under the controls that would stop a verdict."""
    data, name = storage.read(folder / f"{side}_scores.csv"), f"{side}_attack.json"
    scores, record = read_scores(data, "scores"), parse(storage.read(folder / name), name, AttackRecord)
    profile = getattr(policy, f"{side}_profile_sha256")
    model = ModelEvidence(scores.digests["model_sha256"], scores, sha256(data), profile_sha256=profile, attack=record)
    signals, is_member = scores.signals, scores.is_member
    ordinary = np.ones_like(is_member) if scores.is_canary is None else ~scores.is_canary
    test = is_test_row(each_id(scores.ids), policy.split_salt, policy.test_fraction) & ordinary
    counts = count_samples(is_member, fit := ~test & ordinary, test)
    problems = Problems([*count_problems(policy, counts), *attack_problems(policy, side, model)])
    if all(map(is_flat, signals.values())):
        problems.append("every signal is constant, or all but so")
    problems.raise_as(InsufficientDataError, "A broken attack is not privacy: fix the cause and run again.")
    plan, seed, level = policy.attack_plan, policy.bootstrap_seed, policy.bootstrap_confidence_level
    with threadpool_limits(1):
        scored = attack_scores(signals, is_member, fit, seed).among(test[~fit])
        each = [(values, key == REFERENCE) for key, values in scored.items()]
        attacks = measure(each, is_member[test], iterations=policy.bootstrap_iterations, seed=seed, level=level)
    figures = {key: attack.figures() for key, attack in zip(scored, attacks, strict=True)}
    return Measurement(
        notice=NOT_A_VERDICT,
        strongest_attacker=max(figures, key=lambda key: figures[key].effective_attack_auc),
        attackers=figures,
        members=counts.test_member,
        non_members=counts.test_nonmember,
        references=plan.references,
        confidence=level,
        cautions=[wording.NO_REFERENCES] * (not plan.references) + [wording.NO_FEATURES] * (not plan.features),
    )


def _project_of(file: storage.PathLike, columns: dict[str, object]) -> Project:
    """A project in memory alone, whose data is the file of predictions."""
    if not columns["label"]:
        raise InputError("name the file's label column with --label, or give a --project")
    data = {key: value for key, value in columns.items() if value} | {"file": str(storage.locate(file).absolute())}
    profile = {"mechanism": "declared", "description": "one model"}
    given = {"name": "audit", "data": data, "profile": profile, "attack": {"references": 0}}
    return Project(Path(), complete(given, Path(), "audit"))


def audit_model(
    model: storage.PathLike,
    *,
    project: storage.PathLike | Project | None = None,
    label: str | Sequence[str] | None = None,
    task: str | None = None,
    id: str | None = None,
    split: str | None = None,
    person: str | None = None,
    references: storage.PathLike | None = None,
    holds: str | None = None,
    classes: Sequence[str] = (),
    listener: Listener = lambda event: None,
) -> Measurement:
    """`model` is a file of predictions, safetensors weights for the project's `training.model`, or privreg's own.

    With no project, it is predictions, and also has each row's label and side.
    """
    labels = [label] if isinstance(label, str) else list(label or ())
    columns: dict[str, object] = {"label": labels, "task": task, "id": id, "split": split, "person": person}
    if project is not None and any(columns.values()):
        raise InputError("a project names its own task and columns", "Leave them out, or leave out --project.")
    opened = _project_of(model, columns) if project is None else load_project(project)
    file, is_declared = storage.locate(model), opened.config.profile.is_declared
    if not is_declared and (references or holds or classes):
        raise InputError("references, holds and classes are for a model that was trained elsewhere")
    if is_declared and references is None:
        attack = opened.config.attack.model_copy(update={"references": 0, "signals": None})
        opened = replace(opened, config=opened.config.model_copy(update={"attack": attack}))
    draft, side = draft_approval(opened, local=True), SIDES[not file.name.startswith("baseline")]
    unsigned = Approval(draft.policy, draft.policy.digest(), draft.profiles, draft.job, draft.code)
    with tempfile.TemporaryDirectory(prefix="privreg-audit-") as folder, redirect_stdout(Relay(listener)):
        work = Path(folder)
        if is_declared:
            one = Elsewhere(draft, as_holds(holds), classes)
            files = one.reference_files(references, side)
            one.attack(unsigned, side, one.read(file), files, storage.file_sha256(file), work)
        else:
            keep_model(file, side, work, is_declared=False)
            attack_ours(unsigned, draft, [side], work)
        return _measured(draft.policy, side, work / "scorer")
