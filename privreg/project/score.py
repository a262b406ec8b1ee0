"""Making signed evidence from a pair that is already trained.

evidence = score("churn", baseline="old.pkl", candidate="new.pkl", out="first", ...)
"""

import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from privreg import storage
from privreg.contracts.document import SIDES, Side
from privreg.data.split import Role
from privreg.errors import InputError, Problems
from privreg.progress import Listener, Relay, stage
from privreg.project.approved import check_approved
from privreg.project.config import Project, load_project
from privreg.project.delivery import check_unscored, deliver_scored
from privreg.project.draft import Draft, draft_approval
from privreg.project.elsewhere import Elsewhere, as_holds, check_not_ours
from privreg.signing import trust as trusts
from privreg.signing.signer import sign_files
from privreg.steps.approval import Approval, open_approval
from privreg.steps.evaluate import assemble_evidence
from privreg.steps.model_files import model_file, model_sha256
from privreg.steps.prepare import write_split
from privreg.steps.score_files import check_scorer
from privreg.steps.utility_file import write_utility

_SIGNERS: tuple[trusts.Role, ...] = ("scorer", "utility_evaluator")
Files = dict[Side, storage.Location]


def keep_model(file: storage.Location, side: Side, work: Path, *, is_declared: bool) -> None:
    """What is hashed, attacked and delivered is one copy, whatever happens to the original meanwhile."""
    if file.is_dir():
        raise InputError(f"{file}: is a folder, and a verdict is about one file", "Pack it, as you would ship it.")
    suffix = (file.suffix or ".bin") if is_declared else ".safetensors"
    storage.copy(file, work / "models" / f"{side}_model{suffix}")
    if is_declared:
        check_not_ours(file)
    elif (record := file.parent / f"{side}_replay.json").exists():
        storage.copy(record, work / "models" / record.name)
    else:
        raise InputError(
            f"{record}: no such file, and this project's policy needs each model's training record",
            "For a model that was trained without privreg, start a project with `privreg init --declared`.",
        )


def attack_ours(approval: Approval, draft: Draft, sides: Sequence[Side], work: Path) -> None:
    """privreg can query its own models, and trains their references itself."""
    from privreg.steps import train
    from privreg.steps.score import score as attack
    from privreg.training.device import choose_device

    dataset, models, device = work / "dataset", work / "models", draft.project.config.device
    write_split(draft.split, dataset)
    for side in sides:
        _, record = train.open_model(approval, side, models, choose_device(device))
        is_needed = approval.policy.attack_plan.references and approval.code
        if (
            is_needed
            and train.open_trainer(approval, side, dataset, device).initial_weights_sha256
            != record.initial_weights_sha256
        ):
            raise InputError(f"the {side} started from other weights than its reference models would here")
    for side in sides:
        train.references(approval, side, dataset, device, work / side, cache=str(draft.project.cache()))
        attack(approval, side, dataset, models, [work / side], device, work / "scorer", work / "private")


def _score_ours(approval: Approval, draft: Draft, work: Path) -> None:
    from privreg.steps.utility import compare_utility

    attack_ours(approval, draft, SIDES, work)
    models, device = dict.fromkeys(SIDES, work / "models"), draft.project.config.device
    compare_utility(approval, work / "dataset", models, device, work / "utility_evaluator")


def _score_declared(
    approval: Approval, pair: Elsewhere, saved: Files, references: storage.PathLike | None, work: Path
) -> None:
    split, models = pair.draft.split, work / "models"
    if approval.job.recipe != pair.draft.job.recipe:
        raise InputError("job.json: does not have the approved training settings or code", "Run `privreg approve`.")
    files = {side: pair.reference_files(references, side) for side in SIDES}
    read = {s: pair.read(saved[s]) if s in saved else pair.read(model_file(models, s), is_model=True) for s in SIDES}
    if (read["baseline"].of(pair.attacker.needed) == read["candidate"].of(pair.attacker.needed)).all():
        raise InputError("the baseline and the candidate give the same predictions", "Give each model's own.")
    digests = {side: model_sha256(models, side) for side in SIDES}
    for side in SIDES:
        pair.attack(approval, side, read[side], files[side], digests[side], work)
    stage("Comparing utility")
    outputs = {side: read[side].of(split.one_row_each(Role.UTILITY)) for side in SIDES}
    write_utility(approval, split, outputs, digests, work / "utility_evaluator")


def score(
    project: storage.PathLike | Project,
    *,
    baseline: storage.PathLike,
    candidate: storage.PathLike,
    out: storage.PathLike,
    baseline_predictions: storage.PathLike | None = None,
    candidate_predictions: storage.PathLike | None = None,
    references: storage.PathLike | None = None,
    holds: str | None = None,
    classes: Sequence[str] = (),
    listener: Listener = lambda event: None,
) -> storage.Location:
    """Attack two model files, sign as the scorer and the utility evaluator, and return `out/evidence`.

    A model that comes with predictions is hashed and never opened. `out/private` lists the most exposed members.
    """
    project, out = load_project(project), storage.locate(out)
    models = dict(zip(SIDES, map(storage.locate, (baseline, candidate)), strict=True))
    given = zip(SIDES, (baseline_predictions, candidate_predictions), strict=True)
    saved, is_declared = (
        {side: storage.locate(file) for side, file in given if file},
        project.config.profile.is_declared,
    )
    if not is_declared and (saved or references or holds or classes):
        raise InputError(
            "predictions, references and classes are for a pair that was trained elsewhere, and this project's is not",
            "Start a project with `privreg init --declared`.",
        )
    check_unscored(out)
    trust, problems, signers = trusts.load_trust(project.path(project.config.trust)), Problems(), {}
    for role in _SIGNERS:
        with problems.gather():
            signers[role] = trust.signer(project.key(role), role)
    with problems.gather():
        check_approved(draft := draft_approval(project, local=True), trust)
    problems.raise_as(InputError)
    check_scorer(approval := open_approval(draft.folder, draft.policy.digest()))
    with tempfile.TemporaryDirectory(prefix="privreg-score-") as folder, redirect_stdout(Relay(listener)):
        work = Path(folder)
        for side, file in models.items():
            keep_model(file, side, work, is_declared=is_declared)
        if len({model_sha256(work / "models", side) for side in SIDES}) == 1:
            raise InputError("the baseline and the candidate are the same file")
        if is_declared:
            _score_declared(approval, Elsewhere(draft, as_holds(holds), classes), saved, references, work)
        else:
            _score_ours(approval, draft, work)
        for role, signer in signers.items():
            sign_files(sorted((work / role).iterdir()), signer)
        assemble_evidence(draft.folder, [work / role for role in _SIGNERS], [work / "models"], work / "evidence")
        deliver_scored(work, out)
    return out / "evidence"
