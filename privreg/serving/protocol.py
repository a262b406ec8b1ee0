"""The Open Inference Protocol's JSON: request tensors to rows, and a model's outputs to response tensors."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from scipy.special import expit

from privreg.data.cells import fold
from privreg.errors import InputError, RunError
from privreg.exposure import shape
from privreg.serving.model import Rows
from privreg.serving.release import Release

Json = dict[str, Any]

_LARGEST_NUMBER = 1e15
"""Checked before scaling: where a scaled value overflows would give away the training rows' spread."""
_INTEGERS = {f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)}
_ELEMENTS: dict[str, set[type]] = {
    "BOOL": {bool},
    "BYTES": {str},
    **{datatype: {int} for datatype in _INTEGERS},
    **{f"FP{bits}": {int, float} for bits in (16, 32, 64)},
}


class _Named(BaseModel):
    model_config = ConfigDict(strict=True)
    name: str


class _Tensor(_Named):
    shape: Annotated[list[Annotated[int, Field(ge=0, lt=2**64)]], Field(min_length=1, max_length=32, fail_fast=True)]
    datatype: str
    data: list[Any]


class _Request(BaseModel):
    model_config = ConfigDict(strict=True)
    id: str | None = None
    inputs: Annotated[list[_Tensor], Field(min_length=1, fail_fast=True)]
    outputs: Annotated[list[_Named], Field(fail_fast=True)] | None = None


@dataclass(frozen=True)
class Query:
    id: str | None
    rows: Rows
    count: int
    outputs: list[str]


def _flat(data: list[Any]) -> Iterator[Any]:
    for item in data:
        if isinstance(item, list):
            yield from _flat(item)
        else:
            yield item


def _elements(tensor: _Tensor, name: str, *, text: bool, gaps: bool = False) -> list[Any]:
    """A tensor's data, flat or nested, in row-major order. `name` is the model's own, so errors quote nothing sent."""
    fits = tensor.datatype == "BYTES" if text else tensor.datatype in _ELEMENTS.keys() - {"BYTES"}
    if not (fits or (text and gaps and tensor.datatype in _INTEGERS)):
        raise InputError(f"input {name}: datatype must be {'BYTES' if text else 'a numeric one, such as FP64'}")
    cells = list(_flat(tensor.data))
    if len(cells) != math.prod(tensor.shape):
        raise InputError(f"input {name}: has {len(cells)} elements, which does not fit its shape")
    if set(map(type, cells)) - _ELEMENTS[tensor.datatype] - ({type(None)} if gaps else set()):
        raise InputError(f"input {name}: has an element that is not {tensor.datatype}")
    if text:
        return [None if cell is None else str(cell) for cell in cells]
    if not all(cell is None or abs(cell) <= _LARGEST_NUMBER for cell in cells):
        hint = ". Send null for an empty cell." if gaps else ""
        raise InputError(f"input {name}: numbers must be finite, and at most {_LARGEST_NUMBER:g} in size{hint}")
    return [None if cell is None else float(cell) for cell in cells]


def _described(name: str, datatype: str, *dimensions: int) -> Json:
    return {"name": name, "datatype": datatype, "shape": [-1, *dimensions]}


