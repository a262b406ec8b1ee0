"""A model's saved predictions, joined to the data by id and to its classes by name.

outputs = read_predictions(path, corpus, layout, needed).of(rows)
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from privreg import storage
from privreg.contracts.job import TableLayout
from privreg.data.cells import TRAIN, Cells, Column, fold
from privreg.data.corpus import Corpus
from privreg.data.numbers import decimal_mark, to_numbers
from privreg.data.outcomes import Holds, id_column, meaning, output_key, read_columns
from privreg.data.split import Rows
from privreg.errors import InputError

Floats = NDArray[np.float64]

_HIGHEST_FLOOR = 0.005
# What half precision can leave of a sum.
_SUM_TOLERANCE = 0.01
_MOST_ROUNDED_TO_ONE = 0.25
# How far below a row's lowest logit a class goes that the model does not have.
_ABSENT = 30
_ROWS_OF_A_KNOWN_CLASS = 10


@dataclass(frozen=True)
class Predictions:
    name: str
    rows: Rows
    """Each one's row in the corpus, in the file's order."""
    outputs: Floats
    """Finite logits with a column for each of the corpus's classes, or a regressor's values in their own units."""

    def of(self, rows: Rows) -> Floats:
        order = np.argsort(self.rows)
        return self.outputs[order[np.searchsorted(self.rows, rows, sorter=order)]]


def _at(cells: Cells, bad: NDArray[np.bool_]) -> str:
    rows = cells.row_numbers[bad]
    return f"{cells.name}: row {', '.join(map(str, rows[:3]))}" + f" and {len(rows) - 3:,} more" * (len(rows) > 3)


def _join(cells: Cells, column: Column, corpus: Corpus, needed: Rows) -> Rows:
    row_of = {name: row for row, name in enumerate(corpus.ids)}
    rows = np.array([row_of.get(value, -1) for value in column.values])[column.index]
    problems = []
    if (rows < 0).any():
        problems.append(f"{_at(cells, rows < 0)}: unknown id: the project's data does not have it")
    if (repeated := (np.bincount(rows + 1)[rows + 1] > 1) & (rows >= 0)).any():
        problems.append(f"{_at(cells, repeated)}: repeated id")
    if missing := len(np.setdiff1d(needed, rows)):
        problems.append(f"{cells.name}: missing ids: {missing:,} of the {len(needed):,} rows that the audit uses")
    if problems:
        raise InputError(problems, "Save one prediction for each row of the data, trained on or not, under its id.")
    return rows


def _columns(cells: Cells, corpus: Corpus, layout: TableLayout, holds: Holds | None) -> tuple[Holds, dict[int, Column]]:
    """What the file holds, and its column for each of the corpus's classes that has one."""
    is_regression = corpus.task == "regression"
    named = {name: found for name in cells.columns if (found := meaning(name))}
    named = {name: found for name, found in named.items() if (found[0] == "values") == is_regression}
    keys = [output_key(name) for name in corpus.classes]
    bare = [name for name in cells.columns if output_key(name) in keys and name not in map(fold, layout.labels)]
    if holds:
        named = {name: found for name, found in named.items() if found[0] == holds} or {n: (holds, n) for n in bare}
    if len(kinds := {kind for kind, _ in named.values()}) != 1:
        if is_regression:
            raise InputError(f"{cells.name}: needs a column prediction, or pred_LABEL for each label")
        if kinds or bare:
            raise InputError(f"{cells.name}: say whether to read probabilities or logits, with --holds")
        raise InputError(
            f"{cells.name}: has hard labels only, or no column named prob_CLASS or logit_CLASS",
            "An attack needs each class's probability or logit.",
        )
    columns: dict[int, Column] = {}
    for name, (_, of) in named.items():
        key = output_key(of) or (keys[0] if len(keys) == 1 else "")
        if keys.count(key) != 1 or keys.index(key) in columns:
            raise InputError(
                f"{cells.name}: column {name}: does not name one class or label of the data, or names one again",
                "Name each column for its class, as the label column spells it, and not for its position.",
            )
        if name in corpus.numeric_names:
            raise InputError(f"{cells.name}: column {name}: is also a feature of the data", "Add it to data.ignore.")
        columns[keys.index(key)] = cells.columns[name]
    if corpus.values is not None and (absent := [n for at, n in enumerate(corpus.classes) if at not in columns]):
        raise InputError(f"{cells.name}: has no prediction of {', '.join(absent)}")
    return kinds.pop(), columns


