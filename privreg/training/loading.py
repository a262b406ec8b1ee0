"""A model file as something to call, with its preprocessing and label names.

model = privreg.load_model("candidate_model.safetensors")
model.predict({"age": [39], "workclass": ["Private"]})
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from torch import nn

from privreg import exposure
from privreg.contracts.attack import Task
from privreg.data.cells import fold
from privreg.data.encoder import Arrays, hashed_words, lookup
from privreg.data.images import pixels
from privreg.data.numbers import is_empty
from privreg.errors import InputError
from privreg.training.answers import answers
from privreg.training.model import Model
from privreg.training.modules import Single, mlp_module


def _is_gap(cell: Any) -> bool:
    return cell is None or str(cell) in ("nan", "<NA>", "NaT")


def _category(cell: Any) -> str:
    """A table library reads a column of codes with a gap as floats."""
    return "" if _is_gap(cell) else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _numbers(name: str, cells: Any) -> NDArray[np.float64]:
    try:
        values = np.asarray(cells)
        if values.dtype.kind not in "biuf":
            values = np.array([np.nan if _is_gap(cell) or is_empty(str(cell).strip()) else cell for cell in cells])
        return values.astype(np.float64)
    except TypeError, ValueError:
        raise InputError(f"column {name}: holds something that is not a number") from None


@dataclass(frozen=True)
class LoadedModel:
    """Rows are a DataFrame, a dict of columns or a list of dicts; an array or a list of images; or a list of texts."""

    _model: Model
    sha256: str

    @property
    def task(self) -> Task:
        return self._model.encoder.task

    @property
    def kind(self) -> str:
        return "array" if self._model.encoder.kind == "tokens" else self._model.encoder.kind

    @property
    def classes(self) -> list[str]:
        """The names of the classes, the labels or a regressor's outputs."""
        return self._model.encoder.classes

    @property
    def numeric(self) -> list[str]:
        return self._model.encoder.numeric_names

    @property
    def categorical(self) -> list[str]:
        return list(self._model.encoder.categories)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._model.encoder.shape or ()) if self.kind == "array" else ()

    @property
    def module(self) -> nn.Module:
        """It takes what `encode` returns, as tensors."""
        network = self._model.network
        if isinstance(network, Single):
            return network.module.eval()
        state = {name: tensor[0] for name, tensor in network.state().items()}
        module = mlp_module([self._model.encoder.width, *(len(b) for n, b in state.items() if n.endswith("bias"))])
        module.load_state_dict(state)
        return module.eval()

    def _table(self, rows: Any) -> Arrays:
        if isinstance(rows, list | tuple) and all(isinstance(row, Mapping) for row in rows):
            if any(row.keys() != rows[0].keys() for row in rows):
                raise InputError("the rows differ in their keys", "Give None for an empty cell.")
            rows = {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
        rows = rows.to_pydict() if hasattr(rows, "to_pydict") else rows
        if not hasattr(rows, "keys"):
            raise InputError("this model takes a table: a DataFrame, a dict of columns or a list of dicts")
        columns, wanted = {fold(str(name)): rows[name] for name in rows}, [*self.numeric, *self.categorical]
        if missing := [name for name in wanted if name not in columns]:
            raise InputError(f"the rows have no column {', '.join(missing)}")
        shapes = {np.shape(columns[name]) for name in wanted}
        if len(shapes) > 1 or len(shape := shapes.pop()) != 1:
            raise InputError("each column must be a list of cells, and all of one length")
        numbers = np.array([_numbers(name, columns[name]) for name in self.numeric]).reshape(len(self.numeric), *shape)
        encoder = self._model.encoder
        places = [lookup(known, list(map(_category, columns[name]))) for name, known in encoder.categories.items()]
        return encoder.from_cells(numbers.T, places)

    def _array(self, rows: Any) -> Arrays:
        if len(self.shape) == 3 and isinstance(rows, list | tuple) and all(hasattr(row, "getbands") for row in rows):
            if not self._model.encoder.from_bytes:
                raise InputError("this model was trained on arrays that are not bytes, so it takes no images")
            rows = [pixels(image, self.shape[0], (self.shape[2], self.shape[1])) for image in rows]
        if (arrays := np.asarray(rows)).shape[1:] != self.shape or arrays.dtype.kind not in "biuf":
            raise InputError(f"this model takes numbers of shape (rows, {', '.join(map(str, self.shape))})")
        encoder = self._model.encoder
        if (encoder.from_bytes or encoder.kind == "tokens") and arrays.dtype.kind == "f" and (arrays % 1).any():
            raise InputError("this model takes whole numbers, such as pixels from 0 to 255, and scales them itself")
        return encoder.from_arrays(arrays)

    def encode(self, rows: Any) -> Arrays:
        """The module's arguments."""
        if self.kind == "text":
            if isinstance(rows, str) or not all(isinstance(text, str) and text.strip() for text in rows):
                raise InputError("this model takes a list of texts, none of them blank")
            return self._model.encoder.from_texts(list(rows))
        with np.errstate(over="ignore"):
            inputs = self._table(rows) if self.kind == "table" else self._array(rows)
        if not all(np.isfinite(values).all() for values in inputs.values()):
            raise InputError("the rows hold a number that is too large, or not finite")
        return inputs

    def vectors(self, rows: Any) -> NDArray[np.float32]:
        """One vector for each row, close together for rows that are much alike."""
        if self.kind == "text":
            return hashed_words(rows)
        return np.hstack([values.reshape(len(values), -1) for values in self.encode(rows).values()], dtype=np.float32)

    def outputs(self, rows: Any) -> NDArray[np.float64]:
        """(rows, outputs): logits, or a regressor's values. No output policy applies, so do not serve these."""
        if self.task == "language_model":
            raise InputError("a language model predicts no label", "Call its `module` on what `encode` returns.")
        return self._model.encoder.in_own_units(answers(self._model.network, self._model.encoder, self.encode(rows))[0])

    def probabilities(self, rows: Any) -> NDArray[np.float64]:
        """(rows, classes), under the output policy that the model was judged with. NaN is a withheld class."""
        if self.task == "multilabel":
            return expit(self.outputs(rows))
        found = exposure.shape(self.outputs(rows), self._model.outputs).probabilities
        if found is None or self.task == "regression":
            raise InputError("this model gives no probabilities", "Use `predict`.")
        return found

    def predict(self, rows: Any) -> list[Any]:
        """For each row its class's name, the names of its labels, or its value."""
        outputs, names = self.outputs(rows), np.array(self.classes, dtype=object)
        if self.task == "regression":
            return (outputs[:, 0] if len(names) == 1 else outputs).tolist()
        if self.task == "multilabel":
            return [names[flags].tolist() for flags in outputs > 0]
        return names[outputs.argmax(axis=1)].tolist()
