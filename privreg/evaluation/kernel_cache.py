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
from functools import cache
from typing import Any, TypeVar

import numba

F = TypeVar("F", bound=Callable[..., Any])

FOLDER_VARIABLE = "PRIVREG_KERNELS"

# The levels of the x86-64 psABI, with LLVM's names for their features.
_V2 = {"cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"}
_V3 = _V2 | {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}
_V4 = _V3 | {"avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"}
LEVELS = {"x86-64-v4": _V4, "x86-64-v3": _V3, "generic": set()}


def level_of(features: Mapping[str, bool]) -> str:
    return next(level for level, needs in LEVELS.items() if all(features.get(name) for name in needs))


@cache
def _use_built_kernels() -> None:
    if folder := os.environ.get(FOLDER_VARIABLE):
        from llvmlite.binding import get_host_cpu_features

        # numba reads no cache that it cannot also write to.
        atexit.register(shutil.rmtree, copy := tempfile.mkdtemp(prefix="privreg-kernels-"), ignore_errors=True)
        shutil.copytree(folder, f"{copy}/cache", copy_function=shutil.copyfile)
        settings = {"CACHE_DIR": f"{copy}/cache", "CPU_NAME": level_of(get_host_cpu_features()), "CPU_FEATURES": ""}
        vars(numba.config).update(settings)


def kernel(signature: str, *, fastmath: bool = False) -> Callable[[F], F]:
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
        settings = {FOLDER_VARIABLE: "", "NUMBA_CACHE_DIR": folder, "NUMBA_CPU_NAME": level, "NUMBA_CPU_FEATURES": ""}
        command = [sys.executable, "-c", "import privreg.evaluation.kernels"]
        subprocess.run(command, env=os.environ | settings, check=True)


if __name__ == "__main__":
    build(os.environ[FOLDER_VARIABLE])
