"""Choosing where to compute, and making that device repeat itself."""

import os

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
    return torch.device("cuda")


def memory_budget(device: torch.device) -> int:
    """The bytes that the resident data may take, and likewise a stack of models."""
    return torch.cuda.get_device_properties(device).total_memory // 4 if device.type == "cuda" else 1 << 30
