"""Opening whatever a team has as the same two things: named columns, and inputs that are too bulky to be columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from privreg import storage
from privreg.contracts.attack import InputKind
from privreg.contracts.job import TableLayout
from privreg.data import arrays, datasets, images, limits
from privreg.data.cells import Cells, cells_of, fold, no_such_column, read_cells
from privreg.data.inputs import Inputs, spool
from privreg.errors import InputError


@dataclass(frozen=True)
class Source:
    cells: Cells
    inputs: Inputs | None = None
    unmatched_deletions: int = 0

    @property
    def kind(self) -> InputKind:
        return self.inputs.kind if self.inputs else "table"


def is_table(file: storage.Location) -> bool:
    """Whether a file is read as a table, which a pipeline can do for itself under any name."""
    return file.suffix.lower() not in (".npz", ".txt", ".jsonl") and not file.is_dir()


def _spool(rows: Iterable[Any], name: str, layout: TableLayout) -> Inputs:
    return spool(rows, name, max_tokens=layout.max_tokens, is_tokens=layout.tokens)


def _with_text(cells: Cells, layout: TableLayout) -> Source:
    if layout.text is None:
        return Source(cells)
    if (column := cells.columns.get(fold(layout.text))) is None:
        raise InputError(no_such_column(cells.name, layout.text, list(cells.columns)))
    if any(blank := [not value.strip() for value in column.values]):
        raise InputError(f"{cells.where(column, blank)}: has no text. Fill or remove it.")
    limits.check_held(cells.name, int(np.array(list(map(len, column.values)))[column.index].sum()))
    return Source(cells, _spool((column.values[index] for index in column.index), cells.name, layout))


def open_file(file: storage.Location, layout: TableLayout) -> Source:
    name, suffix = str(file), file.suffix.lower()
    if file.is_dir() or suffix == ".npz":
        if not isinstance(file, Path):
            raise InputError(f"{file}: arrays and image folders are read from disk", "Copy it here, or mount it.")
        columns, rows = images.open_folder(file, layout) if file.is_dir() else arrays.open_npz(file)
        inputs = _spool(rows, name, layout)
        return Source(columns if isinstance(columns, Cells) else cells_of(name, columns, len(inputs.ends)), inputs)
    if suffix == ".txt":
        lines = [line for line in limits.text_of(limits.read_data(file), name).split("\n") if line.strip()]
        return Source(cells_of(name, {}, len(lines)), _spool(lines, name, layout))
    if not (known := [*layout.labels, *filter(None, [layout.text])]):
        raise InputError(f"{file}: name its label column, or for a language model its text column")
    return _with_text(read_cells(file, known[0], verbatim=layout.text), layout)


def open_dataset(dataset: Any, name: str, layout: TableLayout) -> Source:
    """`dataset` is a torch `Dataset` or anything like one, or a dict of them by side."""
    columns: dict[str, list[Any]] = {}
    inputs = _spool(datasets.rows_of(dataset, name, columns), name, layout)
    return Source(cells_of(name, {key: np.array(cells) for key, cells in columns.items()}, len(inputs.ends)), inputs)
