"""Reading an .npz file: `x` row by row, so that it need not fit in memory, and each other array as a column."""

import math
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from privreg import storage
from privreg.data import limits
from privreg.errors import InputError

_SIDES = ("train", "validation", "val", "test")
_BLOCK_BYTES = 1 << 24


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    return (npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0)(stream)


@contextmanager
def _opened(file: storage.Location) -> Iterator[IO[bytes]]:
    damage = (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error)
    with storage.opened(file) as stream:
        try:
            yield stream
        # zipfile and NumPy raise the others for a password, a strange member or a damaged header.
        except (*damage, RuntimeError, TokenError, SyntaxError, TypeError, KeyError) as error:
            raise InputError(
                f"{file}: is not an .npz file of plain arrays",
                "Save numbers or text with numpy.savez, and no objects: `array.astype(str)` makes them text.",
            ) from error


@contextmanager
def stored_arrays(file: storage.Location) -> Iterator[Any]:
    """The arrays by name, once their headers show that they are within the limits and no larger than their bytes."""
    with _opened(file) as stream, zipfile.ZipFile(stream) as archive:
        members, held = archive.infolist(), 0
        limits.check_shape(str(file), 0, len(members))
        limits.check_growth(str(file), stream.seek(0, os.SEEK_END), sum(member.file_size for member in members))
        if len({member.filename.lower() for member in members}) < len(members):
            raise InputError(f"{file}: two arrays have one name")
        for member in members:
            with archive.open(member) as array:
                shape, by_column, dtype = _header(array)
            if min(shape, default=0) < 0 or math.prod(shape) * max(dtype.itemsize, 1) > member.file_size:
                raise ValueError("an array is larger than its bytes")
            limits.check_shape(str(file), shape[0] if shape else 1, 0)
            held += member.file_size * (by_column or not member.filename.lower().startswith(("x.", "x_")))
        limits.check_held(str(file), held)
        stream.seek(0)
        with np.load(stream) as stored:
            yield stored


def _rows(file: Path, member: str) -> Iterator[Any]:
    with _opened(file) as whole, zipfile.ZipFile(whole) as archive, archive.open(f"{member}.npy") as stream:
        shape, by_column, dtype = _header(stream)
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


def _parts(file: Path) -> Iterator[tuple[str, dict[str, NDArray[Any]]]]:
    """The name of each array of inputs, with the arrays that go with it."""
    with stored_arrays(file) as stored:
        names = {name.lower(): name for name in stored}
        suffixes = [""] if "x" in names else [f"_{side}" for side in _SIDES if f"x_{side}" in names]
        if not suffixes:
            raise InputError(f"{file}: has no array x, or x_train and x_test", f"It holds {', '.join(stored)}.")
        for suffix in suffixes:
            own = {key.removesuffix(suffix): name for key, name in names.items() if key.endswith(suffix)}
            inputs = own.pop("x")
            columns = {key: stored[name] for key, name in own.items()}
            if suffix and "y" in columns:
                columns["split"] = np.full(columns["y"].shape[:1], suffix[1:])
            yield inputs, columns


def _forms(part: dict[str, NDArray[Any]]) -> dict[str, Any]:
    return {key: (values.shape[1:], values.dtype.kind in "buif" or values.dtype.kind) for key, values in part.items()}


def open_npz(file: Path) -> tuple[dict[str, NDArray[Any]], Iterator[Any]]:
    parts = dict(_parts(file))
    first, *others = parts.values()
    if any(_forms(other) != _forms(first) for other in others):
        raise InputError(f"{file}: each side needs the same arrays, of one width and all numbers or all text")

    def rows() -> Iterator[Any]:
        for member, own in parts.items():
            count = 0
            for count, row in enumerate(_rows(file, member), start=1):  # noqa: B007
                yield row
            if wrong := [key for key, values in own.items() if values.shape[:1] != (count,)]:
                raise InputError(f"{file}: {wrong[0]} does not have the {count:,} rows of {member}")

    return {key: np.concatenate([np.atleast_1d(part[key]) for part in parts.values()]) for key in first}, rows()
