"""One model's rows, in the forms that a team's loop or a framework takes them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset

from privreg.data.split import Rows
from privreg.training.feed import Batch, Feed, Tensors


def as_dict(feed: Feed, batch: Batch) -> Tensors:
    """One model's batch. A language model's targets are its `input_ids`, so it has none."""
    targets = {} if feed.encoder.task == "language_model" else {"targets": batch.targets}
    return {name: values[0].clone() for name, values in (batch.inputs | targets).items()}


def collate(items: Sequence[Tensors]) -> Tensors:
    """Texts are padded to the longest."""
    return {
        name: pad_sequence(values, batch_first=True) if first.ndim else torch.stack(values)
        for name, first in items[0].items()
        for values in [[item[name] for item in items]]
    }


def is_same(given: Any, wanted: Tensors) -> bool:
    """Whatever the device, and whichever token pads a text."""
    if not isinstance(given, Mapping):
        return False

    def matches(name: str, values: Tensor) -> bool:
        if not isinstance(other := given.get(name), Tensor) or other.shape != values.shape:
            return False
        kept = wanted["attention_mask"] if name == "input_ids" else None
        other = other.to(values.device)
        return torch.equal(other, values) if kept is None else torch.equal(other * kept, values * kept)

    return all(matches(name, values) for name, values in wanted.items())


class OwnRows(Dataset[Tensors]):
    """A reference's feed also holds rows that it must not see, which no index here reaches."""

    def __init__(self, feed: Feed, places: Rows) -> None:
        self._feed, self._places = feed, torch.from_numpy(places).to(feed.device)

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: int) -> Tensors:
        batch = as_dict(self._feed, self._feed[self._places[index].reshape(1, 1)])
        return {name: values[0] for name, values in batch.items()}

    def indices(self, places: Tensor) -> list[int]:
        return torch.searchsorted(self._places, places.flatten()).tolist()


@dataclass(frozen=True, eq=False)
class EachEpoch[T]:
    """Iterating over it gives the epoch that is under way."""

    steps: int
    places: Callable[[], Sequence[Tensor]]
    shaped: Callable[[Tensor], T]

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[T]:
        yield from map(self.shaped, self.places())
