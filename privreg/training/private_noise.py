"""The secret randomness of DP-SGD: which rows a step sees, and the noise that it adds.

Both come from OpenSSL's generator, which the operating system seeds. torch's CPU generator keeps 32 bits
of any seed, so its whole stream can be found by trying every one.
"""

import math
import ssl

import numpy as np
import torch
from numpy.typing import NDArray

from privreg import audit

_BLOCK = 1 << 16
_GRID_BITS = 16


def _words(count: int) -> NDArray[np.uint64]:
    return np.frombuffer(ssl.RAND_bytes(8 * count), np.uint64)


def _uniform(count: int) -> NDArray[np.float64]:
    """53 secret bits each, in (0, 1]."""
    return np.multiply((_words(count) >> 11).view(np.int64) + 1, 2.0**-53, dtype=np.float64)


def _normal(count: int) -> torch.Tensor:
    """Box and Muller's transform, a cache-sized block at a time."""
    blocks = []
    for start in range(0, count, _BLOCK):
        radius, angle = torch.from_numpy(_uniform(2 * math.ceil(min(_BLOCK, count - start) / 2))).view(2, -1)
        radius.log_().mul_(-2).sqrt_()
        angle.mul_(2 * math.pi)
        blocks += [angle.cos().mul_(radius), angle.sin_().mul_(radius)]
    return torch.cat(blocks)[:count]


def reseed_torch(device: torch.device) -> None:
    """Make dropout's masks secret. Under a known seed, one more row in a batch would shift every other row's mask."""
    generator = torch.cuda.default_generators[device.index] if device.type == "cuda" else torch.default_generator
    generator.manual_seed(int(_words(1)[0]))


@audit.poisson_sampler(rows="rows", rate="rate")
def sample_rows(rows: int, rate: float) -> NDArray[np.int64]:
    return np.flatnonzero(_words(rows) <= np.uint64(max(0, int(rate * 2**64) - 1)))


@audit.primitive(value="total", sensitivity="clipping_norm", norm="l2", noise=audit.Gaussian("deviation"))
def add_noise(total: torch.Tensor, clipping_norm: float, deviation: float) -> torch.Tensor:
    """`total`, a float64 vector, with noise, and rounded to a public grid.

    The gaps between floating-point numbers near a noisy sum depend on the sum, and can give it away.
    The grid is far coarser than those gaps, and far finer than the noise.
    """
    grid = 2.0 ** (math.floor(math.log2(deviation)) - _GRID_BITS)
    noisy = _normal(len(total)).to(total.device).mul_(deviation).add_(total)
    return noisy.div_(grid).round_().mul_(grid).add_(0.0)
