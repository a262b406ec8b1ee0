"""A team's `nn.Module` as a network: alone, or many copies mapped over stacked weights."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from privreg.contracts.replay import Recipe
from privreg.data.encoder import Encoder
from privreg.errors import InputError
from privreg.own_code import Code, blamed_on
from privreg.training.feed import Tensors
from privreg.training.mechanisms import Change
from privreg.training.network import Network, Optimizer
from privreg.training.optimizers import TorchOptimizer

_RESHAPING = ("Cat", "Clone", "Reshape", "Select", "Slice", "Squeeze", "ToCopy", "UnsafeView", "Unsqueeze", "View")
_HALF = {"bf16": torch.bfloat16, "fp16": torch.float16}


class Mlp(nn.Sequential):
    """The built-in MLP, for an optimizer or a loop that needs a module."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(1))


def mlp_module(widths: Sequence[int]) -> nn.Module:
    return Mlp(*[layer for pair in itertools.pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())][:-1])


def build_module(recipe: Recipe, encoder: Encoder, code: Code | None) -> nn.Module:
    if recipe.model == "mlp" or code is None:
        return mlp_module(encoder.layer_widths(recipe.hidden))
    module = code.call(
        recipe.model,
        inputs=encoder.width,
        shape=tuple(encoder.shape or [encoder.width]),
        outputs=len(encoder.classes),
        categories=[1 + len(known) for known in encoder.categories.values()],
    )
    if not isinstance(module, nn.Module):
        raise InputError(f"{recipe.model}: must return a torch.nn.Module, not {type(module).__name__}")
    return module


def call_module(module: Any, inputs: Tensors, encoder: Encoder) -> Tensor:
    """One model's outputs, as (rows, outputs), or (rows, tokens, vocabulary) from a language model."""
    found = module(**inputs) if "input_ids" in inputs else module(*inputs.values())
    return as_outputs(found, next(iter(inputs.values())), encoder)


def as_outputs(found: Any, first: Tensor, encoder: Encoder) -> Tensor:
    outputs = getattr(found, "logits", found)
    if encoder.task == "language_model":
        wanted: tuple[Any, ...] = (*first.shape, outputs.shape[-1] if torch.is_tensor(outputs) else "vocabulary")
    else:
        wanted = (len(first), len(encoder.classes))
        if torch.is_tensor(outputs) and len(first) == 1 and outputs.ndim < 2:
            # A bare squeeze() takes away a batch of one.
            outputs = outputs.reshape(1, -1)
        if torch.is_tensor(outputs) and outputs.shape in (wanted[:1], (len(first), 1)):
            outputs = outputs.reshape(-1, 1)
            if encoder.task == "classification":
                # One logit is the second class's log-odds.
                outputs = torch.cat([torch.zeros_like(outputs), outputs], dim=1)
    if not torch.is_tensor(outputs) or outputs.shape != wanted:
        given = f"shape {tuple(outputs.shape)}" if torch.is_tensor(outputs) else f"a {type(outputs).__name__}"
        raise InputError(f"the model returns {given}, and the task needs a tensor of shape {wanted}")
    return outputs


def require_logits(module: nn.Module, inputs: Tensors, encoder: Encoder) -> None:
    """Probabilities that were taken for logits would be squeezed flat, and hide how sure the model is."""
    with torch.enable_grad():
        given = {name: each.clone().requires_grad_(each.is_floating_point()) for name, each in inputs.items()}
        last = call_module(module.eval(), given, encoder).grad_fn
    while last and last.name().startswith(_RESHAPING):
        last = next((step for step, _ in last.next_functions if step), None)
    if encoder.task != "regression" and last and last.name().startswith(("Softmax", "Sigmoid")):
        raise InputError("the model returns probabilities, not logits", "Remove its final softmax or sigmoid.")


@dataclass(frozen=True)
class Sites:
    """Where in a module a mechanism acts, by name."""

    embeddings: list[str]
    hidden: list[str]


def find_sites(module: nn.Module, inputs: Tensors, encoder: Encoder) -> Sites:
    """Found by running two rows and then three, which tells a row's embeddings from those of positions."""
    calls: dict[str, list[int]] = {}
    with ExitStack() as hooks, torch.no_grad():
        for name, layer in module.named_modules():
            if any(True for _ in layer.parameters(recurse=False)):

                def note(layer: nn.Module, given: Any, output: Any, name: str = name) -> None:
                    calls.setdefault(name, []).append(len(output) if torch.is_tensor(output) and output.ndim else 0)

                hooks.callback(layer.register_forward_hook(note).remove)
        for rows in (2, 3):
            places = torch.arange(rows) % len(next(iter(inputs.values())))
            call_module(module.eval(), {name: values[places] for name, values in inputs.items()}, encoder)
    layers = {name: module.get_submodule(name) for name in calls}
    embeddings = [
        name
        for name, layer in layers.items()
        if isinstance(layer, nn.Embedding | nn.EmbeddingBag) and set(calls[name]) == {2, 3}
    ]
    if "input_ids" in inputs and hasattr(module, "get_input_embeddings"):
        embeddings = [name for name in embeddings if layers[name] is module.get_input_embeddings()]  # type: ignore[operator]
    return Sites(embeddings, [name for name, layer in list(layers.items())[1:] if isinstance(layer, nn.Linear)])


