"""A lesson taught by DP-SGD, and the audit of that same code path with the same module, rows and loss."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from privreg.contracts.privacy import PrivacyAudit, PrivacyBudget
from privreg.contracts.replay import Recipe
from privreg.data.encoder import Encoder
from privreg.own_code import blamed_on
from privreg.training.loop import Lesson
from privreg.training.modules import Single, as_outputs
from privreg.training.optimizers import make_optimizer, make_schedule
from privreg.training.private import Budget, Load, RowLosses, fit_private
from privreg.training.private_audit import audit_private_training


def _budget(asked: PrivacyBudget, recipe: Recipe) -> Budget:
    size = min(recipe.batch_size, asked.public_rows)
    return Budget(
        epsilon=asked.epsilon,
        delta=asked.delta,
        clipping_norm=asked.clipping_norm,
        sample_rate=size / asked.public_rows,
        steps=recipe.epochs * math.ceil(asked.public_rows / size),
        expected_batch_size=size,
    )


def _parts(lesson: Lesson) -> tuple[Single, Load, int, RowLosses, Budget]:
    (own,), feed = lesson.rows.values(), lesson.feed
    assert isinstance(lesson.network, Single) and lesson.config.privacy

    def load(places: NDArray[np.int64]) -> tuple[Any, Tensor]:
        inputs, targets = feed[torch.from_numpy(own[places]).to(feed.device)]
        return inputs if "input_ids" in inputs else tuple(inputs.values()), targets

    def row_losses(outputs: Any, targets: Tensor) -> Tensor:
        return lesson.objective.row_losses(as_outputs(outputs, targets, feed.encoder), targets)

    return lesson.network, load, len(own), row_losses, _budget(lesson.config.privacy, lesson.config.recipe)


def fit_privately(lesson: Lesson) -> None:
    """There are no checkpoints. One would hold weights that the accountant did not count on being released."""
    network, load, rows, row_losses, budget = _parts(lesson)
    optimizer = make_optimizer(network.module, network.recipe, network.code)
    schedule = make_schedule(optimizer, network.recipe, network.code, budget.steps)

    def after_step(done: int) -> None:
        schedule.step()
        lesson.advance(done / budget.steps)

    with blamed_on(network.recipe.model):
        fit_private(network.module, optimizer, load, rows, row_losses, budget, after_step=after_step)
    if lesson.curve:
        lesson.curve.measure(network, network.recipe.epochs)


def _fitted_on_the_data(encoder: Encoder, lesson: Lesson) -> list[str]:
    scaled = any(encoder.shift) or any(scale not in (1, 255) for scale in encoder.scale)
    found = {
        "the inputs' scaling": scaled,
        "which columns have empty cells, and the means that fill them": bool(encoder.fill),
        "the vocabulary of categories": bool(encoder.categories),
        "the tokenizer, if it came from these rows": bool(encoder.tokenizer),
        "the targets' scaling": encoder.target_scale is not None,
        "the list of classes": encoder.task == "classification",
        "the class weights": lesson.objective.weights is not None,
    }
    return [name for name, used in found.items() if used]


def audit_lesson(lesson: Lesson) -> PrivacyAudit:
    """`lesson` has not been taught, and is not by this."""
    network, load, rows, row_losses, budget = _parts(lesson)
    module: Callable[[], torch.nn.Module] = lambda: network.module  # noqa: E731
    report = audit_private_training(module, load, rows, row_losses, budget)
    return PrivacyAudit(
        findings=[str(finding) for finding in report.findings],
        accounted_epsilon=float(report.epsilon) if math.isfinite(report.epsilon) else None,
        accountant=budget.accountant,
        noise_multiplier=float(budget.noise_multiplier),
        delta_is_small=budget.delta < 1 / rows,
        fitted_on_the_data=_fitted_on_the_data(lesson.feed.encoder, lesson),
    )
