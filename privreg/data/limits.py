"""How large data may be. Each check comes before the work that it guards. docs/limits.md lists them."""

import csv

from privreg import storage
from privreg.errors import InputError
from privreg.typed_files import decode, read_at_most

MOST_BYTES = 16 << 30
MOST_ROWS = 50_000_000
MOST_COLUMNS = 100_000
LONGEST_LINE = 16 << 20
ALWAYS_UNPACKED = 256 << 20
MOST_GROWTH = 300
BYTES_A_CELL = 8

_USE_A_DATASET = "Audit a sample, or give the data as a Dataset."


def read_data(path: storage.Location) -> bytes:
    return read_at_most(path, MOST_BYTES, _USE_A_DATASET)


def check_shape(name: str, rows: int, columns: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"{name}: has over {MOST_ROWS:,} rows", "Audit a sample.")
    if columns > MOST_COLUMNS:
        raise InputError(f"{name}: has over {MOST_COLUMNS:,} columns", "Give such wide inputs as x in an .npz file.")


def check_held(name: str, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{name}: unpacks to over {MOST_BYTES >> 30} GiB", _USE_A_DATASET)


def check_growth(name: str, size: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED, MOST_GROWTH * size):
        raise InputError(
            f"{name}: unpacks to over {MOST_GROWTH} times its size",
            "If it is sound, save it as plain CSV with no empty rows, or with numpy.savez.",
        )


def text_of(data: bytes, name: str) -> str:
    """Text in which every line ends in a line feed alone."""
    text = decode(data, name).replace("\r\n", "\n").replace("\r", "\n")
    start = 0
    while len(text) - start > LONGEST_LINE:
        if (end := text.rfind("\n", start, start + LONGEST_LINE + 1)) < 0:
            line = text.count("\n", 0, start) + 1
            raise InputError(f"{name}: line {line}: has over {LONGEST_LINE:,} characters")
        start = end + 1
    check_shape(name, text.count("\n") - 1, 0)
    return text


def allow_long_cells() -> None:
    """The csv module's own limit, 128 KiB, is less than one long document or one wide row."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_LINE))
