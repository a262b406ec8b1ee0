"""Reference models: trained as the attacked model was, each on a different half of the audited records.

Members that are not audited are in every reference, so a reference has the attacked model's training
size and the attacker knows all the rest of its data.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from privreg.data.split import AUDITED, Role
from privreg.training.checkpoints import Saved
from privreg.training.feed import Tensors
from privreg.training.loop import Advance, silent
from privreg.training.network import Network
from privreg.training.stacking import stack_size
from privreg.training.streams import Stream, stream
from privreg.training.trainer import Trainer

Kept = dict[str, NDArray[Any]]


def reference_membership(records: int, references: int, seed: int) -> NDArray[np.bool_]:
    """(references, records). References 2k and 2k + 1 are complements, so a record is in exactly half."""
    half = np.arange(records) < records // 2
    firsts = [stream(seed, Stream.REFERENCE_ROWS, pair).permutation(half) for pair in range(references // 2)]
    return np.array([rows for first in firsts for rows in (first, ~first)])


def train_references(
    trainer: Trainer,
    membership: NDArray[np.bool_],
    numbers: Sequence[int],
    keep: Callable[[Network], Kept],
    advance: Advance = silent,
    saved: Saved | None = None,
) -> Kept:
    """Train the references with these `numbers`, a stack at a time, and join what `keep` takes from each stack."""
    split, size = trainer.split, stack_size(trainer)
    feed = cache(lambda: trainer.feed(split.rows(Role.MEMBER, *AUDITED)))
    audited = split.record[split.one_row_each(*AUDITED)]
    saved = (saved or Saved()).of(trainer.initial_weights_sha256)

    def work(start: int, checkpoint: Saved) -> Tensors:
        group, records = numbers[start : start + size], split.record[feed().rows]
        rows = {1 + n: np.flatnonzero(~np.isin(records, audited[~membership[n]])) for n in group}
        lesson = trainer.teach(
            feed(), rows, lambda done: advance((start + done * len(group)) / len(numbers)), checkpoint
        )
        return {name: torch.from_numpy(values) for name, values in keep(lesson.network).items()}

    parts = [
        saved.of("references", list(numbers[start : start + size])).remember(partial(work, start))
        for start in range(0, len(numbers), size)
    ]
    return {name: np.concatenate([part[name].numpy() for part in parts]) for name in parts[0]}
