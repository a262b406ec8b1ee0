"""Before any training: the rows and references that a policy needs, and what the run will cost."""

import math
import time
from dataclasses import dataclass

import numpy as np

from privreg import storage
from privreg.contracts.attack import MINIMUM_REFERENCES
from privreg.contracts.policy import check_not_expired
from privreg.contracts.replay import TrainingConfig
from privreg.data.encoder import Encoder
from privreg.data.split import TRAINED
from privreg.errors import Problems
from privreg.evaluation.floors import rows_needed
from privreg.evaluation.partition import count_problems
from privreg.project.config import Project, load_project
from privreg.project.draft import Draft, draft_approval
from privreg.project.sizes import Sizes, hopeless, likely

_PROBE_STEPS = 20


@dataclass(frozen=True)
class Need:
    """What one limit needs, for a model that leaks nothing to meet it 19 times in 20."""

    limit: str
    value: float
    of: str
    rows: int
    rows_needed: int | None
    lowest_supported: float

    @property
    def met(self) -> bool:
        return self.lowest_supported <= self.value


@dataclass(frozen=True)
class Plan:
    needs: list[Need]
    obstacles: list[str]
    """Reasons why nothing could pass. `approve` refuses a policy that has any."""
    small_slices: dict[str, int]
    """Test rows a class, for each slice that has fewer than `slice_rows`."""
    slice_rows: int
    training_rows: int
    total_rows: int
    unmatched_deletions: int
    """Entries of the deletion list that match no row."""
    references: int
    references_needed: int
    models: int
    steps: int
    """For each model. 0 where privreg trains none."""
    gigaflops: float | None
    """Known for the built-in MLP."""
    seconds: float | None = None


def plan_for(draft: Draft, *, timed: bool = False) -> Plan:
    config, policy, split = draft.project.config, draft.policy, draft.split
    sizes, limits = Sizes.of(split, config.statistics), config.limits.model_dump()
    obstacles, needs = Problems(count_problems(policy, sizes.counts)), []
    with obstacles.gather():
        check_not_expired(policy.expires_on)
    floors = sizes.floors(likely(policy.attack_plan, config.statistics))
    for floor, lowest in zip(floors, sizes.floors(hopeless(config.statistics)), strict=True):
        if (value := limits[floor.limit]) is None:
            continue
        rows = max(floor.rows, 1)
        needs.append(
            need := Need(floor.limit, value, floor.of, floor.rows, rows_needed(floor.at, value), floor.at(rows))
        )
        # A margin that is too tight is no obstacle: it applies only to a baseline that is within limits.
        if lowest.at(rows) > value and floor.limit != "no_worse_than":
            more = f", or {need.rows_needed:,} rows" if need.rows_needed else ""
            obstacles.append(
                f"limits.{floor.limit}: {value:g} cannot be met with {floor.rows:,} {floor.of}; "
                f"that takes a limit of {math.ceil(need.lowest_supported * 1000) / 1000:g}{more}"
            )
    if config.limits.slice_auc is not None and not sizes.slices:
        obstacles.append(f"limits.slice_auc: no slice has {config.statistics.slice_rows} test rows a class")
    if config.limits.utility > (best := sizes.best_utility_bound(policy.tail)):
        obstacles.append(
            f"limits.utility: {config.limits.utility:g} cannot be shown, even by a perfect model: the "
            f"{sizes.utility_rows:,} utility rows have too few of the rarer classes for a bound above {best:.3f}"
        )

    members, recipe, references = split.rows(*TRAINED), draft.job.recipe, policy.attack_plan.references
    models, steps = 2 + 2 * references, recipe.epochs * recipe.steps_an_epoch(len(members))
    gigaflops = None
    if policy.trained_elsewhere:
        steps, timed = 0, False
    elif recipe.model == "mlp":
        widths = Encoder.fit(split, recipe.scaling).layer_widths(recipe.hidden)
        gigaflops = 6 * float(np.dot(widths[:-1], widths[1:])) * len(members) * recipe.epochs * models / 1e9
    return Plan(
        needs=needs,
        obstacles=list(obstacles),
        small_slices=sizes.small_slices,
        slice_rows=config.statistics.slice_rows,
        training_rows=len(members),
        total_rows=len(split.corpus),
        unmatched_deletions=draft.unmatched_deletions,
        references=references,
        references_needed=MINIMUM_REFERENCES if references else 0,
        models=models,
        steps=steps,
        gigaflops=gigaflops,
        seconds=2 * steps * _seconds_a_step(draft) if timed and not draft.profiles["candidate"].privacy else None,
    )


def _seconds_a_step(draft: Draft) -> float:
    """Time a few steps of one side's model and references here. What they learn is thrown away."""
    from privreg.training.device import choose_device
    from privreg.training.loop import fit
    from privreg.training.stacking import stack_size
    from privreg.training.trainer import Trainer

    config, profile = draft.project.config, draft.profiles["candidate"]
    recipe = draft.job.recipe.model_copy(update={"epochs": 1, "processes": 1})
    probe = TrainingConfig(
        recipe=recipe, seed=0, mechanism=profile.mechanism, strength=profile.strength, outputs=profile.outputs
    )
    trainer = Trainer(draft.split, probe, choose_device("cpu" if config.device == "cpu" else "auto"), draft.code)
    trainer.initial_weights_sha256  # noqa: B018  It refuses a module that cannot be stored.
    feed = trainer.feed(trainer.members[: recipe.batch_size])

    def timed(models: int, steps: int) -> float:
        lesson = trainer.lesson(feed, dict.fromkeys(range(1, 1 + models), np.arange(len(feed))))
        lesson.epoch_size, lesson.stopping, start = steps * len(feed), None, time.perf_counter()
        fit(lesson)
        return (time.perf_counter() - start) / lesson.steps

    steps = int(np.clip(1 / timed(1, 1), 2, _PROBE_STEPS))
    alone, stacked = timed(1, steps), max(1, min(config.attack.references, 16, stack_size(trainer)))
    return alone + (timed(stacked, steps) if stacked > 1 else alone) * config.attack.references / stacked


def plan(project: storage.PathLike | Project) -> Plan:
    """Say what the project's policy needs in order to be passable, and estimate the compute."""
    return plan_for(draft_approval(load_project(project)), timed=True)
