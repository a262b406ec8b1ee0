"""What `init` proposes: as few held-out rows as the target limits need, or limits that fewer rows support."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from privreg import storage
from privreg.contracts.attack import AttackPlan, Task
from privreg.contracts.job import Holdout
from privreg.contracts.policy import FPRS
from privreg.contracts.utility import METRICS
from privreg.data.building import build_corpus, label_columns
from privreg.data.cells import TEST, TRAIN, fold
from privreg.data.corpus import Codes, Corpus
from privreg.data.layout import propose_layout
from privreg.data.outcomes import describe_outcomes
from privreg.data.split import Split, make_split, records, records_by_side
from privreg.errors import InputError
from privreg.evaluation.floors import Floors, rows_needed
from privreg.evaluation.utility import class_weights
from privreg.project.config import NEEDS_SPLIT, Config, HeldOut, Limits, Statistics, merged
from privreg.project.sections import Attack, Change, Data, Training, gather_code
from privreg.project.sizes import Sizes, likely
from privreg.typed_files import Settings, refuse_unknown_keys, settings_from

FEWEST_RECORDS = 400

TARGETS = {
    "auc": 0.56,
    "advantage": 0.10,
    "no_worse_than": 0.03,
    "tpr_at_1pct_fpr": 0.04,
    "tpr_at_0_1pct_fpr": 0.015,
    "slice_auc": 0.62,
    "canary_auc": 0.70,
    "utility_drop_bound": 0.05,
}
# Looser than this, a gate would say too little to be worth signing.
_LOOSEST = {"tpr_at_1pct_fpr": 0.30, "tpr_at_0_1pct_fpr": 0.05, "canary_auc": 0.9}
# A limit leaves this much room above its floor, so that a small true leak can still pass.
_ROOM = 1.25
_SLICE_ALLOWANCE = 0.06
_UTILITY_DROP = 0.03
_MOST = {"non_members": 0.35, "utility": 0.15, "population": 0.05}
_POPULATION = 400
_MOST_OF_A_TEST_SIDE = {"non_members": 0.65, "utility": 0.27, "population": 0.08}
_NOISE = {"table": 0.5, "array": 0.3, "tokens": 0.1, "text": 0.05}


def _with_room(limit: str, floor: float) -> float:
    chance = 0.5 if limit.endswith("auc") else 0.0
    if limit == "utility_drop_bound":
        return floor + _UTILITY_DROP * 2 / 3
    return chance + (floor - chance) * (1 if limit == "no_worse_than" else _ROOM)


def propose_statistics(labels: np.ndarray, task: Task = "classification") -> Statistics:
    """`labels` has one entry for each distinct record."""
    if len(labels) < FEWEST_RECORDS:
        raise InputError(
            f"the data has {len(labels)} distinct records, and an audit needs {FEWEST_RECORDS} or more",
            "Rows with the same features, or the same person, count as one record.",
        )
    if task != "classification":
        return Statistics(metric=METRICS[task][0])
    counts = np.unique(labels, return_counts=True)[1]
    # Where one class is nearly everything, accuracy cannot tell a useful model from one that always names it.
    measurable = counts.min() * _MOST["utility"] >= 10 or counts.max() > 0.8 * len(labels)
    return Statistics(metric="balanced_accuracy" if measurable else "accuracy")


def _slice_rows(floors: Floors, tested: float) -> int:
    """The rows that a slice needs to meet its limit. Smaller ones must not loosen the limit for the rest."""
    limit = _with_room("auc", floors.auc(tested)) + _SLICE_ALLOWANCE
    needed = rows_needed(lambda rows: _with_room("auc", floors.auc(rows, 4)), max(limit, TARGETS["slice_auc"]))
    return max(10, 10 * int(min(needed or tested, 0.8 * tested) / 10))


def propose_holdout(labels: np.ndarray, plan: AttackPlan, statistics: Statistics, room: dict[str, float]) -> HeldOut:
    if plan.canaries > len(labels) / 4:
        raise InputError(f"{plan.canaries} canaries are more than a quarter of the table's {len(labels):,} records")
    floors = likely(plan, statistics)
    shares = np.unique(labels, return_counts=True)[1] / len(labels)

    def rows_for(limit: str, floor: Callable[[float], float]) -> int:
        return rows_needed(lambda rows: _with_room(limit, floor(rows)), TARGETS[limit]) or len(labels)

    tested: float = max(
        rows_for("auc", floors.auc),
        rows_for("advantage", floors.advantage),
        *(rows_for(name, partial(floors.tpr, fpr=fpr)) for name, fpr in FPRS.items()),
    )
    # So that a smaller class can be cleared too, hold out more, up to a sixth of the table.
    for_classes = 1.2 * _slice_rows(floors, tested) / shares
    tested = max(tested, for_classes[for_classes <= len(labels) * statistics.test_fraction / 6].max(initial=0))
    weights = class_weights(shares, statistics.metric)
    wanted = {
        # The partition is by hash, so allow for it to come out a little short.
        "non_members": (tested + 2 * math.sqrt(tested)) / statistics.test_fraction,
        "utility": rows_for("utility_drop_bound", partial(floors.utility_drop, weights=weights, shares=shares)),
        "population": _POPULATION,
    }
    return HeldOut(**{role: int(min(math.ceil(wanted[role] / 100) * 100, max(room[role], 20))) for role in _MOST})


def propose_limits(split: Split, plan: AttackPlan, statistics: Statistics) -> Limits:
    sizes = Sizes.of(split, statistics)
    limits: dict[str, float | None] = dict.fromkeys(TARGETS)
    for floor in sizes.floors(likely(plan, statistics)):
        supported = math.ceil(_with_room(floor.limit, floor.at(floor.rows)) * 200 - 1e-9) / 200
        limits[floor.limit] = min(max(TARGETS[floor.limit], supported, limits[floor.limit] or 0), 0.95)
    if limits["slice_auc"] and limits["auc"]:
        limits["slice_auc"] = max(limits["slice_auc"], round(limits["auc"] + _SLICE_ALLOWANCE, 3))
    for name, loosest in _LOOSEST.items():
        limits[name] = None if (limits[name] or 1) > loosest else limits[name]
    share = 0.001 if statistics.metric == "inverse_perplexity" else 0.1
    floor_on_utility = round(sizes.guessing + share * (1 - sizes.guessing), 3)
    return Limits.model_validate(
        {**limits, "improvement": 0, "utility_drop": _UTILITY_DROP, "utility": floor_on_utility}
    )


def _room(corpus: Corpus, record: Codes, canaries: int, validation: int) -> dict[str, float]:
    """The most records that each held-out role may take."""
    if corpus.sides is None:
        return {role: share * (int(record.max()) + 1 - canaries - validation) for role, share in _MOST.items()}
    wholly = records_by_side(corpus, record)
    room = {role: share * (int(wholly[TEST].sum()) - validation) for role, share in _MOST_OF_A_TEST_SIDE.items()}
    return room | {"non_members": min(room["non_members"], int(wholly[TRAIN].sum()) - canaries)}


def complete(given: dict[str, Any], folder: Path, where: str, more_slices: Sequence[str] = ()) -> Config:
    """Full settings from partial ones: whatever `given` leaves out is proposed from the data."""

    def section[S: Settings](name: str, proposed: dict[str, Any], model: type[S]) -> S:
        return settings_from(merged(proposed, given.get(name) or {}), f"{where}: {name}", model)

    refuse_unknown_keys(given, where, Config)
    data, training = section("data", {}, Data), section("training", {}, Training)
    mechanism = merged({"mechanism": ""}, given.get("profile") or {})["mechanism"]
    is_declared = fold(str(mechanism)) == "declared"
    if is_declared and data.file and data.features:
        wanted = "features" in data.model_fields_set or training.model != "mlp"
        found = describe_outcomes(storage.locate(data.file, folder), data.layout(), wants_features=wanted)
        data = settings_from(data.model_dump() | found, f"{where}: data", Data)
    source = data.read(folder, gather_code(folder, training, data.dataset) if data.dataset else None)
    layout = propose_layout(source.cells, data.layout(), has_inputs=bool(source.inputs))
    if data.columns:
        # A column that is not allowed is no feature of any kind, unless it was named as one.
        kept = [name for name in layout.categorical if fold(name) in map(fold, [*data.columns, *data.categorical])]
        layout = layout.model_copy(update={"categorical": kept})
    source = data.model_copy(update=dict(layout)).minimised(source, folder)
    if is_declared and not layout.split:
        raise InputError(f"{where}: {NEEDS_SPLIT}")
    label = layout.labels if len(label_columns(source.cells, layout)) == 1 else []
    attack = section(
        "attack",
        {"slices": [*label, *more_slices]} | ({} if data.features and not training.is_script else {"references": 0}),
        Attack,
    )
    unchanged = is_declared or fold(str(mechanism)).replace("-", "_") in ("none", "dp_sgd")
    profile = section("profile", {} if unchanged else {"strength": _NOISE[source.kind]}, Change)
    plan = attack.plan_for(data, source.kind, profile)
    corpus = build_corpus(source.cells, layout, plan.slices, source.inputs)
    labels = corpus.labels[np.unique(record := records(corpus), return_index=True)[1]]
    statistics = section("statistics", propose_statistics(labels, data.task).model_dump(), Statistics)
    validation = min(_POPULATION, len(labels) // 20) if profile.mechanism == "early_stopping" else 0
    proposed = propose_holdout(labels, plan, statistics, _room(corpus, record, plan.canaries, validation))
    holdout = section("holdout", proposed.model_dump() | {"validation": validation}, HeldOut)
    slice_rows = _slice_rows(likely(plan, statistics), holdout.non_members * statistics.test_fraction)
    statistics = section("statistics", statistics.model_dump() | {"slice_rows": slice_rows}, Statistics)
    split = make_split(corpus, Holdout(**holdout.model_dump()), plan.canaries, plan.canary_kind)
    # Unweighted, noise pushes a model towards its commonest class, which a metric over classes counts as a loss.
    suited = {"class_weights": "balanced" if statistics.metric in ("balanced_accuracy", "f1") else "none"}
    if source.inputs and (source.kind != "array" or source.inputs.dtype == "uint8"):
        suited["scaling"] = "none"
    sections = {
        "data": data.model_dump() | layout.model_dump(),
        "holdout": holdout,
        "training": training if is_declared else section("training", suited, Training),
        "profile": profile,
        "attack": attack,
        "limits": section("limits", propose_limits(split, plan, statistics).model_dump(), Limits),
        "statistics": statistics,
    }
    return settings_from({"owner": f"{given.get('name')} team", **given, **sections}, where, Config)
