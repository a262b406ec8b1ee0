"""Data sets that differ from a given one by a single record, chosen to break bounds."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from privreg.audit.values import digest, is_frame, is_series, is_tensor, leaves, like, map_leaves, to_array
from privreg.errors import InputError

Relation = Literal["add_remove", "replace"]

_SPREAD = 8
"""How many records are removed, or entries of one array changed, one at a time."""
_EXTREMES = {
    "NaN": math.nan,
    "large values": 1e6,
    "large negative values": -1e6,
    "infinity": math.inf,
    "minus infinity": -math.inf,
    "the largest finite value": 1e308,
    "the lowest finite value": -1e308,
    "zeros": 0.0,
}
_ONE_AT_A_TIME = ("NaN", "large values", "large negative values")


@dataclass(frozen=True)
class Neighbour:
    kind: Literal["add", "remove", "replace", "grow"]
    """`add` and `grow` append: one record, and any number. `replace` changes the first record."""
    label: str
    data: Any = field(repr=False)


def _split(data: Any) -> tuple[list[Any], Callable[[list[Any]], Any]]:
    """The records of `data`, and a function that makes such a data set of other records."""
    if is_frame(data):
        records, join = _split({name: data[name].to_numpy() for name in data})
        return records, lambda rows: type(data)(join(rows))
    if is_series(data):
        records, join = _split(data.to_numpy())
        return records, lambda rows: type(data)(join(rows), name=data.name)
    if isinstance(data, list):
        return data, list
    if (isinstance(data, np.ndarray) or is_tensor(data)) and data.ndim:
        array = to_array(data)
        return list(array), lambda rows: like(data, np.array(rows, array.dtype).reshape(len(rows), *array.shape[1:]))
    if not isinstance(data, tuple | Mapping):
        raise InputError(
            f"the audit cannot take records from a {type(data).__name__}",
            "Pass a list of records, an array, a tensor, a data frame, or a tuple or dict of those as columns.",
        )
    keys = list(data) if isinstance(data, Mapping) else range(len(data))
    columns = [_split(data[key]) for key in keys]
    if len({len(records) for records, _ in columns}) > 1:
        raise InputError("the columns of the audit's data differ in length")

    def pack(items: Any) -> Any:
        return dict(zip(keys, items, strict=True)) if isinstance(data, Mapping) else tuple(items)

    return (
        [pack(items) for items in zip(*(records for records, _ in columns), strict=True)],
        lambda rows: pack([join([row[key] for row in rows]) for key, (_, join) in zip(keys, columns, strict=True)]),
    )


def _spread(count: int) -> list[int]:
    return sorted({int(i) for i in np.linspace(0, count - 1, min(count, _SPREAD))})


def _filled(leaf: Any, value: float, entry: int | None, integers: bool) -> Any:
    """`leaf` with one entry, or all, as near to `value` as its type allows."""
    if isinstance(leaf, str):
        return "~unseen" if value else ""
    array = to_array(leaf).copy()
    fill: Any = value
    if array.dtype.kind == "f":
        limit = float(np.finfo(array.dtype).max)
        fill = max(-limit, min(value, limit)) if math.isfinite(value) else value
    elif array.dtype.kind == "b":
        fill = value > 0
    elif array.dtype.kind in "iu" and integers and math.isfinite(value):
        limits = np.iinfo(array.dtype)
        fill = max(limits.min, min(int(value), limits.max))
    else:
        return leaf
    array.flat[slice(None) if entry is None else entry] = fill
    return like(leaf, array)


def _with(record: Any, fields: Sequence[Any]) -> Any:
    remaining = iter(fields)
    return map_leaves(lambda _: next(remaining), record)


def _extreme_records(record: Any, integers: bool) -> Iterator[tuple[str, Any]]:
    fields = leaves(record)
    for name, value in _EXTREMES.items():
        yield f"a record of {name}", _with(record, [_filled(leaf, value, None, integers) for leaf in fields])
    # A guard that looks at the whole record can miss one bad field.
    for name, (i, leaf) in itertools.product(_ONE_AT_A_TIME, enumerate(fields)):
        for entry in (None, *_spread(to_array(leaf).size)):
            changed = [*fields[:i], _filled(leaf, _EXTREMES[name], entry, integers), *fields[i + 1 :]]
            yield f"a record with {name} in {'' if entry is None else 'one entry of '}field {i}", _with(record, changed)


def neighbours(
    data: Any, relation: Relation = "add_remove", *, records: Sequence[Any] = (), extreme_integers: bool = True
) -> Iterator[Neighbour]:
    """Add, remove and replace one record: copies, extreme ones, and your own `records`.

    Turn `extreme_integers` off where integers are labels or token ids, whose range is public.
    """
    rows, join = _split(data)
    if len(rows) < 2:
        raise InputError("the audit needs at least two records")
    candidates = [
        *((f"a copy of record {i}", rows[i]) for i in _spread(len(rows))),
        *_extreme_records(rows[-1], extreme_integers),
        *((f"given record {i}", record) for i, record in enumerate(records)),
    ]
    if relation == "add_remove":
        for i in _spread(len(rows)):
            yield Neighbour("remove", f"removing record {i}", join([*rows[:i], *rows[i + 1 :]]))
        # Rounding can hide a dependence on the length from every single record.
        yield Neighbour("grow", "repeating every record", join(rows * 4))
    seen = set()
    for label, record in candidates:
        if (key := digest(record)) not in seen:
            seen.add(key)
            if relation == "add_remove":
                yield Neighbour("add", f"adding {label}", join([*rows, record]))
            yield Neighbour("replace", f"replacing record 0 with {label}", join([record, *rows[1:]]))
