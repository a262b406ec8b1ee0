"""Random streams. Each is a function of the seed and its own key, so none can shift or repeat another."""

import math
import random
from enum import IntEnum
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray

# torch's CPU generator makes one number at a time. From this many, it is quicker to cut NumPy's bits into 16s.
_MANY = 1 << 13
_LEVELS = 1 << 16


class Stream(IntEnum):
    INITIAL_WEIGHTS = 0
    BATCH_ORDER = 1
    MECHANISM = 2
    REFERENCE_ROWS = 3
    LABEL_ONLY = 4
    OWN_CODE = 6
    LEARNING = 7


def stream(seed: int, name: Stream, *key: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(name, *key)))


def torch_generator(rng: np.random.Generator, device: torch.device) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(rng.integers(2**63)))


def _levels(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.uint16]:
    count = math.prod(shape)
    return rng.bit_generator.random_raw(-(-count // 4)).view(np.uint16)[:count].reshape(shape)


@cache
def _normal_quantiles() -> NDArray[np.float32]:
    return torch.special.ndtri((torch.arange(_LEVELS, dtype=torch.float64) + 0.5) / _LEVELS).float().numpy()


def gaussian(rng: np.random.Generator, shape: tuple[int, ...], device: torch.device) -> torch.Tensor:
    """Standard normal noise, drawn on the device. It may have only 16 bits, so it is not for differential privacy."""
    if device.type == "cpu" and math.prod(shape) >= _MANY:
        return torch.from_numpy(_normal_quantiles().take(_levels(rng, shape), mode="wrap"))
    return torch.randn(shape, generator=torch_generator(rng, device), device=device)


def survivors(rng: np.random.Generator, shape: tuple[int, ...], rate: float, device: torch.device) -> torch.Tensor:
    """Zero with probability `rate`, and else what keeps the mean at one."""
    if device.type == "cpu" and math.prod(shape) >= _MANY:
        kept = torch.from_numpy((_levels(rng, shape) >= int(rate * _LEVELS)).astype(np.float32))
    else:
        kept = torch.rand(shape, generator=torch_generator(rng, device), device=device).ge(rate).float()
    return kept.mul_(1 / (1 - rate))


def seed_globals(rng: np.random.Generator, device: torch.device) -> None:
    """Seed the generators that a team's initializers, dropout and augmentation draw from."""
    seed = int(rng.integers(2**32))
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)
