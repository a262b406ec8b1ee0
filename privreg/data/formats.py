"""The tables that programs write: gzip, Parquet and JSON Lines, each measured before it is unpacked."""

import json
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from privreg.data.limits import BYTES_A_CELL, check_growth, check_held, check_shape
from privreg.errors import InputError

_BLOCK_BYTES = 1 << 24
_WHOLE_IN_A_FLOAT = 1 << 53


def gunzip(data: bytes, file: str) -> bytes:
    size, stream = 0, pa.input_stream(pa.py_buffer(data), compression="gzip")
    while block := stream.read(_BLOCK_BYTES):
        size += len(block)
        check_growth(file, len(data), size)
        check_held(file, size)
    return pa.input_stream(pa.py_buffer(data), compression="gzip").read(size)


def plain_type(kind: pa.DataType, name: str, file: str) -> pa.DataType:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if pa.types.is_nested(kind) or pa.types.is_binary(kind):
        raise InputError(f"{file}: column {name}: holds {kind}, not numbers or text", "Remove or flatten it.")
    return kind


def read_parquet(data: bytes, file: str) -> pa.Table:
    about = parquet.read_metadata(pa.BufferReader(data))
    groups = [about.row_group(number) for number in range(about.num_row_groups)]
    rows, size = sum(group.num_rows for group in groups), sum(group.total_byte_size for group in groups)
    check_shape(file, rows, about.num_columns)
    check_growth(file, len(data), max(size, rows * about.num_columns))
    check_held(file, size)
    kinds = {field.name: plain_type(field.type, field.name, file) for field in about.schema.to_arrow_schema()}
    # As a dictionary, a text that many rows share is held once.
    texts = [name for name, kind in kinds.items() if pa.types.is_string(kind) or pa.types.is_large_string(kind)]
    table = parquet.ParquetFile(pa.BufferReader(data), read_dictionary=texts).read()
    index_columns = (table.schema.pandas_metadata or {}).get("index_columns", [])
    return table.drop_columns([name for name in index_columns if str(name).startswith("__index_level_")])


def _record(line: str, where: str) -> dict[str, Any]:
    try:
        pairs = json.loads(line, object_pairs_hook=tuple)
    except ValueError, RecursionError:
        pairs = None
    if not isinstance(pairs, tuple):
        raise InputError(f"{where}: is not one JSON object", "Put one {...} on each line, with no commas between them.")
    if len(record := dict(pairs)) != len(pairs):
        raise InputError(f"{where}: a key is repeated")
    return record


def _json_column(values: list[Any], name: str, file: str) -> pa.Array:
    """Text stays as it was written, and so does a whole number that a float would round."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, tuple}:
        raise InputError(f"{file}: column {name}: holds lists or objects, not numbers or text", "Remove or flatten it.")
    if kinds <= {int, float} and not any(type(value) is int and abs(value) > _WHOLE_IN_A_FLOAT for value in values):
        return pa.array(values, pa.float64() if float in kinds else pa.int64())
    return pa.array([v if v is None or isinstance(v, str) else json.dumps(v) for v in values], pa.string())


def read_json_lines(text: str, file: str) -> tuple[pa.Table, list[int]]:
    """The table, and each row's line."""
    columns: dict[str, list[Any]] = {}
    numbers: list[int] = []
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        record = _record(line, f"{file}: line {number}")
        if new := [key for key in record if key not in columns]:
            check_shape(file, 0, len(columns) + len(new))
        check_growth(file, len(text), BYTES_A_CELL * len(numbers) * (len(columns) + len(new)))
        columns |= {key: [None] * len(numbers) for key in new}
        for key, values in columns.items():
            values.append(record.get(key))
        numbers.append(number)
    return pa.table({name: _json_column(values, name, file) for name, values in columns.items()}), numbers
