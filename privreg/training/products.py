"""One linear layer of every model in a stack.

PyTorch gives float32 products to MKL, which leaves half of an AMD processor's AVX-512 unused. oneDNN, which it also
ships, uses all of it at the same precision, but takes one model at a time and so pays only for large products.
"""

from typing import Any

import torch
from torch import Tensor

_HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
_FEWEST_MULTIPLICATIONS = 1 << 22


def _product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """It reads `right` in either order, and copies a transposed `left`."""
    return torch.ops.mkldnn._linear_pointwise.default(left, right.T, bias, "none", [], "")


def _stacked(parts: list[Tensor]) -> Tensor:
    return torch.stack(parts) if len(parts) > 1 else parts[0][None]


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(values, matrix)
        return _stacked(list(map(_product, values, matrix, bias[:, 0], strict=True)))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        values, matrix = context.saved_tensors
        return (
            _stacked(list(map(_product, gradient, matrix.mT, strict=True))) if context.needs_input_grad[0] else None,
            _stacked(list(map(_product, gradient.mT.contiguous(), values, strict=True))).mT,
            gradient.sum(dim=1, keepdim=True),
        )


def affine(values: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
    """(models, rows, in) by (models, in, out), plus (models, 1, out)."""
    _, fan_in, fan_out = matrix.shape
    if _HAS_ONEDNN and values.is_cpu and values.shape[1] * fan_in * fan_out >= _FEWEST_MULTIPLICATIONS:
        return _Affine.apply(values, matrix, bias)
    return torch.baddbmm(bias, values, matrix)
