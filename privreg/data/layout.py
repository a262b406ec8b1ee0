"""Proposing what each column of a new table is for. `init` writes the answer down, so it never shifts."""

import re

import numpy as np

from privreg.contracts.job import TableLayout
from privreg.data.building import check_columns
from privreg.data.cells import SIDE_OF, Cells, Column, fold
from privreg.data.numbers import looks_numeric

_SOMEONE = "(person|user|patient|customer|client|subject|member|account|employee|student)"
_PERSON = re.compile(f"{_SOMEONE}[ _.-]?id")
# These name people only where they have many values. With few, they are kinds of people.
_MAYBE_PERSON = re.compile(f"{_SOMEONE}([ _.-]?(name|no|number))?|e-?mail|ssn")
_ID = re.compile(r"(.*[ _.-]|row|record)?(id|uuid|guid)|index|unnamed: 0")


def _counts_rows(column: Column) -> bool:
    """Whether a column of distinct values is a run of whole numbers, in any order."""
    if not all(value.isdecimal() and len(value) < 19 for value in column.values):
        return False
    numbers = [int(value) for value in column.values]
    return max(numbers) - min(numbers) + 1 == len(numbers)


def _holds_sides(key: str, column: Column) -> bool:
    """A slip in a few cells must not turn a team's split into a feature. Taken as the split, the slip is named."""
    if re.fullmatch("is[ _.-]?member", key):
        return True
    sides = [SIDE_OF.get(fold(value)) for value in column.values]
    if len(set(sides)) < 2 or not (named := set(sides) - {None}):
        return False
    share = np.array([side is not None for side in sides])[column.index].mean()
    return key == "split" or (len(named) > 1 and bool(share >= 0.9))


def _with_conventions(cells: Cells, given: TableLayout, has_inputs: bool) -> TableLayout:
    """Name the columns that go by a usual name. A column of sides must never be taken for a feature."""
    taken = [fold(name) for name in (*given.labels, *given.ignore, *given.categorical)]
    found: dict[str, str | None] = {}
    names = {key.partition("[")[0] for key in cells.columns} - {*taken}
    if not given.label and given.task != "language_model" and has_inputs:
        found["label"] = next((name for name in ("y", "label", "labels") if name in names), None)
    for key, column in cells.columns.items():
        if not given.split and key in names and _holds_sides(key, column):
            found["split"] = column.name
    if has_inputs and not given.id and "file_name" in names:
        found["id"] = "file_name"
    if has_inputs and not given.person and "person" in names:
        found["person"] = "person"
    return given.model_copy(update=found)


def propose_layout(cells: Cells, given: TableLayout, *, has_inputs: bool = False) -> TableLayout:
    """Complete `given`. An identifier is never a feature: it would make one person's rows look distinct."""
    given = _with_conventions(cells, given, has_inputs)
    taken, rows = check_columns(cells, given, []), len(cells.row_numbers)
    id_name, person, categorical, ignore = given.id, given.person, [*given.categorical], [*given.ignore]
    for name, column in cells.columns.items():
        if name in taken:
            continue
        distinct = len(set(map(fold, column.values)))
        names_people = bool(_PERSON.fullmatch(name) or (distinct > 50 and _MAYBE_PERSON.fullmatch(name)))
        names_rows = distinct == rows and bool(names_people or _ID.fullmatch(name) or _counts_rows(column))
        if names_rows and not id_name and all(column.values):
            id_name = column.name
        elif names_people and not person:
            person = column.name
        elif names_rows or names_people:
            ignore.append(column.name)
        elif not has_inputs and not looks_numeric(column):
            (ignore if distinct > rows / 2 else categorical).append(column.name)
    return given.model_copy(update={"id": id_name, "person": person, "categorical": categorical, "ignore": ignore})
