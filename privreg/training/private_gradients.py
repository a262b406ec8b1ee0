"""Each row's own gradient, clipped and summed.

with row_gradients(module) as differentiate:
    total = clipped_sum(differentiate(lambda: losses, rows), parameters, rows, clipping_norm)
"""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from opacus.validators import ModuleValidator
from torch import Tensor, nn
from torch.autograd.graph import get_gradient_edge

from privreg.errors import InputError, Problems
from privreg.training.private_layers import RowGradientModule


class RowGradient(NamedTuple):
    """A parameter's gradient for each row: `left[i]`, or its outer product with `right[i]`, which is never built."""

    left: Tensor
    right: Tensor | None = None


Gradients = dict[Tensor, RowGradient]
Differentiate = Callable[[Callable[[], Tensor], int], Gradients]


def trainable(module: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in module.parameters() if parameter.requires_grad]


def require_private_module(module: nn.Module) -> None:
    """Refuse layers that mix rows, or that learn from them other than through gradients."""
    problems = Problems()
    for name, layer in module.named_modules():
        where = f"layer {name or '(the module itself)'}, a {type(layer).__name__},"
        validator = ModuleValidator.VALIDATORS.get(type(layer))
        # Opacus checks only trainable layers, but a frozen BatchNorm mixes rows just the same.
        if isinstance(layer, nn.modules.batchnorm._BatchNorm):
            problems.append(f"{where} mixes the rows of a batch: use GroupNorm or LayerNorm")
        elif getattr(layer, "track_running_stats", False):
            problems.append(f"{where} keeps statistics of the rows: set track_running_stats=False")
        elif getattr(layer, "max_norm", None) is not None or getattr(layer, "scale_grad_by_freq", False):
            problems.append(f"{where} depends on which tokens a batch holds: drop max_norm and scale_grad_by_freq")
        elif validator and trainable(layer) and validator(layer):
            problems.append(f"{where} has no per-row gradients: use its twin in opacus.layers")
        elif any(p.requires_grad for p in layer.parameters(recurse=False)) and list(layer.buffers()):
            problems.append(f"{where} has both parameters and buffers: move its parameters to a layer of their own")
    problems.raise_as(InputError, "opacus.validators.ModuleValidator.fix(module) replaces the standard layers.")
    if not trainable(module):
        raise InputError("the module has no trainable parameter")


def _require_rows(count: int, rows: int) -> None:
    if count != rows:
        raise InputError(
            "a trainable layer's input does not have one entry for each row along its first dimension",
            "Keep the batch first in every layer, and expand shared inputs such as positions to the whole batch.",
        )


def _require_unused(gradients: Sequence[Tensor | None]) -> None:
    if any(gradient is not None for gradient in gradients):
        raise InputError(
            "a parameter is used outside its own layer, so it has no per-row gradient",
            "Call the layer rather than reading its weight.",
        )


def _linear_layers(module: nn.Module) -> list[nn.Linear] | None:
    """The layers that hold the trainable parameters, if all are plain and none shares one."""
    layers = [layer for layer in module.modules() if type(layer) is nn.Linear and trainable(layer)]
    held = [id(p) for layer in layers for p in (layer.weight, layer.bias) if p is not None and p.requires_grad]
    return layers if sorted(held) == sorted(map(id, trainable(module))) else None


@contextmanager
def _ghost(layers: list[nn.Linear]) -> Iterator[Differentiate]:
    """For linear layers, in one backward pass. Opacus's own ghost clipping takes two, and lets a NaN through."""
    calls: list[tuple[nn.Linear, Tensor, Any]] = []

    def capture(layer: nn.Linear, args: tuple[Tensor, ...], kwargs: dict[str, Tensor], output: Tensor) -> Tensor:
        if output.requires_grad:
            calls.append((layer, (args[0] if args else kwargs["input"]).detach(), get_gradient_edge(output)))
        return output.clone()  # The output may be a view, which an in-place activation would cut out of the graph.

    def differentiate(losses: Callable[[], Tensor], rows: int) -> Gradients:
        calls.clear()
        loss = losses().sum()
        called = {layer for layer, _, _ in calls}
        idle = [p for layer in layers if layer not in called for p in trainable(layer)]
        found = torch.autograd.grad(loss, [*(edge for _, _, edge in calls), *idle], allow_unused=True)
        _require_unused(found[len(calls) :])
        uses = defaultdict(list)
        for (layer, inputs, _), back in zip(calls, found, strict=False):
            if back is not None:
                _require_rows(len(inputs) if inputs.ndim > 1 else -1, rows)
                uses[layer].append([x.reshape(rows, -1, x.shape[-1]) for x in (back, inputs)])
        gradients: Gradients = {}
        for layer, pairs in uses.items():
            back, inputs = (torch.cat(parts, 1) for parts in zip(*pairs, strict=True))
            if layer.weight.requires_grad:
                once = back.shape[1] == 1
                gradients[layer.weight] = (
                    RowGradient(back[:, 0], inputs[:, 0]) if once else RowGradient(back.mT @ inputs)
                )
            if layer.bias is not None and layer.bias.requires_grad:
                gradients[layer.bias] = RowGradient(back.sum(1))
        return gradients

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(capture, prepend=True, with_kwargs=True))
        yield differentiate


