"""Opening a CSV or Parquet file as named columns, however a person or a spreadsheet saved it."""

import csv
import io
import itertools
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from privreg import storage
from privreg.data import formats, limits
from privreg.errors import InputError

SEPARATORS = ",;\t|"
_TITLE_ROWS = 50
_TOTALS = ("total", "totals", "grand total", "sum")

TRAIN, TEST, VALIDATION = range(3)
SIDE_OF = {
    **dict.fromkeys(["train", "training", "member"], TRAIN),
    **dict.fromkeys(["test", "testing", "holdout", "non-member", "non_member", "nonmember"], TEST),
    **dict.fromkeys(["val", "valid", "validation", "dev"], VALIDATION),
}
"""What people call the sides of a split that they already have."""


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\0", "").split())


def fold(text: str) -> str:
    """The form in which names and categories are compared: letter case, width and spacing do not matter."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


@dataclass(frozen=True)
class Column:
    """A column as its distinct values, and for each row an index into them. An empty cell is ""."""

    name: str
    values: list[str]
    index: NDArray[np.int32]
    stored_as_number: bool = False


@dataclass(frozen=True)
class Cells:
    name: str
    columns: dict[str, Column]
    """Keyed by folded name."""
    row_numbers: NDArray[np.int64]
    """Where each row is in the file, as a spreadsheet would number it."""
    separator: str | None
    kept: NDArray[np.bool_] | None = None
    """Which of the data's rows these are, where some were left out."""

    def keeping(self, rows: NDArray[np.bool_]) -> Cells:
        kept = np.ones(len(rows), dtype=bool) if self.kept is None else self.kept.copy()
        kept[kept] = rows
        columns = {key: _keep_rows(column, rows) for key, column in self.columns.items()}
        return Cells(self.name, columns, self.row_numbers[rows], self.separator, kept)

    def where(self, column: Column, bad_values: list[bool]) -> str:
        rows = self.row_numbers[np.array(bad_values, dtype=bool)[column.index]]
        more = f" and {len(rows) - 3} more" if len(rows) > 3 else ""
        return f"{self.name}: column {column.name}, row {', '.join(map(str, rows[:3]))}{more}"


def no_such_column(file: str, wanted: str, names: list[str]) -> str:
    nearest = get_close_matches(fold(wanted), [fold(name) for name in names], n=1)
    return f"{file}: has no column {wanted}" + "".join(f"; did you mean {name}?" for name in nearest)


def _find_header(text: str, label: str, file: str, narrowest: int) -> tuple[str, list[str], int, int]:
    """The first row that names the label: its separator, cells, row number and the offset after it."""
    limits.allow_long_cells()
    lines = list(itertools.islice(io.StringIO(text[: limits.LONGEST_LINE + 1]), _TITLE_ROWS))
    readings = []
    for separator in SEPARATORS:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        for number, cells in enumerate(reader, start=1):
            limits.check_shape(file, 0, len(cells))
            end = sum(map(len, lines[: reader.line_num]))
            readings.append((sum(map(bool, cells)), -number, separator, cells, end))
    # A title may mention the label too, but a header is wider.
    readings.sort(reverse=True)
    for width, number, separator, cells, end in readings:
        if width >= narrowest and fold(label) in map(fold, cells):
            return separator, cells, -number, end
    raise InputError(
        no_such_column(file, label, readings[0][3] if readings else []),
        "The file needs a header row that names the label and at least one feature, "
        "separated by commas, semicolons, tabs or bars.",
    )


