"""Mechanisms: what each changes in one training step. None of them is differential privacy.

Tensors are (models, rows, ...). Models in one stack see different rows, so they share a step's random draw.
At zero strength each mechanism is the plain step, bit for bit.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
import torch
from torch import Tensor

from privreg.training.objectives import Objective
from privreg.training.streams import gaussian, survivors


class Change:
    """The plain step."""

    acts_on: ClassVar[Literal["inputs", "hidden"] | None] = None

    def __init__(self, strength: float = 0.0, draw: Callable[[], np.random.Generator] = np.random.default_rng) -> None:
        self.strength, self._draw = strength, draw

    @cached_property
    def rng(self) -> np.random.Generator:
        return self._draw()

    def inputs(self, values: Tensor) -> Tensor:
        """Applied to real-valued inputs, and to the embeddings of tokens and categories."""
        return values

    def attention(self, mask: Tensor) -> Tensor:
        return mask

    def hidden(self, values: Tensor) -> Tensor:
        """Applied to what each linear layer after the first is given."""
        return values

    def loss(self, objective: Objective, outputs: Tensor, targets: Tensor, weights: Sequence[Tensor]) -> Tensor:
        return objective.loss(outputs, targets)


class Mixup(Change):
    acts_on = "inputs"
    _drawn: tuple[float, Tensor] | None = None

    def _partners(self, values: Tensor) -> tuple[float, Tensor]:
        if self._drawn is None:
            share = float(self.rng.beta(self.strength, self.strength)) if self.strength else 1.0
            order = torch.from_numpy(self.rng.permutation(values.shape[1]))
            self._drawn = share, order.to(values.device, non_blocking=True)
        return self._drawn[0], values.index_select(1, self._drawn[1])

    def inputs(self, values: Tensor) -> Tensor:
        share, partners = self._partners(values)
        return torch.lerp(partners, values, share)

    def attention(self, mask: Tensor) -> Tensor:
        return torch.maximum(mask, self._partners(mask)[1]) if self.strength else mask

    def loss(self, objective: Objective, outputs: Tensor, targets: Tensor, weights: Sequence[Tensor]) -> Tensor:
        share, partners = self._partners(targets)
        return objective.mixed_loss(outputs, targets, partners, share)


class InputNoise(Change):
    acts_on = "inputs"

    def inputs(self, values: Tensor) -> Tensor:
        noise = gaussian(self.rng, tuple(values.shape[1:]), values.device)
        return values.add(noise.to(values.dtype), alpha=self.strength)


class LabelSmoothing(Change):
    def loss(self, objective: Objective, outputs: Tensor, targets: Tensor, weights: Sequence[Tensor]) -> Tensor:
        return objective.loss(outputs, targets, self.strength)


class Dropout(Change):
    acts_on = "hidden"

    def hidden(self, values: Tensor) -> Tensor:
        return values * survivors(self.rng, tuple(values.shape[1:]), self.strength, values.device).to(values.dtype)


class WeightDecay(Change):
    def loss(self, objective: Objective, outputs: Tensor, targets: Tensor, weights: Sequence[Tensor]) -> Tensor:
        # With one factor held still, the slope of |w|² is that of |w|² / 2, and takes a third of the passes to find.
        squares = sum((flat.dot(flat.detach()) for flat in map(torch.flatten, weights)), outputs.new_zeros(()))
        return objective.loss(outputs, targets).add(squares.sub(squares.detach(), alpha=0.5), alpha=self.strength)


MECHANISMS: dict[str, type[Change]] = {
    "none": Change,
    "mixup": Mixup,
    "input_noise": InputNoise,
    "label_smoothing": LabelSmoothing,
    "dropout": Dropout,
    "weight_decay": WeightDecay,
    # It changes no step, only which one is kept. See `learning.EarlyStopping`.
    "early_stopping": Change,
    # It has a loop of its own, in `private.py`.
    "dp_sgd": Change,
}
