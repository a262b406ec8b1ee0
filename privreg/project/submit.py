"""Submitting an approved model to Kubeflow or Vertex AI, and following it to its signed verdict.

submission = submit("income", target="kubeflow")
verdict = submission.wait().verdict
"""

import re
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from privreg import storage
from privreg.contracts.document import Digest, Document, parse, sha256
from privreg.contracts.verdict import Decided, Verdict
from privreg.errors import InputError, PrivregError, RunError
from privreg.platforms.compile import pipeline_yaml
from privreg.platforms.kubeflow_runs import KubeflowRuns
from privreg.platforms.runs import UNCONFIRMED, Platform, RunRequest, RunState
from privreg.platforms.settings import Cluster
from privreg.platforms.vertex_runs import VertexRuns
from privreg.progress import Event, Listener
from privreg.project.approved import Approved
from privreg.project.config import Project, load_project
from privreg.signing.bundle import bundle_path
from privreg.signing.trust import Trust
from privreg.steps.approval import open_approval
from privreg.steps.search import RESULT, Search
from privreg.steps.verify import check_approves, open_verdict, replays_beside

_PLATFORMS: dict[str, Callable[[Cluster], Platform]] = {"kubeflow": KubeflowRuns, "vertex": VertexRuns}
# Under a run's root: PIPELINE/RUN/TASK/, and on newer Kubeflow backends one more level.
# A replay's copy comes first, as it is the one with the reproduction beside it.
_VERDICTS = [f"*/*/{task}*/{level}verdict/verdict.json" for task in ("reproduce", "evaluate") for level in ("", "*/")]
_SEARCH_RESULTS = [f"*/*/search-frontier*/{level}result/{RESULT}" for level in ("", "*/")]
_PATIENCE = 5
_NOT_CONFIRMED = RunState(name="unconfirmed", ended=False, succeeded=False, running=[], finished=0, error="")


class Record(Document):
    """Kept in `submissions/NAME/`, so that a later `status` can find the run."""

    schema_version: Literal["privreg.submission.v1"]
    target: Literal["kubeflow", "vertex"]
    run: str | None
    """None until the platform confirms it."""
    cron: str | None
    root: str
    policy_sha256: Digest


@dataclass(frozen=True)
class Outcome:
    """How a submission stands. A schedule has no state of its own: its newest verdict speaks for it."""

    state: RunState | None
    verdict: Verdict | None = None
    verdict_uri: str | None = None


def _follow(ask: Callable[[], RunState | None], listener: Listener) -> RunState | None:
    """The state in which a run ends."""
    pause, misses = 0.5, 0
    while True:
        try:
            state, misses = ask(), 0
        except RunError:
            if (misses := misses + 1) == _PATIENCE:
                raise
        else:
            if state is None or state.ended:
                return state
            listener(Event("progress", f"{', '.join(state.running) or state.name} ({state.finished} tasks done)"))
        time.sleep(pause := min(1.2 * pause, 20))


@dataclass(frozen=True)
class Submission:
    record: Record
    cluster: Cluster
    trust: Trust

    def _state(self) -> RunState | None:
        record = self.record
        return _PLATFORMS[record.target](self.cluster).state(record.run) if record.run and not record.cron else None

    def _outcome(self, state: RunState | None) -> Outcome:
        if state and not state.ended:
            return Outcome(state)
        # The platform's word is not proof, and anyone who can write to the bucket can leave a file there.
        root = storage.locate(self.record.root)
        # Kubeflow uploads a verdict before its bundle, so a task that was killed can leave it alone.
        whole = [path for glob in _VERDICTS for path in root.glob(glob) if bundle_path(path).exists()]
        found = [(open_verdict(str(path), self.trust)[0], str(path)) for path in whole]
        verdict, uri = max(found, key=lambda pair: pair[0].evaluated_at, default=(None, None))
        if isinstance(verdict, Decided) and verdict.policy_sha256 != self.record.policy_sha256:
            raise RunError(f"{uri}: is a verdict under another policy than this run's")
        if isinstance(verdict, Decided) and verdict.status == "pass":
            replays = [each for _, path in found for each in replays_beside(path, verdict, self.trust)]
            # Where a run broke off before its replay, the platform's error says more.
            if replays or not state or state.succeeded:
                check_approves(verdict, self.trust, verdict.candidate_model_sha256, replays)
        if state and (verdict is None or (verdict.status == "pass" and not state.succeeded)):
            made = "was not recorded or enforced" if verdict else "was not made"
            problem = f"run {self.record.run} {state.name}, and its verdict {made}. {state.error}"
            raise RunError(problem.strip(), "The failed task's log, in the platform's UI, names the cause.")
        return Outcome(state if verdict or self.record.run else _NOT_CONFIRMED, verdict, uri)

    def outcome(self) -> Outcome:
        """Raises `RunError` for a run that ended without a trusted verdict, and as `verify` for a pass that
        does not approve its model.
        """
        return self._outcome(self._state())

    def wait(self, listener: Listener = lambda event: None) -> Outcome:
        return self._outcome(_follow(self._state, listener))


