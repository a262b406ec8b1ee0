"""Inputs that are not a table's cells: arrays, images and text. They stay on disk, so they can outgrow memory."""

import hashlib
import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from privreg.contracts.attack import InputKind
from privreg.data.cells import fold
from privreg.errors import InputError

FILE = "inputs.bin"
TEXT = "text"
# Texts that agree for about as long as a model reads are the same record to it.
_CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True)
class Inputs:
    """One file with each row's bytes, end to end."""

    dtype: str
    """NumPy's name for it, or `TEXT`."""
    shape: list[int]
    """Of one row. For text, the most tokens that a model is given."""
    is_tokens: bool
    sha256: str
    ends: NDArray[np.int64]
    fingerprints: NDArray[np.uint8]
    """Equal for rows that are the same record."""
    file: Path
    owner: object = field(default=None, repr=False)
    """The temporary folder that holds `file`, which goes when this does."""

    @property
    def kind(self) -> InputKind:
        return "text" if self.dtype == TEXT else "tokens" if self.is_tokens else "array"

    @cached_property
    def _bytes(self) -> NDArray[np.uint8]:
        return np.memmap(self.file, np.uint8, "r").view(np.ndarray)

    def arrays(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        return self._bytes.view(self.dtype).reshape(-1, *self.shape)[rows]

    def texts(self, rows: NDArray[np.int64]) -> list[str]:
        starts = np.where(rows > 0, self.ends[rows - 1], 0)
        return [self._bytes[start:end].tobytes().decode() for start, end in zip(starts, self.ends[rows], strict=True)]


def _form(row: Any, where: str) -> tuple[str, tuple[int, ...]]:
    if isinstance(row, str):
        if not row.strip():
            raise InputError(f"{where}: has no text", "Fill or remove it.")
        return TEXT, ()
    if row.dtype.kind not in "buif" or not row.size:
        raise InputError(f"{where}: holds {row.dtype}, not numbers or text")
    if row.dtype.kind == "f" and not np.isfinite(row).all():
        raise InputError(f"{where}: holds NaN or infinity", "Fill the gaps, or use a table, whose gaps privreg fills.")
    return row.dtype.newbyteorder("<").name, row.shape


def spool(rows: Iterable[NDArray[Any] | str], name: str, *, max_tokens: int, is_tokens: bool) -> Inputs:
    """Write `rows` to a private temporary file, one at a time."""
    folder, whole = tempfile.TemporaryDirectory(prefix="privreg-inputs-"), hashlib.sha256()
    first, sizes, fingerprints = None, [], bytearray()
    with (file := Path(folder.name, FILE)).open("wb") as sink:
        for number, row in enumerate(rows, start=1):
            form = _form(row, f"{name}: row {number}")
            if form != (first := first or form):
                raise InputError(f"{name}: row {number} is {form[0]} of shape {form[1]}, and row 1 is not")
            if isinstance(row, str):
                words = " ".join(re.findall(r"\w+", fold(row))) or row
                data, identity = row.encode(), words[: _CHARACTERS_A_TOKEN * max_tokens].encode()
            else:
                # Adding zero turns -0 into 0.
                data = identity = (row + row.dtype.type(0)).astype(form[0], copy=False).tobytes()
            sink.write(data)
            whole.update(data)
            sizes.append(len(data))
            fingerprints += hashlib.sha256(identity).digest()[:16]
    if first is None:
        raise InputError(f"{name}: has no rows")
    dtype, shape = first
    if is_tokens and not dtype.startswith(("int", "uint")):
        raise InputError(f"{name}: holds {dtype}, and data.tokens needs whole numbers")
    marks = np.frombuffer(fingerprints, np.uint8).reshape(-1, 16)
    size = [max_tokens] if dtype == TEXT else list(shape) or [1]
    return Inputs(dtype, size, is_tokens, whole.hexdigest(), np.cumsum(sizes), marks, file, folder)
