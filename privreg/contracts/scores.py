"""Score files: one row for each audited record, with one column for each attack signal.

write_scores(scores, file)
scores = read_scores(file, "candidate_scores.csv")

A file's text is never in memory whole.
"""

import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from privreg.errors import InsufficientDataError

DIGEST_COLUMNS = (
    "model_sha256",
    "attack_implementation_sha256",
    "data_split_sha256",
    "evaluation_corpus_sha256",
    "regularization_profile_sha256",
    "score_evaluator_image_sha256",
    "seed_policy_sha256",
    "training_code_sha256",
)
_LEADING = ("sample_id", "is_member", *DIGEST_COLUMNS)
_DECIMAL = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_CELL = r'("([^"]|"")*"|[^",\n]*)'
_RFC_4180 = rf"\A({_CELL}[,\n])*\z"
_MAX_COLUMNS = 256
# Arrow imports pandas for its first array. Making one here keeps that out of the threads that read score files.
_BITS = pa.array(["0", "1"])
_WRITTEN_ROWS = 1 << 14
_BLOCK_BYTES = 1 << 23


@dataclass(frozen=True)
class Scores:
    """Signals and slices are keyed by their column's name, less the `score_` or `slice_` prefix."""

    ids: pa.Array
    is_member: NDArray[np.bool_]
    digests: dict[str, str]
    signals: dict[str, NDArray[np.float64]]
    slices: dict[str, pa.Array] = field(default_factory=dict)
    is_canary: NDArray[np.bool_] | None = None


def write_scores(scores: Scores, file: BinaryIO) -> None:
    """Rows are turned into text a batch at a time."""
    columns = {
        "sample_id": scores.ids,
        "is_member": scores.is_member.astype(np.int8),
        **{f"score_{name}": values for name, values in sorted(scores.signals.items())},
        **{f"slice_{name}": values for name, values in sorted(scores.slices.items())},
    }
    if scores.is_canary is not None:
        columns["is_canary"] = scores.is_canary.astype(np.int8)
    table, order = pa.table(columns), pc.sort_indices(scores.ids)
    names = [*_LEADING, *table.column_names[2:]]
    # Arrow quotes either every text cell or none.
    texts = [pa.array(names), scores.ids, *scores.slices.values()]
    plain = not any(pc.any(pc.match_substring_regex(text, '[",\n]')).as_py() for text in texts)
    if plain:
        file.write(",".join(names).encode() + b"\n")
    for start in range(0, len(order), _WRITTEN_ROWS):
        batch = table.take(order[start : start + _WRITTEN_ROWS])
        for name in DIGEST_COLUMNS:
            batch = batch.append_column(name, pa.repeat(scores.digests[name], len(batch)))
        options = csv.WriteOptions(include_header=not (plain or start), quoting_style="none" if plain else "needed")
        csv.write_csv(batch.select(names), file, options)


class _FormError(Exception):
    pass


def read_scores(data: bytes | BinaryIO, name: str) -> Scores:
    """Parse a score file, refusing any departure from its form. Messages give row numbers, never cells."""
    try:
        return _parse(io.BytesIO(data) if isinstance(data, bytes) else data)
    except _FormError as error:
        raise InsufficientDataError(f"{name}: {error}") from None
    except pa.ArrowInvalid, UnicodeDecodeError:
        # Arrow's own message would quote the row.
        raise InsufficientDataError(f"{name}: is not UTF-8 CSV with the same cells in every row") from None


def _check_bytes(data: bytes, end: int) -> None:
    """What follows `end` is the start of a row that is not yet whole."""
    if data.startswith(b"\xef\xbb\xbf"):
        raise _FormError("starts with a byte-order mark; write UTF-8 without one")
    if b"\r" in data:
        raise _FormError("holds a carriage return; end lines with a line feed alone")
    if b"\0" in data:
        raise _FormError("holds a NUL byte")
    if not data.endswith(b"\n", 0, end):
        raise _FormError("does not end with a line feed")
    if b'"' in data:
        offsets = pa.py_buffer(np.array([0, end], dtype=np.int64))
        whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(data)])
        if not pc.match_substring_regex(whole, _RFC_4180)[0].as_py():
            raise _FormError("has a quotation mark that breaks RFC 4180")


