"""Random streams. Each is a function of the seed and its own key, so none can shift or repeat another."""

import random
from enum import IntEnum

import numpy as np
import torch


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


def gaussian(rng: np.random.Generator, shape: tuple[int, ...], device: torch.device) -> torch.Tensor:
    """Standard normal noise, drawn on the device."""
    return torch.randn(shape, generator=torch_generator(rng, device), device=device)


def seed_globals(rng: np.random.Generator, device: torch.device) -> None:
    """Seed the generators that a team's initializers, dropout and augmentation draw from."""
    seed = int(rng.integers(2**32))
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)
