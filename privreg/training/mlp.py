"""The built-in MLP, as a stack of independent models that train in one batched product."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from privreg.contracts.replay import Recipe
from privreg.training.distributed import average_gradients
from privreg.training.feed import Tensors
from privreg.training.mechanisms import Change
from privreg.training.network import SCHEDULES, Network, Optimizer
from privreg.training.products import affine
from privreg.training.streams import Stream, stream

_ACTIVATIONS_AT_ONCE = 1 << 22
# With less than this to do in a step, a thread spends longer meeting the others than working.
_MULTIPLICATIONS_FOR_A_THREAD = 1 << 22


class _Adam(Optimizer):
    """The functional form, because building a torch.optim.Adam imports the whole compiler."""

    def __init__(self, parameters: list[Tensor], recipe: Recipe, steps: int) -> None:
        self.parameters, self.recipe, self.steps = [each.requires_grad_() for each in parameters], recipe, steps
        self.first, self.second = ([torch.zeros_like(each) for each in parameters] for _ in range(2))
        self.counters = [torch.zeros((), device=each.device) for each in parameters]

    def step(self, loss: Tensor, step: int) -> None:
        gradients = [gradient.contiguous() for gradient in torch.autograd.grad(loss, self.parameters)]
        average_gradients(gradients)
        with torch.no_grad():
            adam(
                *(self.parameters, gradients, self.first, self.second, [], self.counters),
                fused=True,
                lr=self.recipe.learning_rate * SCHEDULES[self.recipe.schedule](step / self.steps),
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                weight_decay=0.0,
                amsgrad=False,
                maximize=False,
            )

    def state(self) -> Tensors:
        return {str(number): tensor for number, tensor in enumerate([*self.first, *self.second, *self.counters])}

    def restore(self, state: Tensors, step: int) -> None:
        for name, tensor in self.state().items():
            tensor.copy_(state[name])


class Stack(Network):
    """Linear layers with ReLU between. Matrices are (models, in, out) and biases (models, 1, out)."""

    def __init__(self, matrices: list[Tensor], biases: list[Tensor], recipe: Recipe | None = None) -> None:
        self.matrices, self.biases, self.recipe = matrices, biases, recipe
        self.models, self.device = len(matrices[0]), matrices[0].device
        self.rows_at_once = max(1, _ACTIVATIONS_AT_ONCE // (self.models * max(max(each.shape) for each in matrices)))

    @classmethod
    def initial(
        cls, widths: Sequence[int], recipe: Recipe, seed: int, models: Sequence[int], device: torch.device
    ) -> Stack:
        """Drawn as `torch.nn.Linear` draws them, but the same on every device."""
        rngs = [stream(seed, Stream.INITIAL_WEIGHTS, model) for model in models]

        def draw(fan_in: int, shape: tuple[int, int]) -> Tensor:
            values = np.array([rng.uniform(-1, 1, shape) for rng in rngs]) / math.sqrt(fan_in)
            return torch.tensor(values, dtype=torch.float32, device=device)

        layers = list(itertools.pairwise(widths))
        return cls([draw(a, (a, b)) for a, b in layers], [draw(a, (1, b)) for a, b in layers], recipe)

    @classmethod
    def of(cls, stored: Tensors, device: torch.device) -> Stack:
        """From the state of one `torch.nn.Sequential(Linear, ReLU, Linear, ...)`."""
        layers = range(0, len(stored), 2)
        return cls(
            [stored[f"{layer}.weight"].to(device).T[None] for layer in layers],
            [stored[f"{layer}.bias"].to(device)[None, None] for layer in layers],
        )

    def __call__(self, inputs: Tensors, change: Change | None) -> Tensor:
        change = change or Change()
        values = change.inputs(inputs["inputs"]).flatten(2)
        for depth, (matrix, bias) in enumerate(zip(self.matrices, self.biases, strict=True)):
            values = affine(change.hidden(values.relu()) if depth else values, matrix, bias)
        return values

    def state(self) -> Tensors:
        """With the names and shapes of that `Sequential`."""
        found: Tensors = {}
        for depth, (matrix, bias) in enumerate(zip(self.matrices, self.biases, strict=True)):
            found |= {f"{2 * depth}.weight": matrix.detach().mT, f"{2 * depth}.bias": bias.detach()[:, 0]}
        return found

    def weights(self) -> list[Tensor]:
        return self.matrices

    def useful_threads(self, rows: int) -> int:
        return max(1, rows * sum(each.numel() for each in self.matrices) // _MULTIPLICATIONS_FOR_A_THREAD)

    def optimizer(self, steps: int) -> Optimizer:
        assert self.recipe
        return _Adam([*self.matrices, *self.biases], self.recipe, steps)
