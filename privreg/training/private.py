"""DP-SGD: Poisson batches, each row's gradient clipped, Gaussian noise, and a public divisor.

budget = Budget(epsilon=3, delta=1e-6, clipping_norm=1, sample_rate=0.01, steps=2000, expected_batch_size=256)
fit_private(module, optimizer, load, rows, row_losses, budget)
"""

import copy
import functools
import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from opacus.accountants import RDPAccountant
from opacus.accountants.utils import get_noise_multiplier
from torch import Tensor, nn

from privreg.audit.values import digest
from privreg.errors import InputError, Problems, RunError
from privreg.training.private_gradients import clipped_sum, require_private_module, row_gradients, trainable
from privreg.training.private_noise import add_noise, reseed_torch, sample_rows

Load = Callable[[NDArray[np.int64]], tuple[Any, Any]]
RowLosses = Callable[[Any, Any], Tensor]

# Opacus's own orders stop at 63, which cannot reach an epsilon much below 0.2.
_ORDERS = [*RDPAccountant.DEFAULT_ALPHAS, 80, 128, 256, 512]


@functools.cache
def _noise_multiplier(epsilon: float, delta: float, sample_rate: float, steps: int) -> float:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Optimal order is the")
            return get_noise_multiplier(
                target_epsilon=epsilon,
                target_delta=delta,
                sample_rate=sample_rate,
                steps=steps,
                accountant="rdp",
                epsilon_tolerance=epsilon / 500,
                alphas=_ORDERS,
            )
    except ValueError:
        raise InputError(f"no noise reaches epsilon {epsilon:g} at delta {delta:g}", "Raise epsilon.") from None


@dataclass(frozen=True)
class Budget:
    """The guarantee, for adding or removing one row. Every field is public: none may come from the data's length."""

    accountant: ClassVar[str] = "opacus-rdp"

    epsilon: float
    delta: float
    clipping_norm: float
    sample_rate: float
    steps: int
    expected_batch_size: float
    noise_multiplier: float = field(init=False)

    def __post_init__(self) -> None:
        problems = Problems()
        for name in ("epsilon", "clipping_norm", "expected_batch_size"):
            if not 0 < getattr(self, name) < math.inf:
                problems.append(f"{name} must be positive and finite")
        if not 0 < self.delta < 1:
            problems.append("delta must be above 0 and below 1")
        if not 0 < self.sample_rate <= 1:
            problems.append("sample_rate must be above 0 and at most 1")
        if not (isinstance(self.steps, int) and self.steps > 0):
            problems.append("steps must be a positive whole number")
        problems.raise_as(InputError)
        multiplier = _noise_multiplier(self.epsilon, self.delta, self.sample_rate, self.steps)
        object.__setattr__(self, "noise_multiplier", multiplier)

    def first(self, steps: int) -> Budget:
        """The same training, with the same noise, stopped early."""
        shorter = copy.copy(self)
        object.__setattr__(shorter, "steps", min(steps, self.steps))
        return shorter


def _losses(module: nn.Module, load: Load, row_losses: RowLosses, indices: NDArray[np.int64]) -> Tensor:
    inputs, targets = load(indices)
    if isinstance(inputs, Mapping):
        outputs = module(**inputs)
    else:
        outputs = module(*inputs) if isinstance(inputs, tuple | list) else module(inputs)
    losses = row_losses(outputs, targets)
    if losses.shape != indices.shape:
        raise InputError("private training needs one loss for each row", 'Compute the loss with reduction="none".')
    return losses


def _untrained_state(module: nn.Module) -> bytes:
    return digest([*module.buffers(), *(p for p in module.parameters() if not p.requires_grad)])


def fit_private(
    module: nn.Module,
    optimizer: torch.optim.Optimizer,
    load: Load,
    rows: int,
    row_losses: RowLosses,
    budget: Budget,
    *,
    after_step: Callable[[int], None] = lambda step: None,
) -> None:
    """Train `module` in place on `rows` rows, which `load` fetches by index, each without regard to the others.

    `after_step` is given the number of steps done. No loss is reported, since the guarantee would not cover it.
    """
    require_private_module(module)
    parameters, untrained = trainable(module), _untrained_state(module)
    own = set(module.parameters())
    if not all(parameter in own for group in optimizer.param_groups for parameter in group["params"]):
        raise InputError("the optimizer holds a parameter that is not the module's, and would train it without noise")
    sizes, device = [p.numel() for p in parameters], parameters[0].device
    deviation = budget.noise_multiplier * budget.clipping_norm
    module.train()
    optimizer.zero_grad()
    with row_gradients(module) as differentiate, torch.random.fork_rng([device] if device.type == "cuda" else []):
        for step in range(1, budget.steps + 1):
            indices = sample_rows(rows, budget.sample_rate)
            reseed_torch(device)
            losses = functools.partial(_losses, module, load, row_losses, indices)
            gradients = differentiate(losses, len(indices)) if len(indices) else {}
            total = clipped_sum(gradients, parameters, len(indices), budget.clipping_norm)
            mean = add_noise(total, budget.clipping_norm, deviation) / budget.expected_batch_size
            for parameter, part in zip(parameters, mean.split(sizes), strict=True):
                parameter.grad = torch.empty_like(parameter).copy_(part.view(parameter.shape))
            optimizer.step()
            after_step(step)
    optimizer.zero_grad()
    if _untrained_state(module) != untrained:
        raise RunError(
            "a buffer or frozen parameter changed during private training, without noise",
            "Remove the layer that keeps statistics of its inputs.",
        )
    if not all(parameter.isfinite().all() for parameter in parameters):
        raise RunError("the weights stopped being finite during private training", "Lower the learning rate.")
