"""Less data, before the split: only the allowed columns, no deleted record, and no duplicate."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from privreg import storage
from privreg.contracts.job import TableLayout
from privreg.data import limits
from privreg.data.building import build_corpus, label_columns
from privreg.data.cells import SEPARATORS, Cells, fold, no_such_column
from privreg.data.inputs import TEXT, spool
from privreg.data.likeness import Mask, Neighbours, exact_duplicates
from privreg.data.sources import Source
from privreg.errors import InputError
from privreg.typed_files import read_at_most

Duplicates = Literal["keep", "drop_exact", "drop_near"]

MOST_DELETED_BYTES = 256 << 20
_ROUNDED = re.compile(r"[0-9][.,][0-9]+e\+[0-9]+")


def _from_table(text: str, separator: str, named: set[str]) -> set[str] | None:
    """None if, with this separator, no row names one of the columns."""
    reader = csv.reader(lines := io.StringIO(text), delimiter=separator)
    for header in reader:
        if places := [place for place, name in enumerate(header) if fold(name) in named]:
            # An open quotation mark would swallow every id after it.
            rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
            return {fold(row[place]) for row in rows for place in places if place < len(row)} - {"", *named}
    return None


def read_deleted(file: storage.Location, layout: TableLayout) -> set[str]:
    """The folded ids or people in a list: one on each line, or the id and person columns of a table."""
    text = limits.text_of(read_at_most(file, MOST_DELETED_BYTES), str(file))
    named = {fold(name) for name in (layout.id, layout.person) if name}
    if not fold(text):
        raise InputError(f"{file}: is empty, as a failed export is", "To delete nothing, list just the column's name.")
    limits.allow_long_cells()
    for separator in SEPARATORS:
        try:
            if (found := _from_table(text, separator, named)) is not None:
                return found
        except csv.Error:
            raise InputError(f"{file}: has a quotation mark that is never closed, or is out of place") from None
    lines = [fold(line).strip('"') for line in text.splitlines()]
    if any(separator in line.strip(SEPARATORS) for line in lines for separator in SEPARATORS):
        raise InputError(f"{file}: has several columns, and none is named {' or '.join(sorted(named))}")
    return {line.strip(SEPARATORS) for line in lines} - {""}


def _without_zeros(name: str) -> str:
    return found[1] if (found := re.fullmatch(r"0*([1-9][0-9]*|0)(\.0+)?", name)) else name


def deleted_rows(cells: Cells, layout: TableLayout, deleted: Collection[str]) -> tuple[Mask, int]:
    """The rows, and how many entries match none.

    A spreadsheet drops an id's leading zeros, or rounds it. That would miss a deletion, so it is refused.
    """
    columns = [cells.columns[fold(name)] for name in (layout.id, layout.person) if name and fold(name) in cells.columns]
    if not columns:
        raise InputError("data.deleted: names records by id or by person, and the data has neither column")
    present = {fold(value) for column in columns for value in column.values}
    unmatched = set(deleted) - present
    if set(map(_without_zeros, unmatched)) & set(map(_without_zeros, present - set(deleted))):
        raise InputError(
            "data.deleted: has an id that differs from the data's only in leading zeros or .0", "Save it as text."
        )
    if any(map(_ROUNDED.fullmatch, unmatched)):
        raise InputError("data.deleted: has an id that was rounded, such as 1.23E+11", "Export it again, as text.")
    named = [np.array([fold(value) in deleted for value in column.values])[column.index] for column in columns]
    return np.any(named, axis=0), len(unmatched)


def keep_columns(source: Source, layout: TableLayout, allowed: Sequence[str]) -> Source:
    cells = source.cells
    if missing := [name for name in allowed if fold(name) not in cells.columns]:
        raise InputError([no_such_column(cells.name, name, list(cells.columns)) for name in missing])
    if unlisted := [name for name in layout.categorical if fold(name) not in map(fold, allowed)]:
        raise InputError(f"data.categorical: names {unlisted[0]}, which data.columns does not allow")
    used = filter(None, (layout.id, layout.person, layout.split, layout.text))
    kept = {*map(fold, [*allowed, *used, *layout.ignore]), *label_columns(cells, layout)}
    return replace(source, cells=replace(cells, columns={key: c for key, c in cells.columns.items() if key in kept}))


def drop_rows(source: Source, layout: TableLayout, dropped: Mask) -> Source:
    """Nothing of those rows is left, in the columns' values or among the inputs."""
    if not dropped.any():
        return source
    if dropped.all():
        raise InputError(f"{source.cells.name}: no row is left")
    if inputs := source.inputs:
        read = inputs.texts if inputs.dtype == TEXT else inputs.arrays
        rows = (read(row)[0] for row in np.flatnonzero(~dropped)[:, None])
        inputs = spool(rows, source.cells.name, max_tokens=layout.max_tokens, is_tokens=layout.tokens)
    return Source(source.cells.keeping(~dropped), inputs)


def drop_duplicates(source: Source, layout: TableLayout, duplicates: Duplicates) -> Source:
    if duplicates == "keep":
        return source
    dropped = exact_duplicates(corpus := build_corpus(source.cells, layout, [], source.inputs))
    if duplicates == "drop_near":
        dropped |= Neighbours.of(corpus).near_duplicates()
    return drop_rows(source, layout, dropped)
