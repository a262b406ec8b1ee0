"""What is measured between epochs: the train-validation gap, and when to stop early."""

import math

import numpy as np
import torch
from torch import Tensor

from privreg.contracts.replay import Epoch
from privreg.training.checkpoints import prefixed, under
from privreg.training.feed import Feed, Tensors
from privreg.training.network import Network
from privreg.training.objectives import Objective

_MOST_EPOCHS_KEPT = 30


def served_losses(network: Network, feed: Feed) -> Tensor:
    """(models, rows): the plain loss, with no class weights, of the models as they would be served."""
    objective, found = Objective(feed.encoder.task), []
    for places in torch.arange(len(feed), device=feed.device).split(network.rows_at_once):
        inputs, targets = feed[places]
        ((_, outputs),) = network.served(inputs)
        found.append(torch.stack([objective.row_losses(each, targets) for each in outputs]))
    return torch.cat(found, dim=1)


class Curve:
    """One model's loss on some members and on some rows that it never sees. Training does not depend on it."""

    def __init__(self, members: Feed, others: Feed, epochs: int) -> None:
        self.feeds, self.points = (members, others), torch.zeros((0, 4), dtype=torch.float64)
        self.measured = set(np.linspace(1, epochs, _MOST_EPOCHS_KEPT).round().astype(int).tolist())

    def measure(self, network: Network, epoch: int) -> None:
        inside, outside = (served_losses(network, feed)[0].double().cpu() for feed in self.feeds)
        error = (inside.var() / len(inside) + outside.var() / len(outside)).sqrt()
        point = torch.tensor([[epoch, inside.mean(), outside.mean(), error]], dtype=torch.float64)
        self.points = torch.cat([self.points[self.points[:, 0] < epoch], point])


def epochs_of(points: Tensor) -> list[Epoch] | None:
    rounded = [[float(f"{value:.5g}") for value in point] for point in points.tolist()]
    return [
        Epoch(epoch=int(epoch), train_loss=inside, validation_loss=outside, standard_error=error)
        for epoch, inside, outside, error in rounded
        if math.isfinite(inside + outside + error)
    ] or None


class EarlyStopping:
    """Keeps each model as it was at its lowest validation loss, until that is `patience` epochs old."""

    def __init__(self, network: Network, validation: Feed, patience: float) -> None:
        self.network, self.validation, self.patience = network, validation, patience
        self.best = {name: tensor.clone() for name, tensor in network.state().items()}
        self.lowest = torch.full((network.models,), math.inf, device=network.device)
        self.epoch = torch.zeros(network.models, dtype=torch.int64, device=network.device)

    def has_stopped(self, epoch: int) -> bool:
        """Called after each epoch, counted from 1."""
        losses = served_losses(self.network, self.validation).mean(dim=1)
        better = (losses < self.lowest) & (epoch - self.epoch <= self.patience)
        for name, tensor in self.network.state().items():
            self.best[name][better] = tensor[better]
        self.lowest[better], self.epoch[better] = losses[better], epoch
        return bool((epoch - self.epoch >= self.patience).all())

    def state(self) -> Tensors:
        return prefixed(best=self.best, at={"lowest": self.lowest, "epoch": self.epoch})

    def restore(self, state: Tensors) -> None:
        state = {name: tensor.to(self.network.device) for name, tensor in state.items()}
        self.best, self.lowest, self.epoch = under("best", state), state["at:lowest"], state["at:epoch"]