def _check_replayer(model: Approved, target: str) -> None:
    """Before hours of training, and not after."""
    trust, vertex = model.trust, model.cluster.vertex
    if not (open_approval(model.approval, model.policy_sha256).policy.replay_required or trust.accept.wants_replay):
        return
    remedy = "This run must be replayed. Add a replayer's key, or approve it with require_replay: false."
    if not (trust.keys["replayer"] or trust.identities["replayer"]):
        raise InputError(f"{trust.name}: roles.replayer: is missing", remedy)
    if target == "vertex" and vertex and not vertex.signers.replayer:
        raise InputError("cluster.vertex.signers.replayer: is missing", remedy)


def _platform(cluster: Cluster, target: str) -> Platform:
    platform, stores = _PLATFORMS[target](cluster), ("gs://",) if target == "vertex" else ("gs://", "s3://")
    if not (cluster.staging or "").startswith(stores):
        raise InputError(f"cluster.staging: must be a {' or '.join(stores)} folder that the cluster can read and write")
    return platform


def _new_name() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S%f}-{secrets.token_hex(3)}"


def run_search(cluster: Cluster, search: Search, *, target: str, cache: bool, listener: Listener) -> storage.Location:
    """Upload a prepared search, run its pipeline to the end, and return where its result is."""
    pipeline, platform = pipeline_yaml(cluster, target, "search", cache=cache), _platform(cluster, target)
    staging, name, model = storage.locate(str(cluster.staging)), _new_name(), search.request.policy.model_name
    inputs, root = staging / f"searches/{search.sha256}", staging / f"runs/{model}/{name}"
    storage.copy_into(inputs, search.folder.iterdir())
    saved = (cluster.checkpoints or "") if cache else ""
    arguments = {"search_uri": str(inputs), "search_sha256": search.sha256, "cache_uri": saved}
    run = platform.start(RunRequest(f"privreg-{name}", f"privreg search {model}", pipeline, arguments, str(root)))
    listener(Event("progress", f"Submitted {run}"))
    state = _follow(lambda: platform.state(run), listener)
    assert state
    if not (found := [file for glob in _SEARCH_RESULTS for file in root.glob(glob)]):
        problem = f"run {run} {state.name}, and left no result. {state.error}"
        raise RunError(problem.strip(), "The failed task's log, in the platform's UI, names the cause.")
    return found[0]


def submit_approved(model: Approved, *, target: str, cron: str | None = None, cache: bool = True) -> Submission:
    if cron is not None and not re.fullmatch(r"([\w*/,-]+ +){4}[\w*/,-]+", cron.strip()):
        raise InputError("a schedule has five cron fields, such as '0 3 * * 1'")
    # A re-audit that was answered from a cache would check nothing.
    pipeline, arguments = pipeline_yaml(model.cluster, target, cache=cache and not cron), model.arguments()
    platform = _platform(model.cluster, target)
    _check_replayer(model, target)
    for place, source in model.uploads().items():
        if source != model.data:
            storage.copy(source, place)
        elif sha256(table := storage.read(source)) == model.data_sha256:
            storage.create(place, table)
        else:
            raise InputError(f"{source}: changed while it was being submitted")
    name = _new_name()
    root = str(model.staging / f"runs/{model.name}/{name}")
    request = RunRequest(f"privreg-{name}", f"privreg {model.name}", pipeline, arguments, root)
    folder = model.home / "submissions" / model.name
    storage.make_folder(folder)
    record = Record.model_validate(
        {
            "schema_version": "privreg.submission.v1",
            "target": target,
            "run": None,
            "cron": cron,
            "root": root,
            "policy_sha256": model.policy_sha256,
        }
    )
    # Written first, so that after a kill `status` does not speak of an earlier run.
    storage.create(file := folder / f"{name}.json", record.to_bytes())
    try:
        run = platform.schedule(request, cron.strip()) if cron else platform.start(request)
    except PrivregError as error:
        if error.remedy != UNCONFIRMED:
            storage.discard(file)
        raise
    storage.replace(file, (record := record.model_copy(update={"run": run})).to_bytes())
    return Submission(record, model.cluster, model.trust)


def last_submission(model: Approved) -> Submission:
    """The newest submission under the model's present approval. A pass under an earlier one says nothing of it."""
    for file in sorted((model.home / "submissions" / model.name).glob("*.json"), reverse=True):
        if (record := parse(storage.read(file), str(file), Record)).policy_sha256 == model.policy_sha256:
            return Submission(record, model.cluster, model.trust)
    raise InputError(f"{model.name} has not been submitted from here under its present approval")


def submit(
    project: storage.PathLike | Project, *, target: str, cron: str | None = None, cache: bool = True
) -> Submission:
    """Upload the approved inputs and start a run, or with `cron` a recurring one."""
    return submit_approved(Approved.of(load_project(project)), target=target, cron=cron, cache=cache)


def status(project: storage.PathLike | Project) -> Submission:
    """The newest submission of the project as it now is."""
    return last_submission(Approved.of(load_project(project)))
