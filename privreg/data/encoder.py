"""Turning rows into model inputs and targets. All of it is learned from the members, and stored in the model."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from privreg.contracts.attack import InputKind, Task
from privreg.contracts.document import Document, added
from privreg.contracts.replay import Scaling
from privreg.data.cells import fold
from privreg.data.corpus import Corpus, common_codes
from privreg.data.inputs import Inputs
from privreg.data.split import TRAINED, Rows, Split
from privreg.errors import InputError

Arrays = dict[str, NDArray[Any]]
"""A model's arguments by name, each with a row for each record."""

UNKNOWN_CLASS = -1
HASHED_WORDS = 1024
_SCALING_BYTES = 1 << 25


def lookup(known: Sequence[str], names: Sequence[str]) -> NDArray[np.int64]:
    """Where each of `names` is in `known`, or -1."""
    place = {fold(name): index for index, name in enumerate(known)}
    return np.array([place.get(fold(name), -1) for name in names], dtype=np.int64)


def hashed_words(texts: Sequence[str]) -> NDArray[np.float32]:
    from sklearn.feature_extraction.text import HashingVectorizer

    return HashingVectorizer(n_features=HASHED_WORDS, dtype=np.float32).transform(texts).toarray()


def _scaler(numbers: NDArray[np.float64], scaling: Scaling) -> dict[str, list[Any]]:
    gaps = np.isnan(numbers)
    fill = np.where(gaps, 0, numbers).sum(axis=0) / np.maximum((~gaps).sum(axis=0), 1)
    filled = np.where(gaps, fill, numbers)
    shift, scale = np.zeros_like(fill), np.ones_like(fill)
    if scaling == "standard":
        # Columns of zeros and ones are left alone, like the one-hot inputs.
        measured = ~(gaps | (numbers == 0) | (numbers == 1)).all(axis=0)
        shift, scale = np.where(measured, fill, 0), np.where(measured, filled.std(axis=0), 1)
    elif scaling == "minmax":
        shift, scale = filled.min(axis=0), np.ptp(filled, axis=0)
    if scaling != "none":
        scale = np.where(scale > 1e-12 * np.abs(shift), scale, 1)
    flagged = np.flatnonzero(gaps.any(axis=0))
    return {"fill": fill.tolist(), "shift": shift.tolist(), "scale": scale.tolist(), "flagged": flagged.tolist()}


def _array_scaler(inputs: Inputs, rows: Rows, scaling: Scaling) -> dict[str, list[float]]:
    """A vector is scaled feature by feature, and an image or a series as a whole. Bytes always become 0 to 1."""
    if scaling == "none":
        return {"shift": [0.0], "scale": [255.0 if inputs.dtype == "uint8" else 1.0]}
    sample = inputs.arrays(rows[:: math.ceil(8 * len(rows) * math.prod(inputs.shape) / _SCALING_BYTES)])
    found = _scaler(sample.reshape(-1, sample.shape[1] if sample.ndim == 2 else 1).astype(np.float64), scaling)
    return {"shift": found["shift"], "scale": found["scale"]}


@cache
def _tokenizer(definition: str, most: int) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(definition)
    tokenizer.enable_truncation(most)
    tokenizer.enable_padding(pad_id=(tokenizer.padding or {}).get("pad_id", 0))
    return tokenizer


