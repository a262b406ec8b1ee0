"""From named columns to a corpus: each column checked for its use, and turned into numbers or codes.

corpus = build_corpus(read_cells(path, "income"), layout, slices=["income"])
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from privreg.contracts.attack import Task
from privreg.contracts.job import DecimalMark, TableLayout
from privreg.data.cells import SIDE_OF, TEST, TRAIN, Cells, Column, fold, no_such_column
from privreg.data.corpus import Codes, Corpus
from privreg.data.inputs import TEXT, Inputs
from privreg.data.numbers import decimal_mark, looks_numeric, to_numbers
from privreg.errors import InputError, Problems

MAXIMUM_CLASSES = 1000
_SLICE_BINS = 5
_TRUTH = {**dict.fromkeys(["1", "1.0", "true", "yes"], 1.0), **dict.fromkeys(["0", "0.0", "false", "no"], 0.0)}


def _codes(column: Column) -> tuple[list[str], Codes]:
    folded = [fold(value) for value in column.values]
    names = sorted(set(folded))
    code_of = {name: code for code, name in enumerate(names)}
    return names, np.array([code_of[value] for value in folded], dtype=np.int32)[column.index]


def _spelt_codes(column: Column) -> tuple[list[str], Codes]:
    """As `_codes`, but each name has its most common spelling."""
    names, codes = _codes(column)
    by_frequency = sorted(zip(np.bincount(column.index).tolist(), column.values, strict=True))
    spelling = {fold(value): value for _, value in by_frequency}
    return [spelling[name] for name in names], codes


def _labels(cells: Cells, column: Column) -> tuple[list[str], Codes]:
    if "" in column.values:
        raise InputError(f"{cells.where(column, [not v for v in column.values])}: has no label. Fill or remove it.")
    classes, labels = _spelt_codes(column)
    if not 2 <= len(classes) <= min(MAXIMUM_CLASSES, max(2, len(labels) // 5)):
        raise InputError(
            f"{cells.name}: column {column.name}: has {len(classes)} distinct values in {len(labels)} rows. "
            f"A label needs 2 to {MAXIMUM_CLASSES} classes, with five rows a class on average. "
            "For a quantity, use task regression."
        )
    return classes, labels


def _ids(cells: Cells, column: Column | None) -> list[str]:
    rows = len(cells.row_numbers)
    if column is None:
        kept = np.ones(rows, dtype=bool) if cells.kept is None else cells.kept
        return [f"row-{number:0{len(str(len(kept)))}}" for number in (np.flatnonzero(kept) + 1).tolist()]
    ids = [column.values[index] for index in column.index]
    if len(set(ids)) < rows or "" in ids:
        names, counts = np.unique(ids, return_counts=True)
        repeated = set(names[counts > 1])
        bad = [value in repeated or not value for value in column.values]
        raise InputError(
            f"{cells.where(column, bad)}: ids must be filled in and distinct. "
            "For a column that repeats for one person's rows, use person."
        )
    return ids


def _slice(cells: Cells, column: Column, mark: DecimalMark, is_category: bool) -> tuple[list[str], Codes]:
    """A numeric column with many values is cut at its quintiles."""
    if is_category or len(column.values) <= 2 * _SLICE_BINS or not looks_numeric(column):
        return _spelt_codes(column)
    numbers = to_numbers(cells, column, mark)
    cuts = np.unique(np.nanquantile(numbers, np.arange(1, _SLICE_BINS) / _SLICE_BINS, method="lower"))
    names = [*(f"bin {rank}: up to {cut:.3g}" for rank, cut in enumerate(cuts, start=1)), f"above {cuts[-1]:.3g}", ""]
    return names, np.where(np.isnan(numbers), len(names) - 1, np.searchsorted(cuts, numbers)).astype(np.int32)


def _numeric_labels(cells: Cells, columns: list[Column], task: Task, mark: DecimalMark) -> NDArray[np.float64]:
    values = []
    for column in columns:
        if task == "multilabel":
            found = np.array([_TRUTH.get(fold(value), np.nan) for value in column.values])[column.index]
        else:
            found = to_numbers(cells, column, mark)
        if np.isnan(found).any():
            bad = np.bincount(column.index, np.isnan(found), len(column.values)) > 0
            needs = "0 or 1" if task == "multilabel" else "a number"
            raise InputError(f"{cells.where(column, bad.tolist())}: the label must be {needs}. Fill or remove it.")
        if not np.ptp(found):
            raise InputError(f"{cells.name}: column {column.name}: has one value, so there is nothing to predict")
        values.append(found)
    return _matrix(values, len(cells.row_numbers), np.float64)


def _sides(cells: Cells, column: Column) -> NDArray[np.uint8]:
    # Only a name that says what 1 means makes a column of flags unambiguous.
    known = SIDE_OF
    if fold(column.name).removeprefix("is_").removeprefix("in_") in ("member", "train", "training"):
        known = SIDE_OF | {word: TRAIN if truth else TEST for word, truth in _TRUTH.items()}
    if any(bad := [fold(value) not in known for value in column.values]):
        raise InputError(
            f"{cells.where(column, bad)}: a side must be train, test or validation. "
            "A column named is_member may hold 1 and 0."
        )
    return np.array([known[fold(value)] for value in column.values], dtype=np.uint8)[column.index]


def label_columns(cells: Cells, layout: TableLayout) -> list[str]:
    """The folded names of the label's columns. A matrix's name stands for all of its own."""
    found = []
    for name in map(fold, layout.labels):
        found += [key for key in cells.columns if key.startswith(f"{name}[") and name not in cells.columns] or [name]
    return found


def check_columns(cells: Cells, layout: TableLayout, slices: list[str]) -> list[str]:
    """Every named column must exist and have one use. Returns the folded names of those with a use."""
    single = filter(None, (layout.id, layout.person, layout.split, layout.text))
    named = [*label_columns(cells, layout), *single, *layout.categorical, *layout.ignore]
    problems = Problems(
        no_such_column(cells.name, name, list(cells.columns))
        for name in dict.fromkeys(named + slices)
        if fold(name) not in cells.columns
    )
    taken = [fold(name) for name in named]
    problems += [f"{cells.name}: column {name}: is given two uses" for name in set(taken) if taken.count(name) > 1]
    problems.raise_as(InputError)
    return taken


def _matrix(columns: list[Any], rows: int, dtype: type) -> Any:
    return np.array(columns, dtype=dtype).reshape(len(columns), rows).T


def _targets(cells: Cells, layout: TableLayout, mark: DecimalMark) -> dict[str, Any]:
    """What a model is to predict."""
    columns, task = [cells.columns[name] for name in label_columns(cells, layout)], layout.task
    if task == "classification":
        if len(columns) != 1:
            raise InputError(f"{cells.name}: classification needs one label column. For several, use task multilabel.")
        return dict(zip(("classes", "labels"), _labels(cells, columns[0]), strict=True))
    if bool(columns) == (task == "language_model"):
        raise InputError(f"{cells.name}: the task {task} {'takes no' if columns else 'needs a'} label")
    return {
        "classes": [column.name for column in columns],
        "labels": np.zeros(len(cells.row_numbers), np.int32),
        "values": _numeric_labels(cells, columns, task, mark) if columns else None,
    }


def build_corpus(cells: Cells, layout: TableLayout, slices: list[str], inputs: Inputs | None = None) -> Corpus:
    """With `inputs`, those are all that a model is given, and the columns only describe them."""
    taken, rows = check_columns(cells, layout, slices), len(cells.row_numbers)
    numeric = {name: column for name, column in sorted(cells.columns.items()) if name not in taken and not inputs}
    categories = {name: _codes(cells.columns[name]) for name in sorted(map(fold, layout.categorical))}
    measured = label_columns(cells, layout) if layout.task == "regression" else []
    mark = layout.decimal or decimal_mark(cells, [*numeric.values(), *(cells.columns[name] for name in measured)])
    problems, numbers, sliced = Problems(), [], {}
    for column in numeric.values():
        with problems.gather():
            numbers.append(to_numbers(cells, column, mark))
    with problems.gather():
        targets = _targets(cells, layout, mark)
    with problems.gather():
        ids = _ids(cells, cells.columns[fold(layout.id)] if layout.id else None)
    with problems.gather():
        sides = _sides(cells, cells.columns[fold(layout.split)]) if layout.split else None
    if not numeric and not categories and not inputs:
        problems.append(f"{cells.name}: has no feature columns")
    if inputs and categories:
        problems.append(f"{cells.name}: a model of arrays or text is given no columns, so none can be categorical")
    if layout.task == "language_model" and not (inputs and inputs.dtype == TEXT):
        problems.append(f"{cells.name}: a language model needs text. Name the column with --text or data.text.")
    problems.raise_as(InputError)
    for name in sorted(set(map(fold, slices))):
        is_class = name in label_columns(cells, layout) and not measured
        sliced[name] = _slice(cells, cells.columns[name], mark, is_class or name in categories)
    people = np.full(rows, -1, dtype=np.int32)
    if layout.person:
        names, codes = _codes(cells.columns[fold(layout.person)])
        people = codes - np.int32(names[0] == "")
    return Corpus(
        ids=ids,
        numeric_names=list(numeric),
        numbers=_matrix(numbers, rows, np.float64),
        categories={name: values for name, (values, _) in categories.items()},
        category_codes=_matrix([codes for _, codes in categories.values()], rows, np.int32),
        people=people,
        slices={name: values for name, (values, _) in sliced.items()},
        slice_codes=_matrix([codes for _, codes in sliced.values()], rows, np.int32),
        task=layout.task,
        sides=sides,
        inputs=inputs,
        **targets,
    )
