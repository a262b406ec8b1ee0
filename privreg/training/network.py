"""What the loop and the attacks need of one model, or of a stack of models that train together."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from privreg.training.feed import Batch, Tensors, trimmed
from privreg.training.mechanisms import Change
from privreg.training.objectives import Objective

# Decay matters to the gate too: at a constant rate the last few batches move utility by a point or more.
SCHEDULES: dict[str, Callable[[float], float]] = {
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
    "constant": lambda done: 1.0,
}


class Optimizer(ABC):
    @abstractmethod
    def step(self, loss: Tensor, step: int) -> None: ...

    @abstractmethod
    def state(self) -> Tensors: ...

    @abstractmethod
    def restore(self, state: Tensors, step: int) -> None: ...


class Network(ABC):
    """Inputs, outputs and state all have a leading dimension for the models."""

    models: int
    device: torch.device
    rows_at_once: int

    @abstractmethod
    def __call__(self, inputs: Tensors, change: Change | None) -> Tensor:
        """A training step's outputs under `change`. With None, the outputs as they are served."""

    @abstractmethod
    def state(self) -> Tensors:
        """The live tensors that training changes."""

    @abstractmethod
    def weights(self) -> list[Tensor]:
        """The trained matrices and kernels, without biases and norms."""

    @abstractmethod
    def optimizer(self, steps: int) -> Optimizer: ...

    def useful_threads(self, rows: int) -> int:
        """The most that speed up a step on this many rows."""
        return torch.get_num_threads()

    def loss(self, batch: Batch, change: Change, objective: Objective) -> Tensor:
        return change.loss(objective, self(batch.inputs, change), batch.targets, self.weights())

    @torch.no_grad()
    def restore(self, state: Tensors) -> None:
        for name, tensor in self.state().items():
            tensor.copy_(state[name])

    def served(self, inputs: Tensors) -> Iterator[tuple[Tensors, Tensor]]:
        """Every model's outputs for the same rows, a few rows at a time, each with those rows."""
        for parts in zip(*(values.split(self.rows_at_once) for values in inputs.values()), strict=True):
            part = trimmed({name: values.to(self.device) for name, values in zip(inputs, parts, strict=True)})
            with torch.no_grad():
                outputs = self({name: rows.expand(self.models, *rows.shape) for name, rows in part.items()}, None)
            yield part, outputs