def _read_csv(data: bytes, label: str, file: str, narrowest: int) -> tuple[list[str], pa.Table, NDArray[np.int64], str]:
    text = limits.text_of(data, file)
    separator, names, header_row, end = _find_header(text, label, file, narrowest)
    limits.check_growth(file, len(data), limits.BYTES_A_CELL * len(names) * text.count("\n"))
    blank: list[int] = []
    ragged: list[int] = []

    def odd_row(row: arrow_csv.InvalidRow) -> str:
        (ragged if row.text.strip(separator + ' \t"\x1a') else blank).append(row.number + header_row)
        return "skip" if len(ragged) < 5 else "error"

    keys = [str(position) for position in range(len(names))]
    try:
        table = arrow_csv.read_csv(
            # The last row is empty, unless an open quotation mark has swallowed it.
            pa.py_buffer(f"{text[end:]}\n{separator * (len(names) - 1)}\n".encode()),
            arrow_csv.ReadOptions(column_names=keys, use_threads=False, block_size=1 << 26),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=odd_row
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
    if ragged:
        raise InputError(
            f"{file}: row {', '.join(map(str, ragged[:5]))}: does not have the header's {len(names)} cells",
            "Remove notes and totals, close every quotation mark, and quote any cell that holds the separator.",
        )
    numbers = np.setdiff1d(np.arange(len(table) + len(blank)) + header_row + 1, blank)
    if len(table) and table.columns[-1][-1].as_py():
        raise InputError(f"{file}: row {numbers[-1]}: a quotation mark is never closed")
    return names, table[:-1], numbers[:-1], separator


def _distinct(cells: pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
    """The values in order of first use, and each row's index into them."""
    whole = cells.combine_chunks()
    is_coded = pa.types.is_dictionary(cells.type)
    encoded = pc.dictionary_encode(whole.indices if is_coded else whole, null_encoding="encode")
    return whole.dictionary.take(encoded.dictionary) if is_coded else encoded.dictionary, encoded.indices


def _column(name: str, cells: pa.ChunkedArray, file: str, verbatim: str | None) -> Column:
    kind = formats.plain_type(cells.type, name, file)
    distinct, index = _distinct(cells)
    values = distinct.cast(pa.string()).fill_null("").to_pylist()
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    if is_number:
        values = ["" if value == "nan" else value for value in values]
    elif verbatim is None or fold(name) != fold(verbatim):
        values = [tidy(value) for value in values]
    return Column(tidy(name), values, np.asarray(index), is_number)


def cells_of(name: str, arrays: Mapping[str, Any], rows: int, verbatim: str | None = None) -> Cells:
    """Arrays as columns. The columns of a matrix `y` are `y[0]`, `y[1]` and so on."""
    flat: dict[str, Any] = {}
    for key, values in arrays.items():
        table = np.asarray(values).reshape(rows, -1).T
        limits.check_shape(name, rows, len(flat) + len(table))
        flat |= {f"{key}[{at}]" if len(table) > 1 else key: cells for at, cells in enumerate(table)}
    try:
        columns = [_column(key, pa.chunked_array([cells]), name, verbatim) for key, cells in flat.items()]
    except pa.ArrowException, UnicodeError:
        raise InputError(f"{name}: has a column that is neither plain numbers nor text") from None
    return Cells(name, {fold(column.name): column for column in columns}, np.arange(1, rows + 1), None)


def _keep_rows(column: Column, keep: NDArray[np.bool_]) -> Column:
    index = column.index[keep]
    used = np.bincount(index, minlength=len(column.values)) > 0
    values = list(itertools.compress(column.values, used))
    return Column(column.name, values, (np.cumsum(used, dtype=np.int32) - 1)[index], column.stored_as_number)


def _refuse_totals(cells: Cells, verbatim: str | None) -> None:
    """A spreadsheet's last row of sums would otherwise pass for a record, wherever the label is a number."""
    for key, column in cells.columns.items():
        if value := column.values[last := column.index[-1]]:
            is_text = verbatim is not None and key == fold(verbatim)
            if not is_text and fold(value).rstrip(":") in _TOTALS and (column.index == last).sum() == 1:
                raise InputError(f"{cells.name}: row {cells.row_numbers[-1]}: is a row of totals", "Remove it.")
            return


def read_cells(path: storage.Location, label: str, verbatim: str | None = None) -> Cells:
    """Read a table, less title rows, empty rows, repeated headers and columns with no name and no cells.

    `label` finds the header. The `verbatim` column keeps its spacing, and may be the only one.
    """
    file, data = str(path), limits.read_data(path)
    if data.startswith(b"PK\x03\x04"):
        raise InputError(f"{file}: is a workbook or an archive", "Save the table as CSV or Parquet.")
    try:
        if data.startswith(b"PAR1"):
            table, separator = formats.read_parquet(data, file), None
            names, row_numbers = table.column_names, np.arange(1, len(table) + 1)
        elif path.suffix.lower() == ".jsonl":
            (table, lines), separator = formats.read_json_lines(limits.text_of(data, file), file), None
            names, row_numbers = table.column_names, np.array(lines, dtype=np.int64)
        else:
            data = formats.gunzip(data, file) if path.suffix.lower() == ".gz" else data
            names, table, row_numbers, separator = _read_csv(data, label, file, 1 if label == verbatim else 2)
        columns = [_column(name, cells, file, verbatim) for name, cells in zip(names, table.columns, strict=True)]
    except pa.ArrowException, OSError, ValueError, csv.Error:
        raise InputError(f"{file}: is not a readable CSV, JSON Lines or Parquet table") from None
    keep = np.zeros(len(table), dtype=bool)
    is_header = np.full(len(table), separator is not None)
    for column in columns:
        keep |= np.array(list(map(bool, column.values)), dtype=bool)[column.index]
        if is_header.any():
            is_header &= np.array([value == column.name for value in column.values], dtype=bool)[column.index]
    keep &= ~is_header
    if not keep.any():
        raise InputError(f"{file}: has no rows")
    if not keep.all():
        columns = [_keep_rows(column, keep) for column in columns]
    if not columns[0].name and len(columns[0].values) == keep.sum():
        columns.pop(0)  # the row index that pandas and R write
    problems = [f"{file}: a column has cells but no name" for c in columns if not c.name and any(c.values)][:1]
    counts = Counter(fold(column.name) for column in columns if column.name)
    problems += [f"{file}: has {count} columns named {name}" for name, count in counts.items() if count > 1]
    if problems:
        raise InputError(problems, "Give every column a name of its own.")
    cells = Cells(file, {fold(c.name): c for c in columns if c.name}, row_numbers[keep], separator)
    if separator:
        _refuse_totals(cells, verbatim)
    return cells
