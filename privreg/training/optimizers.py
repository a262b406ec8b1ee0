"""A torch optimizer and schedule for a module: the built-in ones or a team's own, with loss scaling for fp16."""

import warnings
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from privreg.contracts.replay import Recipe
from privreg.errors import InputError
from privreg.own_code import Code
from privreg.training.distributed import average_gradients
from privreg.training.feed import Tensors
from privreg.training.network import SCHEDULES, Optimizer

# These treat each number on its own, so one of them can train a stack of models as it would each alone.
ELEMENTWISE = ("Adadelta", "Adam", "AdamW", "Adamax", "NAdam", "RAdam", "RMSprop", "SGD")


def make_optimizer(module: nn.Module, recipe: Recipe, code: Code | None) -> torch.optim.Optimizer:
    if recipe.optimizer == "adam" or code is None:
        return torch.optim.Adam([p for p in module.parameters() if p.requires_grad], recipe.learning_rate, fused=True)
    made = code.call(recipe.optimizer, module, learning_rate=recipe.learning_rate)
    if not isinstance(made, torch.optim.Optimizer):
        raise InputError(f"{recipe.optimizer}: must return a torch.optim.Optimizer")
    return made


def make_schedule(optimizer: torch.optim.Optimizer, recipe: Recipe, code: Code | None, steps: int) -> Any:
    if recipe.schedule in SCHEDULES or code is None:
        return torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: SCHEDULES[recipe.schedule](step / steps))
    made = code.call(recipe.schedule, optimizer, steps=steps, epochs=recipe.epochs)
    if not hasattr(made, "step"):
        raise InputError(f"{recipe.schedule}: must return a learning-rate scheduler")
    return made


class TorchOptimizer(Optimizer):
    def __init__(
        self, module: nn.Module, recipe: Recipe, code: Code | None, steps: int, stacked: Mapping[Any, Tensor]
    ) -> None:
        """`stacked` gives the tensor to train in place of each of the module's own."""
        self.optimizer = make_optimizer(module, recipe, code)
        for group in self.optimizer.param_groups:
            group["params"] = [stacked.get(each, each) for each in group["params"]]
        self.parameters = [each for group in self.optimizer.param_groups for each in group["params"]]
        self.schedule = make_schedule(self.optimizer, recipe, code, steps)
        self.scaler = torch.amp.GradScaler(self.parameters[0].device.type, enabled=recipe.precision == "fp16")

    def step(self, loss: Tensor, step: int) -> None:
        self.optimizer.zero_grad()
        self.scaler.scale(loss).backward()
        average_gradients([each.grad for each in self.parameters if each.grad is not None])
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.schedule.step()

    def state(self) -> Tensors:
        groups = {**self.optimizer.state_dict()["state"], "scaler": self.scaler.state_dict()}
        return {
            # A plain number is marked, so that it comes back as one.
            f"{group}/{name}/{'tensor' if torch.is_tensor(value) else type(value).__name__}": torch.as_tensor(
                value, dtype=None if torch.is_tensor(value) else torch.float64
            )
            for group, values in groups.items()
            for name, value in values.items()
            if value is not None
        }

    def restore(self, state: Tensors, step: int) -> None:
        groups: dict[str, dict[str, Any]] = {"scaler": {}}
        for key, value in state.items():
            group, name, kind = key.split("/")
            plain = {"int": int, "float": float, "bool": bool}.get(kind)
            groups.setdefault(group, {})[name] = plain(value) if plain else value
        # A schedule is a function of the steps taken, so taking them again restores it.
        with warnings.catch_warnings(action="ignore"):
            for _ in range(step):
                self.schedule.step()
        self.scaler.load_state_dict(groups.pop("scaler"))
        saved = {"state": {int(group): values for group, values in groups.items()}}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | saved)