class Encoder(Document):
    """A table's inputs are the scaled numbers, then a flag for each column that had gaps, then one-hot categories."""

    numeric_names: list[str]
    fill: list[float]
    shift: list[float]
    scale: list[float]
    flagged: list[int]
    categories: dict[str, list[str]]
    classes: list[str]
    task: Task = added("classification")
    kind: InputKind = added("table")
    shape: list[int] | None = added()
    """Of one array. For text, the most tokens."""
    from_bytes: bool = added(False)
    """Whether the arrays were whole numbers from 0 to 255."""
    embedded: bool = added(False)
    """Categories are a second argument, as codes from 1, with 0 for any other."""
    tokenizer: str | None = added()
    """In the JSON of the `tokenizers` library. Without one, text is a hashed bag of words."""
    target_shift: list[float] | None = added()
    target_scale: list[float] | None = added()

    @classmethod
    def fit(cls, split: Split, scaling: Scaling) -> Self:
        corpus, rows = split.corpus, split.rows(*TRAINED)
        fields: dict[str, Any] = {"categories": {}, "classes": corpus.classes, **_scaler(corpus.numbers[rows], scaling)}
        # Records are counted, not rows, or one person's many rows would put their own details in the model.
        counted = corpus.category_codes[split.one_row_each(*TRAINED)]
        for (name, values), codes in zip(corpus.categories.items(), counted.T, strict=True):
            fields["categories"][name] = sorted(values[code] for code in common_codes(codes))
        if inputs := corpus.inputs:
            fields |= {"kind": inputs.kind, "shape": inputs.shape, "from_bytes": inputs.dtype == "uint8"}
            fields |= _array_scaler(inputs, rows, scaling) if inputs.kind == "array" else {}
        if corpus.task == "classification":
            fields["classes"] = [corpus.classes[code] for code in np.unique(corpus.labels[rows])]
        elif corpus.task == "regression" and corpus.values is not None:
            known = corpus.values[rows]
            spread = np.where(np.ptp(known, axis=0) > 0, known.std(axis=0), 1)
            fields |= {"target_shift": known.mean(axis=0).tolist(), "target_scale": spread.tolist()}
        encoder = cls(numeric_names=corpus.numeric_names, task=corpus.task, **fields)
        if (corpus.task == "classification" and len(encoder.classes) < 2) or not encoder.width:
            raise InputError("the training rows need two classes or more, and a feature that is not all rare values")
        return encoder

    @property
    def width(self) -> int:
        """The numbers in one row of the first argument."""
        if self.kind == "text" and not self.tokenizer:
            return HASHED_WORDS
        one_hot = 0 if self.embedded else sum(map(len, self.categories.values()))
        return math.prod(self.shape) if self.shape else len(self.fill) + len(self.flagged) + one_hot

    def layer_widths(self, hidden: list[int]) -> list[int]:
        return [self.width, *hidden, len(self.classes)]

    def from_cells(self, numbers: NDArray[np.float64], places: list[NDArray[np.int64]]) -> Arrays:
        """`places` has, for each categorical column, where each row's value is among the known ones, or -1."""
        gaps = np.isnan(numbers)
        parts = [(np.where(gaps, self.fill, numbers) - self.shift) / self.scale, gaps[:, self.flagged]]
        if self.embedded:
            codes = np.array(places, dtype=np.int64).reshape(len(places), len(numbers)).T + 1
            return {"numbers": np.hstack(parts, dtype=np.float32), "categories": codes}
        for place, known in zip(places, self.categories.values(), strict=True):
            parts.append(place[:, None] == np.arange(len(known)))
        return {"inputs": np.hstack(parts, dtype=np.float32)}

    def from_arrays(self, arrays: NDArray[Any]) -> Arrays:
        if self.kind == "tokens":
            return {"inputs": arrays.astype(np.int64)}
        precise = np.result_type(arrays, np.float32)
        scaled = (arrays - np.array(self.shift, precise)) / np.array(self.scale, precise)
        return {"inputs": scaled.astype(np.float32, copy=False)}

    def from_texts(self, texts: Sequence[str]) -> Arrays:
        if not (self.tokenizer and self.shape):
            return {"inputs": hashed_words(texts)}
        encoded = _tokenizer(self.tokenizer, self.shape[0]).encode_batch_fast(texts)
        return {
            "input_ids": np.array([text.ids for text in encoded], dtype=np.int64),
            "attention_mask": np.array([text.attention_mask for text in encoded], dtype=np.int64),
        }

    def inputs(self, corpus: Corpus, rows: Rows) -> Arrays:
        if bulky := corpus.inputs:
            return self.from_texts(bulky.texts(rows)) if self.kind == "text" else self.from_arrays(bulky.arrays(rows))
        columns = zip(corpus.categories.items(), corpus.category_codes[rows].T, strict=True)
        places = [lookup(self.categories[name], values)[codes] for (name, values), codes in columns]
        return self.from_cells(corpus.numbers[rows], places)

    def targets(self, corpus: Corpus, rows: Rows) -> NDArray[Any]:
        """Labels map to outputs by name. A class that the model never saw is `UNKNOWN_CLASS`."""
        if corpus.values is not None:
            return ((corpus.values[rows] - (self.target_shift or 0)) / (self.target_scale or 1)).astype(np.float32)
        if self.task == "language_model":
            return np.zeros(len(rows), np.int64)
        return lookup(self.classes, corpus.classes)[corpus.labels[rows]]

    def in_own_units(self, outputs: NDArray[Any]) -> NDArray[np.float64]:
        """A regressor's outputs, or targets, with their scaling undone."""
        return outputs * np.array(self.target_scale or 1.0) + (self.target_shift or 0)
