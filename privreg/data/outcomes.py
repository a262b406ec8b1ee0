"""Files of predictions as named columns, and as a project's data where a team has no features to give."""

import hashlib
import re
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from privreg import storage
from privreg.contracts.job import TableLayout
from privreg.data.arrays import stored_arrays
from privreg.data.cells import Cells, Column, cells_of, fold, no_such_column, read_cells
from privreg.data.inputs import spool
from privreg.data.layout import propose_layout
from privreg.data.sources import Source, is_table
from privreg.errors import InputError

Holds = Literal["probabilities", "logits", "values"]

_WORDS: dict[str, Holds] = {
    **dict.fromkeys(["p", "prob", "probs", "proba", "probability", "probabilities"], "probabilities"),
    **dict.fromkeys(["logit", "logits"], "logits"),
    **dict.fromkeys(["pred", "prediction", "predictions", "y_pred"], "values"),
}
_NAMED = re.compile(f"({'|'.join(_WORDS)})(?:[_ :.](.+))?")


def meaning(column: str) -> tuple[Holds, str] | None:
    """What a column such as `prob_cat` holds, and of which class or label. A bare `prob` names none."""
    return (_WORDS[found[1]], found[2] or "") if (found := _NAMED.fullmatch(fold(column))) else None


def output_key(name: str) -> str:
    """One form for 1, 1.0 and True, which libraries turn into each other."""
    key = re.sub(r"^(-?[0-9]+)\.0+$", r"\1", fold(name))
    return {"true": "1", "false": "0"}.get(key, key)


def _arrays(file: storage.Location) -> dict[str, NDArray[Any]]:
    with stored_arrays(file) as stored:
        arrays = {fold(name): stored[name] for name in stored}
        return {name: values.astype(str) if values.dtype.kind == "S" else values for name, values in arrays.items()}


def _npz_cells(file: storage.Location, known: str) -> Cells:
    """A matrix's columns take their names from the array `classes`."""
    arrays = _arrays(file)
    classes, columns = arrays.pop("classes", None), {}
    if fold(known) not in arrays:
        raise InputError(no_such_column(str(file), known, list(arrays)))
    rows = len(np.atleast_1d(arrays[fold(known)]))
    for name, values in arrays.items():
        if values.shape[:1] != (rows,) or not rows:
            raise InputError(f"{file}: {name} does not have one row for each of the {rows:,} in {known}")
        if not meaning(name) or (values.size == rows and (classes is None or classes.size != 1)):
            columns[name] = values
        elif classes is None or values.reshape(rows, -1).shape[1] != len(set(classes.ravel().tolist())):
            raise InputError(f"{file}: needs an array classes that names each column of {name}, once")
        else:
            each = zip(classes.ravel().tolist(), values.reshape(rows, -1).T, strict=True)
            columns |= {f"{name}_{label}": cells for label, cells in each}
    return cells_of(str(file), columns, rows)


def read_columns(file: storage.Location, known: str) -> Cells:
    """A table or an .npz file that has the column `known`."""
    cells = _npz_cells(file, known) if file.suffix.lower() == ".npz" else read_cells(file, known)
    if not any(fold(known) in (name, name.partition("[")[0]) for name in cells.columns):
        raise InputError(no_such_column(cells.name, known, list(cells.columns)))
    return cells


def id_column(cells: Cells, name: str) -> Column:
    if fold(name) not in cells.columns:
        raise InputError(f"{cells.name}: {name} must hold one id for each row")
    return cells.columns[fold(name)]


def open_outcomes(file: storage.Location, layout: TableLayout) -> Source:
    """Each row's input is the digest of its id, which makes it a record of its own and tells an attacker nothing.

    Rows are put in the order of their ids, so that the file can be saved again in any other.
    """
    assert layout.id
    cells = read_columns(file, layout.id)
    column = id_column(cells, layout.id)
    ids = [column.values[index] for index in column.index]
    order = sorted(range(len(ids)), key=ids.__getitem__)
    columns = {name: replace(each, index=each.index[order]) for name, each in cells.columns.items()}
    digests = (np.frombuffer(hashlib.sha256(ids[row].encode()).digest()[:16], np.uint8) for row in order)
    inputs = spool(digests, cells.name, max_tokens=1, is_tokens=False)
    return Source(replace(cells, columns=columns, row_numbers=cells.row_numbers[order]), inputs)


def describe_outcomes(file: storage.Location, layout: TableLayout, *, wants_features: bool) -> dict[str, Any]:
    """The data settings that keep a file's predictions from being taken for features.

    As features they would merge every row with the same answer into one record, hiding a confident model's members.
    What is saved beside predictions, such as a loss, would do the same, so it is a feature only on request.
    """
    is_npz = file.suffix.lower() == ".npz" and not file.is_dir()
    if not layout.labels or layout.text or not (is_npz or is_table(file)) or (is_npz and _has_inputs(file)):
        return {}
    cells = read_columns(file, layout.labels[0])
    proposed = propose_layout(cells, layout)
    outputs = {"", *map(output_key, layout.labels)}
    if layout.task == "classification" and fold(layout.labels[0]) in cells.columns:
        outputs |= set(map(output_key, cells.columns[fold(layout.labels[0])].values))
    named = {
        fold(name) for name in (*layout.labels, *layout.ignore, proposed.id, proposed.person, proposed.split) if name
    }
    others = [name for name in cells.columns if name not in named]
    predicted = [name for name in others if output_key((meaning(name) or ("", name))[1]) in outputs]
    # Features that are numbered, as classes may be, are not predictions.
    if any(name.isdecimal() for name in set(others) - set(predicted)):
        predicted = [name for name in predicted if not name.isdecimal()]
    has_predictions = any(len(name) > 1 or name.isdecimal() for name in predicted)
    if is_npz or (has_predictions and not wants_features) or set(others) <= {*predicted, *map(fold, proposed.ignore)}:
        return {"features": False, "id": proposed.id}
    return {"ignore": [*layout.ignore, *(cells.columns[name].name for name in predicted)]}


def _has_inputs(file: storage.Location) -> bool:
    with stored_arrays(file) as stored:
        return any(name.lower() in ("x", "x_train") for name in stored)
