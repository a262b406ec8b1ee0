"""Holding a team's loop to its record: one update for each signed batch, from that batch's loss and nothing else.

It catches mistakes. Code that sets out to deceive runs in this process too, and only review of that code finds it.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.optim import Optimizer
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook
from torch.utils.module_tracker import ModuleTracker

from privreg.errors import RunError

_SAMPLED = 64
_EACH_STEP = "For each batch, call loop.loss(batch).backward() and then optimizer.step(), once."


class Watch:
    def __init__(self, module: nn.Module, name: str, skips: int) -> None:
        """`skips` is how many updates a loss scaler may leave out."""
        self.module, self.name, self.skips = module, name, skips
        self.sample = self._sample()
        self.fault: RunError | None = None
        self._layers = {id(m) for m in module.modules() if [*m.parameters(recurse=False), *m.buffers(recurse=False)]}
        self._in_loss, self._awaits_update, self._has_gradient = False, False, False
        self._updated: set[int] = set()
        self._depth, self._tracker = 0, ModuleTracker()

    def refuse(self, problem: str, remedy: str = "") -> NoReturn:
        """The first fault stands, even if the loop catches it."""
        self.fault = self.fault or RunError(f"{self.name}: {problem}", remedy)
        raise self.fault

    def _sample(self) -> Tensor:
        """A few numbers from each parameter: enough to notice weights that were loaded, averaged or set by hand."""
        parts = [each.detach().flatten()[:: 1 + each.numel() // _SAMPLED] for each in self.module.parameters()]
        return torch.cat(parts).nan_to_num().cpu()

    def _check_weights(self) -> None:
        if not torch.equal(self.sample, self._sample()):
            self.refuse(
                "the weights are not those that the last optimizer step left",
                "Load pretrained weights in training.model, and change them only through a torch optimizer.",
            )

    def _before_layer(self, layer: nn.Module, given: Any) -> None:
        # Gradient checkpointing runs layers again during the backward pass.
        if self._in_loss or id(layer) not in self._layers or self._tracker.is_bw:
            return
        if layer.training or torch.is_grad_enabled():
            self.refuse(
                "ran the module outside loop.loss, where the mechanism does not apply",
                "Train through loop.loss(batch). To evaluate, use module.eval() and torch.no_grad().",
            )

    def _before_update(self, optimizer: Optimizer, *_: Any) -> None:
        if not self._depth:
            self._check_weights()
        self._depth += 1

    def _after_update(self, optimizer: Optimizer, *_: Any) -> None:
        """Judged afterwards, since a closure computes the loss inside the step. One optimizer may wrap another."""
        self._depth -= 1
        held = {id(each) for group in optimizer.param_groups for each in group["params"]}
        if self._depth or not (own := held.intersection(map(id, self.module.parameters()))):
            return
        if not self._has_gradient or own & self._updated:
            self.refuse("took an optimizer step that did not come from loop.loss", _EACH_STEP)
        self._updated |= own
        self._awaits_update, self.sample = False, self._sample()

    def _on_gradient(self, gradient: Tensor) -> None:
        self._has_gradient = True

    @contextmanager
    def watching(self) -> Iterator[None]:
        """The hooks are torch's global ones, so that a copy or a checkpoint of the module holds none."""
        with ExitStack() as hooks:
            hooks.enter_context(register_module_forward_pre_hook(self._before_layer))
            hooks.enter_context(register_optimizer_step_pre_hook(self._before_update))
            hooks.enter_context(register_optimizer_step_post_hook(self._after_update))
            yield

    def settle(self) -> None:
        """The last loss has had its update, and nothing else has happened."""
        if self.fault:
            raise self.fault
        if self._awaits_update:
            if not (self._has_gradient and self.skips):
                self.refuse("took no optimizer step on a loss", f"{_EACH_STEP} Gradients cannot be accumulated.")
            self.skips -= 1
        self._awaits_update = self._has_gradient = False
        self._updated.clear()
        self._check_weights()

    @contextmanager
    def in_loss(self) -> Iterator[None]:
        self._in_loss = True
        try:
            yield
        finally:
            self._in_loss = False

    def expect_update(self, loss: Tensor) -> None:
        if not loss.requires_grad:
            self.refuse("called loop.loss with no gradients", "It is for training steps alone.")
        loss.register_hook(self._on_gradient)
        # A layer may renormalize its own weights as it runs.
        self._awaits_update, self.sample = True, self._sample()