def _logarithms(probabilities: Floats) -> Floats:
    """A zero counts as half of its column's least other value.

    A forest's zeros and ones are a step beyond their neighbours. Taken as infinitely far, they would drown the rest.
    """
    least = np.where(probabilities > 0, probabilities, np.inf).min(axis=0)
    return np.log(np.maximum(probabilities, np.clip(least / 2, 1e-300, _HIGHEST_FLOOR)))


def _check_sums(cells: Cells, given: Floats) -> None:
    rounded = (10.0**-places for places in range(1, 7) if np.allclose(given, given.round(places), rtol=0, atol=1e-9))
    step, error, top = next(rounded, 0.0), np.abs(given.sum(axis=1) - 1), given.max(axis=1)
    if (bad := error > np.clip(step * given.shape[1] / 2 + 1e-9, _SUM_TOLERANCE, 0.2)).any():
        raise InputError(
            f"{_at(cells, bad)}: the probabilities do not sum to 1", "Save every class's, or name logits logit_CLASS."
        )
    # A forest's votes sum to 1 exactly, or leave a gap below it. Figures that were cut short do neither.
    was_cut = step and (error > step / 2).any() and np.isclose(top, 1 - step, rtol=0, atol=step / 2).any()
    if was_cut and (top == 1).mean() > _MOST_ROUNDED_TO_ONE:
        raise InputError(
            f"{cells.name}: rounding has turned {(top == 1).mean():.0%} of the answers into 1, which would hide a leak",
            "Save them at full precision.",
        )


def _from_probabilities(cells: Cells, given: Floats, corpus: Corpus) -> Floats:
    if (bad := np.asarray(((given < 0) | (given > 1 + 1e-6)).any(axis=1))).any():
        raise InputError(f"{_at(cells, bad)}: a probability is not from 0 to 1", "Name logits logit_CLASS.")
    if corpus.task == "multilabel" or (given.shape[1], len(corpus.classes)) == (1, 2):
        return _logarithms(given) - _logarithms(1 - given)
    _check_sums(cells, given)
    return _logarithms(given)


def with_every_class(logits: Floats, places: list[int], classes: int) -> Floats:
    """`places` says which class each column is. Of two classes, one column is that class's log-odds."""
    lacking = 0 if (len(places), classes) == (1, 2) else logits.min(axis=1, keepdims=True) - _ABSENT
    whole = np.zeros((len(logits), classes)) + lacking
    whole[:, places] = logits
    return whole


def read_predictions(
    file: storage.Location, corpus: Corpus, layout: TableLayout, needed: Rows, holds: Holds | None = None
) -> Predictions:
    """`holds` says what columns are that have only a class for a name."""
    if not layout.id:
        raise InputError("data.id: is needed, since predictions are joined to the data by id and never by position")
    cells = read_columns(file, layout.id)
    rows = _join(cells, id_column(cells, layout.id), corpus, needed)
    holds, columns = _columns(cells, corpus, layout, holds)
    mark = layout.decimal or decimal_mark(cells, list(columns.values()))
    given = np.column_stack([to_numbers(cells, column, mark) for column in columns.values()])
    if (gaps := np.isnan(given.sum(axis=1))).any():
        raise InputError(f"{_at(cells, gaps)}: a prediction is empty or NaN")
    if holds != "values" and np.isin(given, (0, 1)).all():
        raise InputError(f"{cells.name}: has hard labels only: all is 0 or 1", "Save probabilities or logits.")
    if holds == "probabilities":
        given = _from_probabilities(cells, given, corpus)
    elif holds == "logits" and given.min() >= 0 and given.max() <= 1:
        raise InputError(f"{cells.name}: its logits are all from 0 to 1, as probabilities are", "Name them prob_CLASS.")
    if holds == "logits" and corpus.values is None and len(corpus.classes) > 2:
        # No sum shows that a logit was left out.
        trained = np.bincount(corpus.labels[corpus.sides == TRAIN], minlength=len(corpus.classes))
        if np.delete(trained, list(columns)).max(initial=0) >= _ROWS_OF_A_KNOWN_CLASS:
            raise InputError(f"{cells.name}: has no logit for a class that the model was trained on")
    return Predictions(cells.name, rows, with_every_class(given, list(columns), len(corpus.classes)))
