"""A search's inputs, and its result. The folder that it works from holds none of the rows that the gate judges on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from privreg import own_code, storage
from privreg.contracts.document import load_object, parse, sha256, validate
from privreg.contracts.policy import FPRS
from privreg.contracts.search import CLEAR_MARGIN, RowCounts, SearchRequest, SearchResult, Setting, Tried
from privreg.data import inputs
from privreg.data.split import CANARIES, TRAINED, Role, Split
from privreg.errors import InputError
from privreg.own_code import Code
from privreg.report import frontier
from privreg.steps import prepare

REQUEST, RESULT, PAGE = "request.json", "search.json", "frontier.html"
BASELINE = "baseline"


@dataclass(frozen=True)
class Search:
    """A prepared folder. The request's digest binds all that is in it."""

    folder: Path
    sha256: str

    def _read(self, name: str, digest: str) -> bytes:
        if sha256(data := storage.read(self.folder / name)) != digest:
            raise InputError(f"{name}: is not what this search was started for")
        return data

    @cached_property
    def request(self) -> SearchRequest:
        return parse(self._read(REQUEST, self.sha256), REQUEST, SearchRequest)

    @cached_property
    def split(self) -> Split:
        split = Split.from_bytes(self._read(prepare.FILE, self.request.split_sha256), self.folder / inputs.FILE)
        if (bulky := split.corpus.inputs) and storage.file_sha256(bulky.file) != bulky.sha256:
            raise InputError(f"{inputs.FILE}: is not what this search was started for")
        return split

    @cached_property
    def code(self) -> Code | None:
        digest = self.request.baseline.config.recipe.code_sha256
        return Code(self._read(own_code.FILE, digest)) if digest else None

    @cached_property
    def for_utility(self) -> Split:
        """The split in which every ordinary record that training never saw is a utility row."""
        held_out = np.isin(self.split.role, [Role.NON_MEMBER, Role.POPULATION])
        return replace(self.split, role=np.where(held_out, np.uint8(Role.UTILITY), self.split.role))

    @cached_property
    def rows(self) -> RowCounts:
        return RowCounts(
            training=len(self.split.rows(*TRAINED)),
            tested=len(self.split.one_row_each(Role.NON_MEMBER)),
            utility=len(self.for_utility.one_row_each(Role.UTILITY)),
            canaries=len(self.split.one_row_each(*CANARIES)),
        )


def write_search(request: SearchRequest, split: Split, code: Code | None, out: Path) -> Search:
    prepare.write_split(split, out)
    if code:
        storage.create(out / own_code.FILE, code.archive)
    storage.create(out / REQUEST, request.to_bytes())
    return Search(out, request.digest())


def trial_file(number: int | str) -> str:
    return f"trial-{number}.json"


def best_profile(trials: Sequence[Tried]) -> Setting | None:
    """The most useful of those that are clear of every limit. Failing that, the one furthest from its nearest."""
    passing = [trial for trial in trials if trial.setting.kind == "profile" and trial.passes]
    if clear := [trial for trial in passing if trial.margin >= CLEAR_MARGIN]:
        return max(clear, key=lambda trial: trial.utility).setting
    return max(passing, key=lambda trial: trial.margin).setting if passing else None


def recipe_advice(baseline: Tried, trials: Sequence[Tried]) -> Setting | None:
    """The trial that leaks least within the limits on utility, if that is a change to the recipe."""
    least = min([baseline, *(trial for trial in trials if trial.keeps_utility)], key=lambda trial: trial.auc)
    return least.setting if least.setting.kind == "recipe" else None


def gather(search: Search, folders: Sequence[Path]) -> SearchResult:
    """`folders` hold the baseline's file and each trial's."""
    request, files = search.request, {file.name: file for folder in folders for file in folder.iterdir()}
    names = [trial_file(number) for number in (BASELINE, *range(len(request.trials)))]
    if missing := [name for name in names if name not in files]:
        raise InputError(f"the search's artifacts lack {', '.join(missing)}")
    baseline, *trials = (validate(load_object(storage.read(files[name]), name), name, Tried) for name in names)
    policy = request.policy
    limits = {f"candidate_{rate}": getattr(policy, f"max_candidate_{rate}") for rate in FPRS} | {
        "worst_slice_auc": policy.max_slice_auc,
        "canary_auc": policy.max_canary_auc,
        "train_validation_gap": policy.max_train_validation_gap,
    }
    return SearchResult(
        schema_version="privreg.search.v1",
        model_name=policy.model_name,
        metric=policy.utility_metric_id,
        rows=search.rows,
        gate_rows=request.gate_rows,
        baseline=baseline,
        trials=trials,
        best=best_profile(trials),
        advice=recipe_advice(baseline, trials),
        unmeasured=[name for name, limit in limits.items() if limit is not None and name not in baseline.gates],
    )


def write_result(result: SearchResult, out: storage.Location) -> None:
    """Both files can be made again, so an earlier search's are replaced."""
    storage.replace(out / RESULT, result.to_bytes())
    storage.replace(out / PAGE, frontier.page(result))