@contextmanager
def _opacus(module: nn.Module) -> Iterator[Differentiate]:
    parameters = trainable(module)
    embeddings = [layer for layer in module.modules() if isinstance(layer, nn.Embedding) and trainable(layer)]
    bare = [layer for layer in module.modules() if not hasattr(layer, "activations")]

    def forget() -> None:
        """Opacus keeps the inputs of a layer that the loss never reached."""
        for layer in bare:
            vars(layer).pop("activations", None)

    def differentiate(losses: Callable[[], Tensor], rows: int) -> Gradients:
        def for_each_row(layer: nn.Module, args: tuple[Tensor, ...]) -> Tensor | None:
            """Positions are often looked up once and broadcast, which would add up the rows' gradients."""
            shared = args and args[0].ndim > 1 and len(args[0]) == 1
            return args[0].expand(rows, *args[0].shape[1:]) if shared else None

        wrapper.zero_grad(set_to_none=True)
        with warnings.catch_warnings(), ExitStack() as step:
            step.callback(forget)
            for layer in embeddings:
                step.enter_context(layer.register_forward_pre_hook(for_each_row))
            warnings.filterwarnings("ignore", "Full backward hook is firing")
            losses().sum().backward()
        samples = {p: p.grad_sample for p in parameters}  # type: ignore[attr-defined]
        _require_unused([p.grad for p, sample in samples.items() if sample is None])
        wrapper.zero_grad(set_to_none=True)
        for sample in samples.values():
            _require_rows(rows if sample is None else len(sample), rows)
        return {p: RowGradient(sample) for p, sample in samples.items() if sample is not None}

    with ExitStack() as undo:
        for layer in module.modules():
            if getattr(layer, "inplace", False):  # Backward hooks cannot follow an in-place activation.
                undo.callback(setattr, layer, "inplace", True)
                vars(layer)["inplace"] = False
        wrapper = RowGradientModule(module)
        undo.callback(wrapper.to_standard_module)
        yield differentiate


def row_gradients(module: nn.Module) -> AbstractContextManager[Differentiate]:
    """Hooks `module` until the block ends."""
    layers = _linear_layers(module)
    return _ghost(layers) if layers else _opacus(module)


def clip_factors(norms: Tensor, clipping_norm: float) -> Tensor:
    """What scales each row's gradient into the ball. Zero for a row whose gradient is not finite."""
    return (clipping_norm / norms).clamp(max=1.0).nan_to_num(nan=0.0)


def clipped_sum(gradients: Gradients, parameters: Sequence[Tensor], rows: int, clipping_norm: float) -> Tensor:
    """One vector for all parameters. In float64, where no float32 gradient overflows or loses its scale factor."""
    total = torch.zeros(sum(p.numel() for p in parameters), dtype=torch.float64, device=parameters[0].device)
    squares = total.new_zeros(rows)
    for gradient in gradients.values():
        norms = [
            torch.linalg.vector_norm(x.reshape(rows, -1), dim=1, dtype=torch.float64) for x in gradient if x is not None
        ]
        squares += torch.stack(norms).prod(0).square()
    factors = clip_factors(squares.sqrt(), clipping_norm)
    for parameter, part in zip(parameters, total.split([p.numel() for p in parameters]), strict=True):
        if parameter in gradients:
            # Zero times NaN is NaN, so a dropped row's entries have to go as well.
            left, right = (
                x if x is None else x.reshape(rows, -1).nan_to_num(0, 0, 0).double() for x in gradients[parameter]
            )
            assert left is not None
            part.copy_(factors @ left if right is None else ((left * factors[:, None]).T @ right).flatten())
    return total
