"""Opacus's per-row gradients, corrected for the options of a layer that its formulas overlook."""

import copy
from typing import Any

import torch
from opacus.grad_sample import GradSampleModule
from torch import Tensor, nn
from torch.nn import functional

_OPACUS = GradSampleModule.GRAD_SAMPLERS


def _convolution(layer: Any, inputs: list[Tensor], back: Tensor) -> dict[Tensor, Tensor]:
    """Opacus always pads with zeros, and reads an image by the strides of a contiguous one."""
    image = inputs[0]
    if layer.padding_mode != "zeros":
        image = functional.pad(image, layer._reversed_padding_repeated_twice, layer.padding_mode)
        layer = copy.copy(layer)
        layer.padding = "valid"
    return _OPACUS[type(layer)](layer, [image.contiguous()], back)


def _embedding(layer: nn.Embedding, inputs: list[Tensor], back: Tensor) -> dict[Tensor, Tensor]:
    """Opacus gives the padding entry a gradient."""
    if layer.padding_idx is not None:
        back = back.masked_fill((inputs[0] == layer.padding_idx)[..., None], 0)
    return _OPACUS[nn.Embedding](layer, inputs, back)


def _layer_norm(layer: nn.LayerNorm, inputs: list[Tensor], back: Tensor) -> dict[Tensor, Tensor]:
    """Opacus takes a bias for granted."""
    if layer.bias is None:
        layer = copy.copy(layer)
        vars(layer)["bias"] = torch.empty(0)
    return _OPACUS[nn.LayerNorm](layer, inputs, back)


class RowGradientModule(GradSampleModule):  # type: ignore[misc]
    def __init__(self, module: nn.Module) -> None:
        self.GRAD_SAMPLERS = {
            **_OPACUS,
            **dict.fromkeys((nn.Conv1d, nn.Conv2d, nn.Conv3d), _convolution),
            nn.Embedding: _embedding,
            nn.LayerNorm: _layer_norm,
        }
        super().__init__(module, loss_reduction="sum")
