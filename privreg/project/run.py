"""Running an approved project's pipeline on this machine."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from privreg import storage
from privreg.contracts.verdict import Verdict
from privreg.errors import AlreadyExistsError, InputError, PrivregError, Problems, RunError
from privreg.platforms.local import LocalRun, run_locally
from privreg.platforms.settings import TASK_SIGNERS
from privreg.progress import Listener
from privreg.project.approved import check_approved
from privreg.project.config import Project, load_project
from privreg.project.draft import draft_approval
from privreg.registry import check_registry
from privreg.report.files import write_reports
from privreg.signing.publish import check_vacant, commit, finish_interrupted
from privreg.signing.trust import RUN_SIGNERS, Trust, load_trust
from privreg.steps import host
from privreg.steps.attest import attest_published
from privreg.steps.reproductions import replayer, reproductions_in, write_reproduction
from privreg.steps.verify import open_verdict

LOG = "pipeline.log"
_FOLDERS = ("evidence", "private")


def _check_out(out: storage.Location, trust: Trust) -> None:
    # A verdict that was all but published belongs with the evidence that is there, so that stays in place.
    finish_interrupted(out, trust)
    check_vacant(out)
    # A local folder's leftovers from an interrupted run can be moved aside. Objects cannot.
    resumable = isinstance(out, Path) and (out / LOG).exists()
    if not resumable and (taken := [name for name in (*_FOLDERS, LOG) if (out / name).exists()]):
        raise AlreadyExistsError(f"{out}: already holds {taken[0]}", "Choose another --out.")


def _copy_reproductions(folders: list[Path], verdict: Verdict, trust: Trust, out: storage.Location) -> None:
    for folder in folders:
        for each in reproductions_in(folder, trust, verdict.candidate_model_sha256):
            write_reproduction(each.entry, out)


def _deliver(finished: LocalRun, trust: Trust, out: Path) -> Verdict:
    """Copy the results out of the run's artifacts. The verdict comes last, so it marks a whole run."""
    verdict, signed = open_verdict(finished.outputs("verdict")[0], trust)
    staging = finished.root / "delivery"
    storage.copy_into(staging / "evidence", finished.outputs("evidence")[0].iterdir())
    storage.copy_into(staging / "private", [file for part in finished.outputs("exposure") for file in part.iterdir()])
    for part in staging.iterdir():
        part.chmod(0o700)
        if (out / part.name).exists():
            # What an interrupted run left is kept, out of the way.
            (out / part.name).rename(out / f"{part.name}.before-{verdict.evaluated_at.replace(':', '')}")
        part.rename(out / part.name)
    _copy_reproductions(finished.outputs("verdict"), verdict, trust, out)
    return commit(signed.data, signed.bundle, trust, out)


def _upload(folder: Path, trust: Trust, out: storage.Location) -> None:
    """Of two racing runs, the second stops at the first file in which they differ, so they never mix."""
    try:
        for name in _FOLDERS:
            storage.copy_into(out / name, (folder / name).iterdir())
        storage.copy_into(out, [folder / LOG])
        verdict, signed = open_verdict(folder, trust)
        _copy_reproductions([folder], verdict, trust, out)
        commit(signed.data, signed.bundle, trust, out)
    except PrivregError as error:
        raise RunError(error.problems, f"{error.remedy} The whole run is kept in {folder}.".strip()) from error


@contextmanager
def _results_folder(out: storage.Location, trust: Trust) -> Iterator[Path]:
    """`out` if it is local. Else a private folder that is uploaded, and kept only for a `RunError` to point to."""
    if isinstance(out, Path):
        yield out
        return
    folder = Path(tempfile.mkdtemp(prefix="privreg-results-"))
    with ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, folder)
        try:
            yield folder
            _upload(folder, trust, out)
        except RunError:
            cleanup.pop_all()
            raise


def run(
    project: storage.PathLike | Project,
    *,
    out: storage.PathLike,
    cache: bool = True,
    listener: Listener = lambda event: None,
) -> Verdict:
    """Train, attack, judge and annotate. Returns the signed verdict, whatever its status.

    With `cache`, training resumes from its checkpoints, and what is provably the same is not trained again.
    """
    project, out = load_project(project), storage.locate(out)
    config = project.config
    trust_file = project.path(config.trust)
    registry = project.registry()
    trust, problems = load_trust(trust_file), Problems()
    _check_out(out, trust)
    for role in RUN_SIGNERS:
        with problems.gather():
            trust.signer(project.key(role), role)
    with problems.gather():
        check_approved(draft := draft_approval(project, local=True), trust)
    problems.raise_as(InputError)
    if replays := draft.policy.replay_required or trust.accept.wants_replay:
        replayer(trust, project.key("replayer"))
    check_registry(registry)
    storage.make_folder(out)

    saved = {"cache_uri": project.cache()} if cache else {}
    keys = {host.key_variable(role): project.key(role) for role in TASK_SIGNERS}
    with (
        _results_folder(out, trust) as results,
        run_locally(
            paths={"approval_uri": draft.folder, "data_uri": draft.data(), "registry": registry, **saved},
            policy_sha256=draft.policy.digest(),
            device=config.device,
            replays=replays,
            environment={**keys, host.TRUST_VARIABLE: str(trust_file.absolute()), host.IMAGE_VARIABLE: ""},
            log=results / LOG,
            listener=listener,
        ) as finished,
    ):
        causes = finished.errors or ["a pipeline task stopped unexpectedly"]
        if not finished.outputs("verdict"):
            raise RunError(causes, f"No verdict was made. The tasks' output is in {results / LOG}.")
        verdict = _deliver(finished, trust, results)
        annotated, enforced = map(finished.succeeded, ("annotate*", "enforce*"))
    write_reports(verdict, out)
    attest_published(verdict, trust.signer(project.key("gate"), "gate"), trust, project.key("gate"), out)
    if not annotated:
        raise RunError(causes, f"The verdict is in {out}, but not in the registry. Use `privreg annotate`.")
    if verdict.status == "pass" and not enforced:
        raise RunError(causes, f"The verdict in {out} is a pass, but it does not approve the model.")
    return verdict
