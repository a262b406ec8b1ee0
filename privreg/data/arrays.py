"""Reading an .npz file: `x` row by row, so that it need not fit in memory, and each other array as a column."""

import math
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from privreg.errors import InputError

_SIDES = ("train", "validation", "val", "test")
_BLOCK_BYTES = 1 << 24


def _rows(file: Path, member: str) -> Iterator[Any]:
    with zipfile.ZipFile(file) as archive, archive.open(f"{member}.npy") as stream:
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, by_column, dtype = read_header(stream)
        if by_column or dtype.hasobject:
            # No row is whole until the last column is read. NumPy itself refuses objects, which are pickled.
            stream.seek(0)
            blocks: Any = [npy.read_array(stream)]
        else:
            size = max(1, math.prod(shape[1:]) * dtype.itemsize)
            chunks = iter(lambda: stream.read(size * max(1, _BLOCK_BYTES // size)), b"")
            blocks = (np.frombuffer(chunk, dtype).reshape(-1, *shape[1:]) for chunk in chunks)
        for block in blocks:
            yield from block.tolist() if dtype.kind == "U" and block.ndim == 1 else block


def _readable(file: Path, rows: Iterator[Any]) -> Iterator[Any]:
    try:
        yield from rows
    except FileNotFoundError as error:
        raise InputError(f"{file}: no such file") from error
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{file}: is not an .npz file of plain arrays", "Save numbers or text with numpy.savez, and no objects."
        ) from error


def _parts(file: Path) -> Iterator[tuple[str, dict[str, NDArray[Any]]]]:
    """The name of each array of inputs, with the arrays that go with it."""
    with np.load(file) as stored:
        names = {name.lower(): name for name in stored}
        suffixes = [""] if "x" in names else [f"_{side}" for side in _SIDES if f"x_{side}" in names]
        if not suffixes:
            raise InputError(f"{file}: has no array x, or x_train and x_test", f"It holds {', '.join(stored)}.")
        for suffix in suffixes:
            own = {key.removesuffix(suffix): name for key, name in names.items() if key.endswith(suffix)}
            inputs = own.pop("x")
            columns = {key: stored[name] for key, name in own.items()}
            if suffix and "y" in columns:
                columns["split"] = np.full(len(columns["y"]), suffix[1:])
            yield inputs, columns


def open_npz(file: Path) -> tuple[dict[str, NDArray[Any]], Iterator[Any]]:
    parts = dict(_readable(file, _parts(file)))
    first, *others = parts.values()
    if any(other.keys() != first.keys() for other in others):
        raise InputError(f"{file}: each side needs the same arrays")

    def rows() -> Iterator[Any]:
        for member, own in parts.items():
            count = 0
            for count, row in enumerate(_readable(file, _rows(file, member)), start=1):  # noqa: B007
                yield row
            if wrong := [key for key, values in own.items() if values.shape[:1] != (count,)]:
                raise InputError(f"{file}: {wrong[0]} does not have the {count:,} rows of {member}")

    return {key: np.concatenate([np.atleast_1d(part[key]) for part in parts.values()]) for key in first}, rows()
