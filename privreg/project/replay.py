"""Replaying a finished run as an independent evaluator.

found = replay("income", run="income/first")
assert found.finding == "identical"
"""

import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from privreg import storage
from privreg.contracts.reproduction import Reproduction
from privreg.errors import InputError, PrivregError, RunError
from privreg.progress import Event, Listener, Relay
from privreg.project.config import Project, load_project
from privreg.registry.base import Entry
from privreg.signing.publish import VERDICT
from privreg.signing.trust import Trust, load_trust
from privreg.steps.annotate import record_reproduction
from privreg.steps.approval import approval_folder, verify_approval
from privreg.steps.reproduce import Run, compare, open_run, sign_reproduction
from privreg.steps.reproductions import replayer, reproductions_in, write_reproduction


def _retrain(project: Project, run: Run, trust: Trust, evidence: Path, out: Path) -> None:
    digest = run.verdict.policy_sha256
    if not run.verdict.replay_records_verified or getattr(run.evidence.policy, "trained_elsewhere", False):
        raise InputError("this pair was trained elsewhere, so privreg cannot retrain it", "Use --evidence-only.")
    if not (folder := approval_folder(project.folder, digest)).is_dir():
        raise InputError(f"{folder}: no such folder", "A replay needs the approval that the run was made under.")
    approval = verify_approval(folder, trust.as_of(run.verdict.evaluated_at), digest)
    from privreg.steps.retrain import retrain

    data = project.config.data.open(project.folder, approval.code)
    retrain(approval, data, evidence, project.config.device, out)


def replay(
    project: storage.PathLike | Project,
    *,
    run: storage.PathLike,
    evidence: storage.PathLike | None = None,
    evidence_only: bool = False,
    key: storage.PathLike | None = None,
    out: storage.PathLike | None = None,
    record: bool = True,
    listener: Listener = lambda event: None,
) -> Reproduction:
    """Retrain, compare and sign. Returns what was found, whatever that is.

    The signed reproduction goes into `out`, by default beside the verdict, and with `record` into the project's
    registry, if that holds the model.
    """
    project, place = load_project(project), storage.locate(run)
    place = place.parent if place.name == VERDICT else place
    source, target = storage.locate(evidence) if evidence else place / "evidence", storage.locate(out or place)
    trust = load_trust(project.path(project.config.trust))
    signer = replayer(trust, key or project.key("replayer"))
    if not source.is_dir():
        raise InputError(f"{source}: no such folder", "Give the run's --out as --run, or name the --evidence.")
    storage.make_folder(target)
    with tempfile.TemporaryDirectory(prefix="privreg-") as scratch:
        # A private copy, so that the models that are measured are the ones that were hashed.
        copy, remeasured = Path(scratch, "evidence"), None if evidence_only else Path(scratch, "remeasured")
        storage.copy_into(copy, [file for file in source.iterdir() if file.is_file()])
        opened = open_run(place, copy, trust)
        if remeasured:
            with redirect_stdout(Relay(listener)):
                _retrain(project, opened, trust, copy, remeasured)
        listener(Event("progress", "Comparing with the verdict"))
        found = compare(opened, trust, remeasured)
    file = write_reproduction(sign_reproduction(found, signer), target)
    if record:
        verdict = Entry(opened.signed.data, opened.signed.bundle)
        # An earlier replay may have broken off before it was recorded, and a luckier one must not hide it.
        beside = reproductions_in(target, trust, found.candidate_model_sha256)
        try:
            for each in sorted(beside, key=lambda each: not each.found.failed):
                record_reproduction(opened.verdict, verdict, each.entry, trust, project.registry())
        except PrivregError as error:
            remedy = f"The finding, {found.finding}, is in {file} but not in the registry. Use `privreg annotate`."
            raise RunError(error.problems, remedy) from error
    return found
