"""Reading a torch `Dataset` once. An item is `(x, y)`, `(x, y, columns)` or a dict with `x` or `text`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from privreg.data.images import pixels
from privreg.errors import InputError


def _fields(item: Any, name: str) -> tuple[Any, dict[str, Any]]:
    if isinstance(item, str):
        item = {"x": item}
    elif isinstance(item, tuple | list) and len(item) in (2, 3) and all(isinstance(m, Mapping) for m in item[2:]):
        item = {"x": item[0], "y": item[1], **dict(*item[2:])}
    if not isinstance(item, Mapping) or not (keys := [key for key in ("x", "text", "image") if key in item]):
        raise InputError(f"{name}: an item must be (x, y), (x, y, {{'id': ...}}), or a dict with x, text or image")
    inputs = item[keys[0]]
    if hasattr(inputs, "getbands"):
        inputs = pixels(inputs, len(inputs.getbands()), None)
    columns = {str(key): np.asarray(value) for key, value in item.items() if key != keys[0]}
    return inputs if isinstance(inputs, str) else np.asarray(inputs), columns


def _items(dataset: Any, name: str) -> Iterable[Any]:
    if not hasattr(dataset, "__len__") or isinstance(dataset, Iterable):
        return dataset
    if len(dataset) and not np.array_equal(*(_fields(dataset[0], name)[0] for _ in range(2))):
        raise InputError(
            f"{name}: gives another first item each time it is asked",
            "Return the plain records, and move random changes to training.augment.",
        )
    return (dataset[index] for index in range(len(dataset)))


def rows_of(dataset: Any, name: str, columns: dict[str, list[Any]]) -> Iterator[Any]:
    """Each item's inputs. Its other fields are added to `columns`."""
    for side, part in dataset.items() if isinstance(dataset, Mapping) else [(None, dataset)]:
        for item in _items(part, name):
            inputs, fields = _fields(item, name)
            if side is not None:
                fields["split"] = side
            if columns and fields.keys() != columns.keys():
                raise InputError(f"{name}: its items do not all have the same fields")
            for key, value in fields.items():
                columns.setdefault(key, []).append(value)
            yield inputs
