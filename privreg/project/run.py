"""Running an approved project's pipeline on this machine."""

from privreg import storage
from privreg.contracts.verdict import Decided, Verdict
from privreg.errors import InputError, NotApprovedError, PolicyError, PrivregError, Problems, RunError
from privreg.platforms.local import run_locally
from privreg.platforms.settings import TASK_SIGNERS
from privreg.progress import Event, Listener
from privreg.project.approved import check_approved
from privreg.project.config import Project, load_project
from privreg.project.delivery import LOG, claimed, deliver, left_unfinished, results_folder
from privreg.project.draft import Draft, draft_approval
from privreg.registry import check_registry
from privreg.report.files import write_reports
from privreg.signing.trust import RUN_SIGNERS, Trust, load_trust
from privreg.steps import host
from privreg.steps.annotate import annotate
from privreg.steps.attest import attest_published, check_unfinished
from privreg.steps.model_files import model_file
from privreg.steps.reproductions import awaits_replay, replayer
from privreg.steps.verify import check_approves, replays_beside

_AGAIN = "The verdict is in {}, but not in the registry. Run the same command again to finish."


def _pipeline(
    draft: Draft, trust: Trust, out: storage.Location, *, cache: bool, replays: bool, listener: Listener
) -> tuple[Verdict, bool]:
    """The delivered verdict, and whether the pipeline saw it through."""
    project = draft.project
    saved = {"cache_uri": project.cache()} if cache else {}
    keys = {host.key_variable(role): project.key(role) for role in TASK_SIGNERS}
    trust_file = str(project.path(project.config.trust).absolute())
    with (
        results_folder(out, trust) as results,
        run_locally(
            paths={"approval_uri": draft.folder, "data_uri": draft.data(), "registry": project.registry(), **saved},
            policy_sha256=draft.policy.digest(),
            device=project.config.device,
            replays=replays,
            environment={**keys, host.TRUST_VARIABLE: trust_file, host.IMAGE_VARIABLE: ""},
            log=results / LOG,
            listener=listener,
        ) as finished,
    ):
        causes = finished.errors or ["a pipeline task stopped unexpectedly"]
        if not finished.outputs("verdict"):
            raise RunError(causes, f"No verdict was made. The tasks' output is in {results / LOG}.")
        verdict = deliver(finished, trust, results)
        annotated, enforced = map(finished.succeeded, ("annotate*", "enforce*"))
    if not annotated:
        write_reports(verdict, out)
        raise RunError(causes, _AGAIN.format(out))
    return verdict, enforced or verdict.status != "pass"


def _record(
    draft: Draft, verdict: Verdict, trust: Trust, out: storage.Location, listener: Listener
) -> NotApprovedError | PolicyError | None:
    """Do what the pipeline does after its verdict. Returns why a pass does not approve its model, if it does not."""
    project = draft.project
    if awaits_replay(verdict, trust) and not replays_beside(out, verdict, trust):
        from privreg.project.replay import replay

        replay(project, run=out, record=False, listener=listener)
    listener(Event("progress", "Annotating the model"))
    model, trust_file = model_file(out / "evidence", "candidate"), project.path(project.config.trust)
    try:
        said = annotate(out, trust=trust_file, registry=project.registry(), model=model, name=draft.policy.model_name)
    except PrivregError as error:
        raise RunError(str(error), _AGAIN.format(out)) from error
    if not isinstance(verdict, Decided) or verdict.status != "pass":
        return None
    try:
        check_approves(verdict, trust, said.model_sha256, replays_beside(out, verdict, trust))
    except (NotApprovedError, PolicyError) as objection:
        return objection
    return None if said.stands else NotApprovedError("the verdict is a pass, but the registry does not approve it")


def run(
    project: storage.PathLike | Project,
    *,
    out: storage.PathLike,
    cache: bool = True,
    listener: Listener = lambda event: None,
) -> Verdict:
    """Train, attack, judge and annotate. Returns the signed verdict, whatever its status.

    With `cache`, training resumes from its checkpoints, and what is provably the same is not trained again.
    Where a run broke off after its verdict, the same call finishes it.
    """
    project, out = load_project(project), storage.locate(out)
    trust, problems, signers = load_trust(project.path(project.config.trust)), Problems(), {}
    check_unfinished(out)
    for role in RUN_SIGNERS:
        with problems.gather():
            signers[role] = trust.signer(project.key(role), role)
    with problems.gather():
        check_approved(draft := draft_approval(project, local=True), trust)
    problems.raise_as(InputError)
    if replays := draft.policy.replay_required or trust.accept.wants_replay:
        replayer(trust, project.key("replayer"))
    check_registry(project.registry())

    with claimed(out):
        verdict, settled = left_unfinished(out, trust, draft.policy.digest()), False
        if verdict is None:
            verdict, settled = _pipeline(draft, trust, out, cache=cache, replays=replays, listener=listener)
        write_reports(verdict, out)
        objection = None if settled else _record(draft, verdict, trust, out, listener)
        attest_published(verdict, signers["gate"], trust, project.key("gate"), out, objection)
    if objection:
        raise RunError(str(objection), f"The verdict in {out} is a pass, but it does not approve the model.")
    return verdict