class Codec:
    def __init__(self, release: Release) -> None:
        self._release, self._model = release, (model := release.model)
        self._classes = np.array(model.classes, dtype=object)
        if model.kind == "table":
            self._inputs = [_described(name, "FP64") for name in model.numeric]
            self._inputs += [_described(name, "BYTES") for name in model.categorical]
        elif model.kind == "text":
            self._inputs = [_described("text", "BYTES")]
        else:
            self._inputs = [_described("input", "FP32", *model.shape)]
        self._columns = {fold(tensor["name"]): tensor for tensor in self._inputs}
        self._shown = min(release.outputs.top_k or len(model.classes), len(model.classes))
        label = [_described("label", "BYTES")]
        scores = [_described("classes", "BYTES", self._shown), _described("probabilities", "FP64", self._shown)]
        outputs = {
            "classification": label if release.outputs.label_only else label + scores,
            "multilabel": scores,
            "regression": [_described("value", "FP64", -1)],
        }
        self._outputs = {tensor["name"]: tensor for tensor in outputs[model.task]}

    def metadata(self) -> Json:
        names = {"name": self._release.name, "versions": [self._release.version], "platform": "privreg_safetensors"}
        return names | {"inputs": self._inputs, "outputs": list(self._outputs.values())}

    def _table(self, tensors: list[_Tensor], count: int) -> Rows:
        given = {fold(tensor.name): tensor for tensor in tensors}
        if missing := [column["name"] for key, column in self._columns.items() if key not in given]:
            raise InputError(f"a table is sent as one input for each column. Missing: {', '.join(missing)}")
        if len(tensors) != len(self._columns):
            raise InputError("an input is repeated, or is not a column that the model's metadata lists")
        rows = {}
        for key, column in self._columns.items():
            name = column["name"]
            if given[key].shape not in ([count], [count, 1]):
                raise InputError(f"input {name}: shape must be [rows] or [rows, 1], with the same rows in every input")
            rows[name] = _elements(given[key], name, text=column["datatype"] == "BYTES", gaps=True)
        return rows

    def _rows(self, tensors: list[_Tensor], count: int) -> Rows:
        if self._model.kind == "table":
            return self._table(tensors, count)
        name, row = self._inputs[0]["name"], self._inputs[0]["shape"][1:]
        if len(tensors) != 1 or tensors[0].shape[1:] not in (row, row or [1]):
            raise InputError(f"the model takes one input, of shape [{', '.join(map(str, ['rows', *row]))}]")
        cells = _elements(tensors[0], name, text=self._model.kind == "text")
        return cells if self._model.kind == "text" else np.array(cells, dtype=np.float64).reshape(count, *row)

    def read(self, body: bytes) -> Query:
        try:
            request = _Request.model_validate_json(body)
        except ValidationError as error:
            problem = error.errors(include_input=False)[0]
            where = ".".join(map(str, problem["loc"])) or "the body"
            raise InputError(f"not an inference request: {where}: {problem['msg']}") from None
        if not (count := request.inputs[0].shape[0]):
            raise InputError("the request has no rows")
        wanted = list(dict.fromkeys(output.name for output in request.outputs or [])) or list(self._outputs)
        if not set(wanted) <= self._outputs.keys():
            raise InputError(f"the model's outputs are: {', '.join(self._outputs)}")
        return Query(request.id, self._rows(request.inputs, count), count, wanted)

    def _values(self, outputs: NDArray[np.float64]) -> dict[str, NDArray[Any]]:
        if not np.isfinite(outputs).all():
            raise RunError("the model's outputs are not all finite")
        if self._model.task == "regression":
            return {"value": outputs}
        classes = np.broadcast_to(self._classes, outputs.shape)
        if self._model.task == "multilabel":
            return {"classes": classes, "probabilities": expit(outputs)}
        answer = shape(outputs, self._release.outputs)
        values = {"label": self._classes[answer.labels]}
        if answer.probabilities is not None:
            # In the model's order. Sorting by confidence would rank classes that share a band.
            shown = ~np.isnan(answer.probabilities)
            values["classes"] = classes[shown].reshape(-1, self._shown)
            values["probabilities"] = answer.probabilities[shown].reshape(-1, self._shown)
        return values

    def write(self, query: Query, outputs: NDArray[np.float64]) -> Json:
        values = self._values(outputs)
        tensors = [
            self._outputs[name] | {"shape": list(values[name].shape), "data": values[name].ravel().tolist()}
            for name in query.outputs
        ]
        echoed = {} if query.id is None else {"id": query.id}
        return {"model_name": self._release.name, "model_version": self._release.version, **echoed, "outputs": tensors}