class Single(Network):
    models = 1

    def __init__(
        self, module: nn.Module, encoder: Encoder, recipe: Recipe, code: Code | None, device: torch.device
    ) -> None:
        self.module, self.encoder, self.recipe, self.code = module.to(device), encoder, recipe, code
        self.device, self.sites = device, Sites([], [])
        self.rows_at_once = recipe.batch_size
        self.augment = code.function(recipe.augment) if code and recipe.augment else None
        self.tensors: Tensors = dict(itertools.chain(module.named_parameters(), module.named_buffers()))

    @contextmanager
    def changed(self, change: Change | None) -> Iterator[None]:
        """For the block, `change` acts inside the module."""
        with ExitStack() as hooks:
            if change and change.acts_on:
                for name in self.sites.embeddings if change.acts_on == "inputs" else self.sites.hidden:
                    layer = self.module.get_submodule(name)
                    if change.acts_on == "inputs":
                        hook = layer.register_forward_hook(lambda _, given, output: change.inputs(output[None])[0])
                    else:
                        hook = layer.register_forward_pre_hook(lambda _, given: change.hidden(given[0][None])[0])
                    hooks.callback(hook.remove)
            yield

    def _changed_inputs(self, inputs: Tensors, change: Change) -> Tensors:
        if self.augment:
            name, first = next(iter(inputs.items()))
            with blamed_on(str(self.recipe.augment)):
                if not torch.is_tensor(changed := self.augment(first.flatten(0, 1))):
                    raise InputError(f"{self.recipe.augment}: must return the batch, not {type(changed).__name__}")
                inputs = inputs | {name: changed.unflatten(0, first.shape[:2])}
        if "attention_mask" in inputs:
            inputs = inputs | {"attention_mask": change.attention(inputs["attention_mask"])}
        return {name: change.inputs(each) if each.is_floating_point() else each for name, each in inputs.items()}

    def _forward(self, inputs: Tensors) -> Tensor:
        return call_module(self.module, {name: values[0] for name, values in inputs.items()}, self.encoder)[None]

    def __call__(self, inputs: Tensors, change: Change | None) -> Tensor:
        if self.module.training != (change is not None):
            self.module.train(change is not None)
        half = _HALF.get(self.recipe.precision) if change else None
        inputs = self._changed_inputs(inputs, change) if change else inputs
        with ExitStack() as scope:
            scope.enter_context(blamed_on(self.recipe.model))
            scope.enter_context(self.changed(change))
            if half:
                scope.enter_context(torch.autocast(self.device.type, half))
            return self._forward(inputs)

    def state(self) -> Tensors:
        """Asked for afresh, since a module may replace a buffer. Tied weights appear once."""
        stored = self.module.state_dict(keep_vars=True)
        names = {id(value): name for name, value in reversed(stored.items()) if torch.is_tensor(value)}
        return {name: stored[name].detach()[None] for name in sorted(names.values())}

    @cached_property
    def _weights(self) -> list[str]:
        """Asked for once lazy layers have their shapes."""
        return [name for name, each in self.module.named_parameters() if each.requires_grad and each.ndim > 1]

    def weights(self) -> list[Tensor]:
        return [self.tensors[name] for name in self._weights]

    def optimizer(self, steps: int) -> Optimizer:
        stacked = {each: self.tensors[name] for name, each in self.module.named_parameters()}
        return TorchOptimizer(self.module, self.recipe, self.code, steps, stacked)


class Mapped(Single):
    """The first module lends its code to every model's weights and buffers."""

    def __init__(self, singles: Sequence[Single]) -> None:
        first = singles[0]
        super().__init__(first.module, first.encoder, first.recipe, first.code, first.device)
        parameters, buffers = torch.func.stack_module_state([single.module for single in singles])
        self.models, self.sites, self.tensors = len(singles), first.sites, parameters | buffers

    def _forward(self, inputs: Tensors) -> Tensor:
        def one(tensors: Tensors, own: Tensors) -> Tensor:
            def module(*arguments: Tensor, **named: Tensor) -> Any:
                return torch.func.functional_call(self.module, tensors, arguments, named)

            return call_module(module, own, self.encoder)

        return torch.vmap(one, randomness="different")(self.tensors, inputs)

    def state(self) -> Tensors:
        return {name: tensor.detach() for name, tensor in self.tensors.items()}
