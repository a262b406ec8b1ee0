"""Choosing where to compute, and making that device repeat itself."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from privreg.errors import RunError


def choose_device(wanted: str) -> torch.device:
    if wanted not in ("auto", "cpu", "cuda"):
        raise RunError(f"device must be auto, cpu or cuda, not {wanted!r}")
    if wanted == "cuda" and not torch.cuda.is_available():
        raise RunError(
            "this task was to run on a GPU, and PyTorch finds none",
            "Check the node's driver and the task's GPU limit, or set device to cpu.",
        )
    if wanted == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
    # TF32 keeps ten bits, too few for a row to score the same alone as in a batch, which the scorer checks.
    torch.backends.cudnn.allow_tf32 = False
    return torch.device("cuda")


@contextmanager
def threads_at_most(count: int) -> Iterator[None]:
    """For PyTorch's work in this thread, and in any that it starts."""
    before = torch.get_num_threads()
    torch.set_num_threads(min(count, before))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def memory_budget(device: torch.device) -> int:
    """The bytes that the resident data may take, and likewise a stack of models."""
    return torch.cuda.get_device_properties(device).total_memory // 4 if device.type == "cuda" else 1 << 30
