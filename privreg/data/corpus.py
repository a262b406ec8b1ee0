"""The corpus: the data's content with nothing left of how it was saved. The policy binds its digest."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from safetensors import numpy as safetensors

from privreg.contracts.attack import Task
from privreg.contracts.document import canonical
from privreg.data.inputs import Inputs

Codes = NDArray[np.int32]

MOST_CATEGORIES_IN_A_COLUMN = 500
_LEAST_SHARE_TRAINED = 0.45
_OF_INPUTS = ("dtype", "shape", "is_tokens", "sha256", "ends", "fingerprints")


def common_codes(codes: Codes, share: float = 1.0) -> NDArray[np.int64]:
    """The categories that get an input of their own: those in 1% of the records, but at least 5 and at most 20.

    A rarer one would stand for a handful of people, and its name would be stored in the model.
    With `share`, those that would in that share of the records.
    """
    counts = np.bincount(codes)
    commonest = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES_IN_A_COLUMN]
    return commonest[share * counts[commonest] >= np.clip(share * len(codes) // 100, 5, 20)]


@dataclass(frozen=True)
class Corpus:
    """Each set of codes indexes a sorted list of names."""

    ids: list[str]
    numeric_names: list[str]
    numbers: NDArray[np.float64]
    categories: dict[str, list[str]]
    category_codes: Codes
    classes: list[str]
    labels: Codes
    people: Codes
    """-1 where a row has no person."""
    slices: dict[str, list[str]]
    slice_codes: Codes
    task: Task = "classification"
    values: NDArray[np.float64] | None = None
    """(rows, outputs), for regression and multi-label tasks. `classes` then names the outputs, and `labels` is 0."""
    sides: NDArray[np.uint8] | None = None
    """Each row's side in a split that the team already has."""
    inputs: Inputs | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def slice_values(self, rows: NDArray[np.int64]) -> dict[str, pa.Array]:
        columns = zip(self.slices.items(), self.slice_codes[rows].T, strict=True)
        return {name: pa.array(values).take(codes) for (name, values), codes in columns}

    def _sure_codes(self) -> Codes:
        """Category codes, with -1 for any that could miss the vocabulary and so give the model no input."""
        people = np.where(self.people < 0, -1 - np.arange(len(self)), self.people)
        counted, sure = self.category_codes[np.unique(people, return_index=True)[1]], self.category_codes.copy()
        for codes, once in zip(sure.T, counted.T, strict=True):
            codes[~np.isin(codes, common_codes(once, share=_LEAST_SHARE_TRAINED))] = -1
        return sure

    def identities(self, *, exact: bool = False) -> NDArray[Any]:
        """A row of numbers for each row: equal where a model may be given the same input, or with `exact` must be."""
        if self.inputs:
            return self.inputs.fingerprints
        return np.hstack(
            [np.nan_to_num(self.numbers, nan=np.inf), self.category_codes if exact else self._sure_codes()]
        )

    def to_bytes(self) -> bytes:
        """Bulky inputs are left out, and their digest stands for them."""
        values = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "inputs"}
        values = {name: value for name, value in values.items() if value is not None}
        if self.task == "classification":
            del values["task"]
        if self.inputs:
            values |= {f"inputs.{name}": getattr(self.inputs, name) for name in _OF_INPUTS}
        arrays = {name: np.ascontiguousarray(value) for name, value in values.items() if isinstance(value, np.ndarray)}
        names = canonical({name: value for name, value in values.items() if name not in arrays})
        return safetensors.save({**arrays, "names": np.frombuffer(names, np.uint8)})

    @classmethod
    def from_bytes(cls, data: bytes, inputs_file: Path) -> Corpus:
        values: dict[str, Any] = safetensors.load(data)
        values |= json.loads(values.pop("names").tobytes())
        if "inputs.dtype" in values:
            values["inputs"] = Inputs(**{name: values.pop(f"inputs.{name}") for name in _OF_INPUTS}, file=inputs_file)
        return cls(**values)
