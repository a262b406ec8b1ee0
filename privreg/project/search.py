"""Looking for a profile that the gate is likely to pass. It is no attempt, signs nothing and needs no key.

found = search("income")
if found.settings:
    privreg.approve(found.settings)
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from privreg import storage
from privreg.contracts.document import parse, sha256
from privreg.contracts.search import SearchRequest, SearchResult
from privreg.errors import PolicyError, RunError
from privreg.progress import Listener
from privreg.project.approved import need_cluster
from privreg.project.config import FILE, Project, load_project
from privreg.project.draft import Draft, draft_approval
from privreg.project.plan import plan_for
from privreg.project.search_grid import Grid, planned_baseline, planned_trials
from privreg.project.search_rows import gate_rows, inner_split
from privreg.project.search_settings import write_settings
from privreg.steps.search import PAGE, Search, gather, write_result, write_search


@dataclass(frozen=True)
class Found:
    result: SearchResult
    page: storage.Location
    settings: Path | None
    """The project's settings with the best profile, or None if nothing is expected to pass."""


def prepare_search(draft: Draft, grid: Grid | None, out: Path) -> Search:
    trials, split = planned_trials(draft, grid), inner_split(draft.split, draft.policy)
    request = SearchRequest(
        schema_version="privreg.search-request.v1",
        policy=draft.policy,
        gate_rows=gate_rows(draft.split, draft.policy),
        split_sha256=sha256(split.to_bytes()),
        baseline=planned_baseline(draft),
        trials=trials,
    )
    return write_search(request, split, draft.code, out)


def _here(project: Project, prepared: Search, work: Path, cache: bool, listener: Listener) -> SearchResult:
    from privreg.steps.search_trials import run_baseline, run_trials

    device, saved = project.config.device, str(project.cache().absolute()) if cache else ""
    run_baseline(prepared, device, work / "baseline", saved, listener)
    run_trials(prepared, work / "baseline", device, work / "trials", cache=saved, listener=listener)
    return gather(prepared, [work / "baseline", work / "trials"])


def _on_cluster(project: Project, prepared: Search, target: str, cache: bool, listener: Listener) -> SearchResult:
    from privreg.project.submit import run_search

    cluster = need_cluster(project.config.cluster)
    file = run_search(cluster, prepared, target=target, cache=cache, listener=listener)
    result = parse(storage.read(file), str(file), SearchResult)
    asked = [trial.setting for trial in prepared.request.trials]
    if [trial.setting for trial in result.trials] != asked or result.best not in (None, *asked):
        raise RunError(f"{file}: is the result of another search")
    return result


def search(
    project: storage.PathLike | Project,
    *,
    grid: Grid | None = None,
    out: storage.PathLike | None = None,
    target: str | None = None,
    cache: bool = True,
    listener: Listener = lambda event: None,
) -> Found:
    """Try `grid` here, or as a pipeline on `target`. The result and its page go in `out`, by default DIR/search."""
    loaded, typed = load_project(project), None
    if not isinstance(project, Project):
        typed = storage.read(Path(project) if Path(project).is_file() else Path(project, FILE))
    draft = draft_approval(loaded, local=True)
    if obstacles := plan_for(draft).obstacles:
        raise PolicyError(obstacles, "Nothing could pass this policy. `privreg plan` shows what it needs.")
    folder = loaded.folder / "search" if out is None else storage.locate(out)
    with tempfile.TemporaryDirectory(prefix="privreg-search-") as scratch:
        prepared = prepare_search(draft, grid, Path(scratch, "inputs"))
        storage.make_folder(folder)
        if target:
            result = _on_cluster(loaded, prepared, target, cache, listener)
        else:
            result = _here(loaded, prepared, Path(scratch), cache, listener)
    write_result(result, folder)
    return Found(result, folder / PAGE, write_settings(loaded, typed, result.best) if result.best else None)
