"""The one training loop: for the baseline, the candidate and their reference models alike."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor

from privreg.contracts.replay import TrainingConfig
from privreg.data.split import Rows
from privreg.errors import RunError
from privreg.training import distributed
from privreg.training.checkpoints import Saved, prefixed, under
from privreg.training.device import threads_at_most
from privreg.training.feed import Feed
from privreg.training.learning import Curve, EarlyStopping
from privreg.training.mechanisms import MECHANISMS, Change
from privreg.training.modules import Single
from privreg.training.network import Network, Optimizer
from privreg.training.objectives import Objective
from privreg.training.streams import Stream, seed_globals, stream

Advance = Callable[[float], None]

TARGET = 0
"""The stream number of the baseline and the candidate. Reference models count up from 1."""


def silent(fraction: float) -> None:
    """Reports no progress."""


@dataclass
class Lesson:
    """Everything about training one network. Every epoch shows each model `epoch_size` of its own rows."""

    network: Network
    feed: Feed
    rows: dict[int, Rows]
    """By stream number, each model's places in the feed."""
    epoch_size: int
    config: TrainingConfig
    objective: Objective
    curve: Curve | None = None
    stopping: EarlyStopping | None = None
    advance: Advance = silent
    checkpoint: Saved = field(default_factory=Saved)

    @property
    def steps(self) -> int:
        return self.config.recipe.epochs * self.config.recipe.steps_an_epoch(self.epoch_size)

    def batches(self, epoch: int) -> tuple[Tensor, ...]:
        """Each is (models, rows)."""
        recipe = self.config.recipe
        orders = [
            np.resize(stream(self.config.seed, Stream.BATCH_ORDER, model, epoch).permutation(own), self.epoch_size)
            for model, own in self.rows.items()
        ]
        cuts = [recipe.batch_size * step for step in range(1, recipe.steps_an_epoch(self.epoch_size))]
        return torch.from_numpy(np.array(orders)).to(self.feed.device).tensor_split(cuts, dim=1)

    def change(self, step: int) -> Change:
        key = (int(TARGET not in self.rows), step, *[distributed.rank()] * (distributed.processes() > 1))
        draw = partial(stream, self.config.seed, Stream.MECHANISM, *key)
        return MECHANISMS[self.config.mechanism](self.config.strength, draw)

    def seed_own_code(self, step: int) -> None:
        """A step's dropout and augmentation depend on nothing before it, so a resumed run repeats them."""
        key = (min(self.rows), step, distributed.rank())
        seed_globals(stream(self.config.seed, Stream.OWN_CODE, *key), self.feed.device)

    def end_epoch(self, epoch: int) -> bool:
        """Called after each epoch, counted from 1. Says whether to stop."""
        distributed.follow_first(self.network.state().values())
        # A sum is finite only if its terms are. Masks in a module's buffers may hold infinities on purpose.
        if not math.isfinite(sum(weight.detach().sum() for weight in self.network.weights())):
            raise _diverged(epoch)
        if self.curve and epoch in self.curve.measured:
            self.curve.measure(self.network, epoch)
        return self.stopping is not None and self.stopping.has_stopped(epoch)

    def end(self) -> None:
        if self.stopping:
            self.network.restore(self.stopping.best)
            if self.curve:
                self.curve.measure(self.network, int(self.stopping.epoch[0]))


def _diverged(epoch: int) -> RunError:
    return RunError(
        f"the training loss stopped being finite in epoch {epoch}",
        "Lower training.learning_rate or profile.strength, or scale the inputs.",
    )


def _save(lesson: Lesson, optimizer: Optimizer, step: int) -> None:
    at = {"step": torch.tensor(step), **({"curve": lesson.curve.points} if lesson.curve else {})}
    stopping = lesson.stopping.state() if lesson.stopping else {}
    state = prefixed(network=lesson.network.state(), optimizer=optimizer.state(), stopping=stopping, at=at)
    lesson.checkpoint.save(state)


def _resume(lesson: Lesson, optimizer: Optimizer) -> int:
    """The step to take next."""
    if (saved := lesson.checkpoint.load()) is None:
        return 0
    lesson.network.restore(under("network", saved))
    optimizer.restore(under("optimizer", saved), step := int(saved["at:step"]))
    if lesson.stopping:
        lesson.stopping.restore(under("stopping", saved))
    if lesson.curve:
        lesson.curve.points = saved["at:curve"]
    return step


def _take_steps(lesson: Lesson) -> None:
    network, recipe, steps = lesson.network, lesson.config.recipe, lesson.steps
    optimizer, rank, processes = network.optimizer(steps), distributed.rank(), distributed.processes()
    first, an_epoch = _resume(lesson, optimizer), steps // recipe.epochs
    for epoch in range(first // an_epoch, recipe.epochs):
        total = torch.zeros((), device=network.device)
        for step, places in enumerate(lesson.batches(epoch), start=epoch * an_epoch):
            if step < first:
                continue
            if step > first and lesson.checkpoint.is_due():
                _save(lesson, optimizer, step)
            if isinstance(network, Single):
                lesson.seed_own_code(step)
            own = places[:, rank::processes]
            loss = network.loss(lesson.feed[own], lesson.change(step), lesson.objective)
            optimizer.step(loss * (processes * own.shape[1] / places.shape[1]) if processes > 1 else loss, step)
            total += loss.detach()
            lesson.advance((step + 1) / steps)
        if not math.isfinite(total):
            raise _diverged(epoch + 1)
        if lesson.end_epoch(epoch + 1):
            break


def fit(lesson: Lesson) -> None:
    with threads_at_most(lesson.network.useful_threads(lesson.config.recipe.batch_size)):
        _take_steps(lesson)
        lesson.end()
