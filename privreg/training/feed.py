"""Getting rows to the device: once if they fit there, and else a batch at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from privreg.data.corpus import Corpus
from privreg.data.encoder import Arrays, Encoder
from privreg.data.split import Rows
from privreg.training.device import memory_budget
from privreg.training.objectives import PADDING

Tensors = dict[str, Tensor]
_NUMBERS_IN_A_CHUNK = 1 << 23


class Batch(NamedTuple):
    inputs: Tensors
    targets: Tensor


def to_device(arrays: Arrays, device: torch.device) -> Tensors:
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


def chunks(encoder: Encoder, rows: Rows) -> Iterator[Rows]:
    """`rows` in runs whose inputs, and a stack's outputs, are a modest size."""
    size = max(1, _NUMBERS_IN_A_CHUNK // max(encoder.width, 16 * len(encoder.classes)))
    return (rows[start : start + size] for start in range(0, max(len(rows), 1), size))


def trimmed(inputs: Tensors) -> Tensors:
    """Text, less the padding that every row has."""
    if "attention_mask" not in inputs:
        return inputs
    length = max(1, int(inputs["attention_mask"].sum(dim=-1).max()))
    return {name: values[..., :length] for name, values in inputs.items()}


def next_tokens(inputs: Tensors) -> Tensor:
    """A language model's targets."""
    return inputs["input_ids"].masked_fill(inputs["attention_mask"] == 0, PADDING)


class Feed:
    def __init__(self, encoder: Encoder, corpus: Corpus, rows: Rows, device: torch.device) -> None:
        self.encoder, self.corpus, self.rows, self.device = encoder, corpus, rows, device
        self.targets = torch.from_numpy(encoder.targets(corpus, rows)).to(device)
        self.resident = None
        if 4 * len(rows) * encoder.width <= memory_budget(device):
            self.resident = to_device(encoder.inputs(corpus, rows), device)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, places: Tensor) -> Batch:
        """`places` index `rows`, and the batch's leading dimensions are theirs."""
        flat = places.flatten()
        if self.resident is None:
            found = to_device(self.encoder.inputs(self.corpus, self.rows[np.asarray(flat.cpu())]), self.device)
        else:
            found = {name: values.index_select(0, flat) for name, values in self.resident.items()}
        inputs = trimmed({name: values.unflatten(0, places.shape) for name, values in found.items()})
        if self.encoder.task == "language_model":
            return Batch(inputs, next_tokens(inputs))
        return Batch(inputs, self.targets.index_select(0, flat).unflatten(0, places.shape))
