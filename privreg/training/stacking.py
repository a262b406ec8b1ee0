"""How many models can train at once: as many as fit in memory, or one where a module cannot be stacked."""

import numpy as np
import torch
from torch import Tensor

from privreg.errors import PrivregError
from privreg.training import distributed
from privreg.training.device import memory_budget
from privreg.training.feed import Batch
from privreg.training.mechanisms import MECHANISMS
from privreg.training.modules import Mapped, Single
from privreg.training.objectives import Objective
from privreg.training.optimizers import ELEMENTWISE, make_optimizer
from privreg.training.trainer import Trainer

# More threads than this mostly wait for the interpreter's lock.
_MOST_AT_ONCE = 4
# Weights, gradients and two moments.
_COPIES = 4
# Past this, one model already keeps a processor's cores and cache busy, and a stack is slower.
_LARGEST_STACKED_ON_A_CPU = 1 << 23


def _step(trainer: Trainer, network: Single, batch: Batch) -> Tensor:
    stacked = Batch(
        {name: each.expand(network.models, *each.shape) for name, each in batch.inputs.items()},
        batch.targets.expand(network.models, *batch.targets.shape),
    )
    change = MECHANISMS[trainer.config.mechanism](trainer.config.strength)
    return network.loss(stacked, change, Objective(trainer.encoder.task))


def _bytes_of_one(trainer: Trainer, single: Single, batch: Batch) -> int:
    kept = []

    def keep(tensor: Tensor) -> Tensor:
        kept.append(tensor.nbytes)
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        _step(trainer, single, batch)
    return 2 * sum(kept) + _COPIES * sum(tensor.nbytes for tensor in single.state().values())


def _can_stack(trainer: Trainer, batch: Batch) -> bool:
    """Whether two stacked models answer as they do alone, and can take a step. What Python decides by value cannot."""
    singles = [trainer.single(number) for number in (1, 2)]
    optimizer = type(make_optimizer(singles[0].module, trainer.config.recipe, trainer.code))
    if not any(optimizer is getattr(torch.optim, name) for name in ELEMENTWISE):
        return False
    alone = torch.cat([outputs for single in singles for _, outputs in single.served(batch.inputs)])
    try:
        ((_, together),) = (stack := Mapped(singles)).served(batch.inputs)
        before = {name: (id(tensor), tensor.shape) for name, tensor in stack.tensors.items()}
        _step(trainer, stack, batch).backward()
    except PrivregError, RuntimeError:
        return False
    kept = before == {name: (id(tensor), tensor.shape) for name, tensor in stack.tensors.items()}
    return kept and torch.allclose(alone, together, rtol=1e-3, atol=1e-4)


def stacks_at_once(trainer: Trainer) -> int:
    """Each in a thread of its own, which beats sharing small products. Modules draw on global generators, so cannot."""
    if trainer.uses_modules or trainer.device.type != "cpu" or distributed.processes() > 1:
        return 1
    return min(torch.get_num_threads(), _MOST_AT_ONCE, stack_size(trainer))


def stack_size(trainer: Trainer) -> int:
    """It depends on the device's whole memory, not on what is free, so that a run repeats itself."""
    recipe, members = trainer.config.recipe, trainer.members
    if not trainer.uses_modules:
        widths = trainer.encoder.layer_widths(recipe.hidden)
        floats = int(np.dot(widths[:-1], widths[1:])) + recipe.batch_size * sum(widths) + len(members)
        return max(1, memory_budget(trainer.device) // (4 * _COPIES * 4 * floats))
    if recipe.loop or trainer.config.privacy:
        return 1
    feed = trainer.feed(members[: recipe.batch_size])
    batch = feed[torch.arange(len(feed), device=trainer.device)]
    each = _bytes_of_one(trainer, trainer.single(1), batch)
    if trainer.device.type == "cpu" and each > _LARGEST_STACKED_ON_A_CPU:
        return 1
    size = memory_budget(trainer.device) // each
    return size if size > 1 and _can_stack(trainer, batch) else 1
