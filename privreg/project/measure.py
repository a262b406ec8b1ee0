"""Measuring one model's leakage, with no baseline, no limits and no signature. Nothing here can approve it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from privreg import storage
from privreg.contracts.scores import Scores
from privreg.contracts.verdict import AttackerFigures
from privreg.errors import InputError, InsufficientDataError, Problems
from privreg.evaluation.attack import measure
from privreg.evaluation.attackers import REFERENCE, attack_scores
from privreg.evaluation.controls import agreement, agrees, control_problems, is_flat
from privreg.evaluation.partition import count_problems, count_samples, is_test_row
from privreg.project.config import Project, load_project
from privreg.project.draft import Draft, draft_approval
from privreg.project.elsewhere import Attacked, Elsewhere, as_holds
from privreg.project.proposal import complete
from privreg.report import wording
from privreg.scoring.controls import measure_controls
from privreg.scoring.saved import Attacker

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


def _measured(draft: Draft, attacker: Attacker, attacked: Attacked) -> Measurement:
    policy, split, is_member, signals = draft.policy, draft.split, attacker.is_member, attacked.signals
    ids, name = [split.corpus.ids[row] for row in attacker.audited], attacked.predictions.name
    scores, test = (
        Scores(pa.array(ids), is_member, {}, signals),
        is_test_row(ids, policy.split_salt, policy.test_fraction),
    )
    rescore, counts = partial(attacker.rescore, attacked.predictions), count_samples(is_member, ~test, test)
    problems = Problems(count_problems(policy, counts))
    problems += control_problems(name, measure_controls(scores, rescore, split, np.random.default_rng(attacker.seed)))
    if all(map(is_flat, signals.values())):
        problems.append(f"{name}: every signal is constant, or all but so")
    references = attacked.references
    if references and not agrees(agreement(signals["margin"], references.audited.mean(axis=0), is_member), scores):
        problems.append(f"{name}: the reference models' outputs are unrelated to this model's")
    problems.raise_as(InsufficientDataError, "A broken attack is not privacy: fix the cause and run again.")
    seed, level = policy.bootstrap_seed, policy.bootstrap_confidence_level
    with threadpool_limits(1):
        scored = attack_scores(signals, is_member, ~test, seed)
        each = [(values, key == REFERENCE) for key, values in scored.items()]
        attacks = measure(each, is_member[test], iterations=policy.bootstrap_iterations, seed=seed, level=level)
    figures = {key: attack.figures() for key, attack in zip(scored, attacks, strict=True)}
    return Measurement(
        notice=NOT_A_VERDICT,
        strongest_attacker=max(figures, key=lambda key: figures[key].effective_attack_auc),
        attackers=figures,
        members=counts.test_member,
        non_members=counts.test_nonmember,
        references=attacker.plan.references,
        confidence=level,
        cautions=[wording.NO_REFERENCES] * (not references) + [wording.NO_FEATURES] * (not attacker.plan.features),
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
) -> Measurement:
    """`model` is a file of predictions, or safetensors weights for the project's `training.model`.

    With no project, that file also has each row's label and side.
    """
    labels = [label] if isinstance(label, str) else list(label or ())
    columns: dict[str, object] = {"label": labels, "task": task, "id": id, "split": split, "person": person}
    if project is not None and any(columns.values()):
        raise InputError("a project names its own task and columns", "Leave them out, or leave out --project.")
    opened = _project_of(model, columns) if project is None else load_project(project)
    if not opened.config.profile.is_declared:
        raise InputError(
            "privreg trains this project's models, and each verdict has the figures of both",
            "Use `privreg run`, or `privreg score`.",
        )
    if references is None:
        attack = opened.config.attack.model_copy(update={"references": 0, "signals": None})
        opened = replace(opened, config=opened.config.model_copy(update={"attack": attack}))
    one = Elsewhere(draft := draft_approval(opened, local=True), as_holds(holds), classes)
    attacked = one.attack(one.read(storage.locate(model)), one.reference_files(references, "candidate_"))
    return _measured(draft, one.attacker, attacked)
