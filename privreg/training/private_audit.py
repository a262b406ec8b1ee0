"""Auditing `fit_private` itself, with the module, loss and budget that a run will use.

audit_private_training(make_module, load, rows, row_losses, budget).check()
"""

import copy
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from privreg import audit
from privreg.audit.values import map_leaves
from privreg.training import private
from privreg.training.private import Budget, Load, RowLosses
from privreg.training.private_gradients import trainable

_ROWS = 6
_STEPS = 3
_DROPOUTS = {getattr(functional, name) for name in dir(functional) if "dropout" in name and name[0] != "_"}


class _WithoutDropout(TorchFunctionMode):
    """Masks are independent between rows, but would not line up between batches of different sizes."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        kwargs = dict(kwargs or {})
        if func in _DROPOUTS:
            return args[0]
        if func is functional.scaled_dot_product_attention:
            args = [0.0 if i == 4 else argument for i, argument in enumerate(args)]
            kwargs.pop("dropout_p", None)
        return func(*args, **kwargs)


class _Repeated(NamedTuple):
    """A large data set that goes round and round a small one."""

    batch: Any
    rows: int


def _sgd(parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
    return torch.optim.SGD(parameters, lr=0.01)


def audit_private_training(
    make_module: Callable[[], nn.Module],
    load: Load,
    rows: int,
    row_losses: RowLosses,
    budget: Budget,
    *,
    make_optimizer: Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer] = _sgd,
) -> audit.Report:
    """Replay a few steps on neighbours of a small batch, and account for all of the budget's steps."""
    initial, short = make_module(), budget.first(_STEPS)
    count = min(rows, _ROWS)
    loaded = load(np.linspace(0, rows - 1, count).astype(np.int64))
    # Each row carries a weight on its loss. Extreme weights give extreme gradients even where inputs are token ids.
    batch = (*(tuple(part) if isinstance(part, list) else part for part in loaded), torch.ones(count))

    def weighted_losses(outputs: Any, labels: tuple[Any, Tensor]) -> Tensor:
        losses = row_losses(outputs, labels[0])
        return losses * labels[1].to(losses.device) if losses.shape == labels[1].shape else losses

    def train(data: Any) -> Any:
        held, length = data if isinstance(data, _Repeated) else (data, len(data[2]))

        def load_held(indices: Any) -> tuple[Any, Any]:
            picked = map_leaves(lambda column: column[indices % len(column)], held)
            return picked[0], picked[1:]

        def after_step(step: int) -> None:
            audit.equal(step=step, gradients=[p.grad for p in trainable(module)], weights=module.state_dict())

        module = copy.deepcopy(initial)
        optimizer = make_optimizer(trainable(module))
        with _WithoutDropout():
            private.fit_private(module, optimizer, load_held, length, weighted_losses, short, after_step=after_step)
        return module.state_dict()

    # At a small rate, a batch size rounded from the length would be the same for every small data set.
    large = audit.Neighbour("grow", "a far larger data set", _Repeated(batch, math.ceil(1000 / budget.sample_rate)))
    return audit.run(
        train,
        batch,
        epsilon=budget.epsilon,
        delta=budget.delta,
        neighbours=itertools.chain(audit.neighbours(batch, extreme_integers=False), [large]),
        repeats=Fraction(budget.steps, short.steps),
    )
