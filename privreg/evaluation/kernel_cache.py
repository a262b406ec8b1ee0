"""Compiling kernels once: on first use, or, for a read-only image, when the image is built.

    PRIVREG_KERNELS=/opt/privreg/kernels python -m privreg.evaluation.kernel_cache

An image may be built on one CPU and run on another. So it holds the kernels for each level of instruction set, and
each process takes the highest that its CPU has.
"""

import atexit
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_features  # type: ignore[import-untyped]

FOLDER_VARIABLE = "PRIVREG_KERNELS"

# The levels of the x86-64 psABI, with LLVM's names for their features.
_V2 = {"cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"}
_V3 = _V2 | {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}
_V4 = _V3 | {"avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"}
LEVELS = {"x86-64-v4": _V4, "x86-64-v3": _V3, "generic": set()}


def level_of(features: Mapping[str, bool]) -> str:
    return next(level for level, needs in LEVELS.items() if all(features.get(name) for name in needs))


def _settings(level: str, folder: str) -> dict[str, str]:
    # Left to itself, LLVM uses half of each AVX-512 register.
    return {"CACHE_DIR": folder, "CPU_NAME": level, "CPU_FEATURES": "-prefer-256-bit" if level == "x86-64-v4" else ""}


@cache
def _use_built_kernels() -> None:
    if folder := os.environ.get(FOLDER_VARIABLE):
        with suppress(OSError):
            # numba reads no cache that it cannot also write to.
            atexit.register(shutil.rmtree, copy := tempfile.mkdtemp(prefix="privreg-kernels-"), ignore_errors=True)
            shutil.copytree(folder, copy, dirs_exist_ok=True)
            vars(numba.config).update(_settings(level_of(get_host_cpu_features()), copy))


def kernel[F: Callable[..., Any]](signature: str, *, fastmath: bool = False) -> Callable[[F], F]:
    """Compile a function, or load it, as soon as it is defined. It runs without the interpreter's lock."""

    def compiled(function: F) -> F:
        _use_built_kernels()
        try:
            return numba.njit(signature, cache=True, nogil=True, fastmath=fastmath)(function)
        except RuntimeError:
            # numba found no folder that it can write to.
            return numba.njit(signature, nogil=True, fastmath=fastmath)(function)

    return compiled


def build(folder: str) -> None:
    """No kernel is run here, so this CPU need not have the instructions."""
    for level in LEVELS if platform.machine() == "x86_64" else ["generic"]:
        settings = {f"NUMBA_{name}": value for name, value in _settings(level, folder).items()} | {FOLDER_VARIABLE: ""}
        command = [sys.executable, "-c", "import privreg.evaluation.kernels"]
        subprocess.run(command, env=os.environ | settings, check=True)


if __name__ == "__main__":
    build(os.environ[FOLDER_VARIABLE])
