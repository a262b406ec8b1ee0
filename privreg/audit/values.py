"""Copying, comparing and measuring whatever audited code passes around."""

import copy
import hashlib
import math
import pickle
import random
import sys
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from privreg.errors import InputError

Floats = NDArray[np.float64]
_ATOMS = (type(None), bool, int, float, complex, str, bytes)


def _is_from(module: str, name: str, value: Any) -> bool:
    """`isinstance`, without importing a library that the audited code has not."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def is_tensor(value: Any) -> bool:
    return _is_from("torch", "Tensor", value)


def is_frame(value: Any) -> bool:
    return _is_from("pandas", "DataFrame", value)


def is_series(value: Any) -> bool:
    return _is_from("pandas", "Series", value)


def generator_state(value: Any) -> tuple[Callable[[], Any], Callable[[Any], Any]] | None:
    """How to read and write the state of a random generator; None for anything else."""
    if isinstance(value, random.SystemRandom):
        return (lambda: None), (lambda state: None)
    if isinstance(value, random.Random):
        return value.getstate, value.setstate
    if isinstance(value, np.random.Generator):
        return (lambda: value.bit_generator.state), (lambda state: setattr(value.bit_generator, "state", state))
    if isinstance(value, np.random.RandomState) or _is_from("torch", "Generator", value):
        return value.get_state, value.set_state
    return None


def to_array(value: Any) -> NDArray[Any]:
    if not is_tensor(value):
        return np.asarray(value)
    tensor = value.detach().cpu()
    return (tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor).numpy()


def like(model: Any, array: Any) -> Any:
    """`array` with the type of `model`."""
    if is_tensor(model):
        return model.new_tensor(np.asarray(array))
    if isinstance(model, np.ndarray):
        return np.array(array, dtype=model.dtype)
    return type(model)(np.asarray(array).item())


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """`value` with `change` applied to everything inside its lists, tuples and mappings."""
    if isinstance(value, Mapping):
        return {key: map_leaves(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [map_leaves(change, item) for item in value]
        return getattr(type(value), "_make", type(value))(items)
    return change(value)


def leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, value)
    return found


def snapshot(value: Any) -> Any:
    """A copy that later changes to `value` cannot reach."""
    if isinstance(value, _ATOMS) or generator_state(value):
        return value
    if is_tensor(value):
        return value.detach().clone()
    return map_leaves(snapshot, value) if type(value) in (list, tuple, dict) else copy.deepcopy(value)


def _parts(value: Any, parents: tuple[int, ...]) -> Iterator[bytes]:
    yield f"<{type(value).__qualname__}>".encode()
    inner: Any
    if id(value) in parents or generator_state(value):
        return
    if isinstance(value, (*_ATOMS, type, types.ModuleType)):
        yield repr(value).encode()
        return
    if isinstance(value, np.ndarray | np.generic) or is_tensor(value):
        array = to_array(value)
        yield f"{array.dtype}{array.shape}".encode()
        if array.dtype != object:
            yield array.tobytes()
            return
        inner = array.ravel().tolist()
    elif isinstance(value, Mapping):
        inner = value.items()
    elif isinstance(value, list | tuple):
        inner = value
    elif isinstance(value, set | frozenset):
        inner = sorted(map(digest, value))
    elif is_frame(value) or is_series(value):
        inner = [value.to_numpy(), *(axis.to_numpy() for axis in value.axes)]
    elif isinstance(value, types.FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        inner = [value.__qualname__, value.__code__.co_firstlineno, value.__defaults__, cells]
    else:
        try:
            # Pickle's own description of an object: its class, and everything needed to rebuild it.
            described = value.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
        except TypeError:
            raise InputError(
                f"the audit cannot compare a {type(value).__name__}",
                "Pass and return numbers, text, arrays, tensors, or objects made of them.",
            ) from None
        inner = [list(part) if isinstance(part, Iterator) else part for part in described]
    for item in inner:
        yield from _parts(item, (*parents, id(value)))
    yield b"</>"


def digest(value: Any) -> bytes:
    """Equal for values that are the same bit for bit. A random generator counts only by its type."""
    state = hashlib.sha256()
    for part in _parts(value, ()):
        state.update(part)
    return state.digest()


def flatten(value: Any) -> Floats:
    """Every number in `value`. Raises TypeError if it holds anything else."""
    if isinstance(value, float):
        return np.array([value])
    arrays = [to_array(leaf).ravel() for leaf in leaves(value)]
    if any(array.dtype.kind not in "biuf" for array in arrays):
        raise TypeError("not numbers")
    return np.concatenate([np.empty(0), *arrays], dtype=np.float64)


def layout(value: Any) -> bytes:
    """The keys and shapes of `value`, which noise on its entries does not hide."""
    return digest(map_leaves(lambda leaf: [list(x) for x in getattr(leaf, "axes", [])] or tuple(np.shape(leaf)), value))


def shifted(value: Any, shift: Floats) -> Any:
    """`value`, plus a vector laid out as `flatten` lays it out."""
    used = 0

    def move(leaf: Any) -> Any:
        nonlocal used
        array = to_array(leaf)
        used += array.size
        step = shift[used - array.size : used].reshape(array.shape)
        return leaf + step if is_frame(leaf) or is_series(leaf) else like(leaf, array + step)

    return map_leaves(move, value)


def distance(first: Floats, second: Floats, order: float) -> float:
    """Infinite if either side holds a NaN or an infinity: no noise hides those."""
    with np.errstate(all="ignore"):
        gap = float(np.linalg.norm(first - second, order)) if first.size else 0.0
    return gap if math.isfinite(gap) else math.inf