def _columns(names: list[str]) -> tuple[list[str], list[str]]:
    """The signal and slice columns of a well-formed header."""
    if tuple(names[: len(_LEADING)]) != _LEADING:
        raise _FormError(f"must start with the columns {', '.join(_LEADING)}")
    rest = names[len(_LEADING) :]
    signals = sorted({name for name in rest if name.startswith("score_") and name not in _LEADING})
    slices = sorted({name for name in rest if name.startswith("slice_")})
    if not signals or rest not in ([*signals, *slices], [*signals, *slices, "is_canary"]):
        raise _FormError("must go on with distinct score_* columns in sorted order, and no unknown column")
    if len(names) > _MAX_COLUMNS:
        raise _FormError(f"has more than {_MAX_COLUMNS} columns")
    return signals, slices


def _every(holds: pa.Array, first_row: int, problem: str) -> None:
    if (index := pc.index(holds, False).as_py()) >= 0:
        raise _FormError(f"row {first_row + index}: {problem}")


def _end_of_rows(text: bytes) -> int:
    """Just past the last line feed that is outside quotation marks, or 0."""
    end = text.rfind(b"\n") + 1
    quotes = text.count(b'"', 0, end) if b'"' in text else 0
    while quotes % 2:
        start = text.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - text.count(b'"', start, end), start
    return end


def _batches(file: BinaryIO, header: bytes, names: list[str]) -> Iterator[pa.RecordBatch]:
    """The rows after the header, as text. Each block is checked and parsed as a small file, under that header."""
    parsing = csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
    as_text = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    rest = b""
    while len(rest) <= _BLOCK_BYTES and (block := file.read(_BLOCK_BYTES)):
        text = b"".join([header, rest, block])
        end = _end_of_rows(text)
        _check_bytes(text, end)
        reading = csv.ReadOptions(use_threads=False, block_size=end + 1)
        yield from csv.read_csv(pa.py_buffer(text)[:end], reading, parsing, as_text).to_batches()
        rest = text[end:]
    if len(rest) > _BLOCK_BYTES:
        raise _FormError(f"has a row of over {_BLOCK_BYTES:,} bytes, or a quotation mark that is never closed")
    if rest:
        _check_bytes(header + rest, len(header + rest))
        raise _FormError("ends inside a row")


def _numbers(cells: pa.Array, first_row: int, name: str) -> NDArray[np.float64]:
    problem = f"{name} is not a finite decimal number"
    try:
        # Beyond decimal numbers, this accepts only the names of NaN and infinity.
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        _every(pc.match_substring_regex(cells, _DECIMAL), first_row, problem)
        raise
    _every(pc.is_finite(numbers), first_row, problem)
    return np.asarray(numbers)


def _parse(file: BinaryIO) -> Scores:
    header = file.readline(_BLOCK_BYTES)
    _check_bytes(header, len(header))
    names = csv.read_csv(pa.py_buffer(header), csv.ReadOptions(use_threads=False)).column_names
    signals, slices = _columns(names)
    # A bytearray grows in place, so no column is held twice.
    numbers: dict[str, bytearray] = defaultdict(bytearray)
    parts: dict[str, list[pa.Array]] = defaultdict(list)
    digests: dict[str, pa.Scalar] = {}
    row = 1
    for batch in _batches(file, header, names):
        for name, cells in zip(names, batch.columns, strict=True):
            if name in DIGEST_COLUMNS:
                _every(pc.equal(cells, digests.setdefault(name, cells[0])), row, f"{name} differs from the first row's")
            elif name in signals:
                numbers[name] += _numbers(cells, row, name).data
            elif name in ("is_member", "is_canary"):
                _every(pc.is_in(cells, _BITS), row, f"{name} is not 0 or 1")
                parts[name].append(pc.equal(cells, "1"))
            else:
                parts[name].append(cells)
        row += len(batch)
    if row == 1:
        raise _FormError("has no rows")
    columns = {name: pa.concat_arrays(parts.pop(name)) for name in list(parts)}
    ids = columns["sample_id"]
    _every(pc.not_equal(ids, ""), 1, "sample_id is empty")
    # Arrow compares UTF-8 bytes, which is the order of code points.
    _every(pc.less(ids[:-1], ids[1:]), 2, "sample_id is repeated or not in ascending order")
    is_member = np.asarray(columns["is_member"])
    if is_member.all() or not is_member.any():
        raise _FormError("needs both members and non-members")
    return Scores(
        ids=ids,
        is_member=is_member,
        digests={name: digest.as_py() for name, digest in digests.items()},
        signals={name.removeprefix("score_"): np.frombuffer(numbers[name]) for name in signals},
        slices={name.removeprefix("slice_"): columns[name] for name in slices},
        is_canary=np.asarray(columns["is_canary"]) if "is_canary" in columns else None,
    )
