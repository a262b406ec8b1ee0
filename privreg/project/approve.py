"""Approving: the owners sign the profiles and the policy. Each approval is a folder, and none is replaced."""

from collections.abc import Callable, Sequence
from pathlib import Path

from privreg import storage
from privreg.errors import AlreadyExistsError, InputError, PolicyError, Problems, SignatureError
from privreg.project.config import Project, load_project
from privreg.project.draft import Draft, draft_approval
from privreg.project.ledger import write_ledger
from privreg.project.plan import Plan, plan_for
from privreg.signing.bundle import bundle_path
from privreg.signing.signer import sign_files
from privreg.signing.trust import Trust, load_trust
from privreg.steps.approval import OWNERS, SIGNED_BY


def _refuse_a_lapsed_signature(folder: Path, trust: Trust) -> None:
    for name, role in SIGNED_BY.items():
        if bundle_path(folder / name).exists():
            try:
                trust.read(folder / name, role)
            except SignatureError as error:
                remedy = "An approval is never signed twice. Raise `version` in the settings, and approve again."
                raise AlreadyExistsError(error.problems, remedy) from error


def approve(
    project: storage.PathLike | Project,
    *,
    roles: Sequence[str] = OWNERS,
    local: bool = False,
    review: Callable[[Draft, Plan], None] = lambda draft, plan: None,
) -> Path:
    """Sign as `roles`, and return the approval's folder. `review` sees the draft first, and may raise."""
    project = load_project(project)
    if not roles or not set(roles) <= set(OWNERS):
        raise InputError(f"an approval is signed as {' or '.join(OWNERS)}")
    trust, problems, keys = load_trust(project.path(project.config.trust)), Problems(), {}
    for role in OWNERS:
        if role in roles:
            with problems.gather():
                keys[role] = trust.signer(project.key(role), role)
    with problems.gather():
        draft = draft_approval(project, local=local)
    problems.raise_as(InputError)
    plan = plan_for(draft)
    if plan.obstacles:
        raise PolicyError(plan.obstacles, "Nothing could pass this policy. `privreg plan` shows what it needs.")
    _refuse_a_lapsed_signature(draft.folder, trust)
    review(draft, plan)
    for name, data in draft.files().items():
        # Two jobs that differ only in spelling, such as a column's letter case, share one policy.
        (storage.replace if name == "job.json" else storage.create)(draft.folder / name, data)
    write_ledger(project, draft.cells, draft.split, draft.policy.data_split_sha256)
    for role, key in keys.items():
        sign_files([draft.folder / name for name, signer in SIGNED_BY.items() if signer == role], key)
    return draft.folder
