"""Each task's loss, one number for each row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from privreg.contracts.attack import Task
from privreg.contracts.replay import ClassWeights
from privreg.data.encoder import Encoder
from privreg.data.split import TRAINED, Split

PADDING = -100


def _classification(outputs: Tensor, targets: Tensor, smoothing: float, weights: Tensor | None) -> Tensor:
    losses = functional.cross_entropy(outputs, targets, reduction="none", label_smoothing=smoothing)
    return losses if weights is None else losses * weights[targets]


def _multilabel(outputs: Tensor, targets: Tensor, smoothing: float, weights: Tensor | None) -> Tensor:
    weight = None if weights is None else torch.lerp(weights[0], weights[1], targets)
    smoothed = targets * (1 - smoothing) + smoothing / 2
    return functional.binary_cross_entropy_with_logits(outputs, smoothed, weight, reduction="none").mean(dim=1)


def _regression(outputs: Tensor, targets: Tensor, smoothing: float, weights: Tensor | None) -> Tensor:
    return (outputs - targets).square().mean(dim=1)


def _language_model(outputs: Tensor, tokens: Tensor, smoothing: float, weights: Tensor | None) -> Tensor:
    following = functional.pad(tokens[:, 1:], (0, 1), value=PADDING)
    losses = functional.cross_entropy(
        outputs.flatten(0, 1), following.flatten(), reduction="none", label_smoothing=smoothing, ignore_index=PADDING
    )
    return losses.view_as(following).sum(dim=1) / (following != PADDING).sum(dim=1).clamp(min=1)


_LOSSES: dict[Task, Callable[[Tensor, Tensor, float, Tensor | None], Tensor]] = {
    "classification": _classification,
    "multilabel": _multilabel,
    "regression": _regression,
    "language_model": _language_model,
}


@dataclass(frozen=True)
class Objective:
    task: Task
    weights: Tensor | None = None
    """For each class, or for each label's absence and presence."""

    @classmethod
    def of(cls, encoder: Encoder, split: Split, class_weights: ClassWeights, device: torch.device) -> Self:
        """Class weights come from the members, for references too."""
        if class_weights == "none" or encoder.task not in ("classification", "multilabel"):
            return cls(encoder.task)
        targets = encoder.targets(split.corpus, split.rows(*TRAINED))
        counts = np.bincount(targets) if targets.ndim == 1 else np.array([1 - targets, targets]).sum(axis=1)
        weights = counts.mean(axis=0) / np.maximum(counts, 1)
        return cls(encoder.task, torch.tensor(weights, dtype=torch.float32, device=device))

    def row_losses(self, outputs: Tensor, targets: Tensor, smoothing: float = 0.0) -> Tensor:
        return _LOSSES[self.task](outputs.float(), targets, smoothing, self.weights)

    def loss(self, outputs: Tensor, targets: Tensor, smoothing: float = 0.0) -> Tensor:
        """Both are (models, rows, ...). The sum of each model's mean loss, so that a model's gradient is its own."""
        return self.row_losses(outputs.flatten(0, 1), targets.flatten(0, 1), smoothing).sum() / targets.shape[1]

    def mixed_loss(self, outputs: Tensor, targets: Tensor, partners: Tensor, share: float) -> Tensor:
        """`share` of the loss on `targets`, and the rest on `partners`."""
        if self.task != "classification":
            return self.loss(outputs, partners).lerp(self.loss(outputs, targets), share)
        logs = outputs.flatten(0, 1).float().log_softmax(dim=1)
        own, other = (
            functional.nll_loss(logs, each.flatten(), self.weights, reduction="sum") for each in (targets, partners)
        )
        return other.lerp(own, share) / targets.shape[1]
