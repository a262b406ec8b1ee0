"""Reference models: trained as the attacked model was, each on a different half of the audited records.

Members that are not audited are in every reference, so a reference has the attacked model's training
size and the attacker knows all the rest of its data.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import cache, partial
from threading import Event, Lock
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from privreg.data.split import AUDITED, Role
from privreg.training.checkpoints import Saved
from privreg.training.device import threads_at_most
from privreg.training.feed import Tensors
from privreg.training.loop import Advance, silent
from privreg.training.network import Network
from privreg.training.stacking import stack_size, stacks_at_once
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
    """Train the references with these `numbers`, in stacks, and join what `keep` takes from each stack."""
    split, at_once = trainer.split, min(stacks_at_once(trainer), len(numbers))
    size = max(1, min(stack_size(trainer) // at_once, -(-len(numbers) // at_once)))
    groups = [list(numbers[start : start + size]) for start in range(0, len(numbers), size)]
    load = cache(lambda: trainer.feed(split.rows(Role.MEMBER, *AUDITED)))
    audited = split.record[split.one_row_each(*AUDITED)]
    saved = (saved or Saved()).of(trainer.initial_weights_sha256)
    done, lock, stopped = np.zeros(len(groups)), Lock(), Event()

    def report(place: int, fraction: float) -> None:
        if stopped.is_set():
            raise CancelledError
        with lock:
            done[place] = fraction * len(groups[place])
            advance(float(done.sum()) / len(numbers))

    def work(place: int, checkpoint: Saved) -> Tensors:
        with lock:
            feed = load()
        records = split.record[feed.rows]
        rows = {1 + n: np.flatnonzero(~np.isin(records, audited[~membership[n]])) for n in groups[place]}
        lesson = trainer.teach(feed, rows, partial(report, place), checkpoint)
        return {name: torch.from_numpy(values) for name, values in keep(lesson.network).items()}

    def finish(place: int) -> Tensors:
        part = saved.of("references", groups[place]).remember(partial(work, place))
        done[place] = len(groups[place])
        return part

    if at_once == 1:
        parts = list(map(finish, range(len(groups))))
    else:
        threads = torch.get_num_threads() // at_once
        with (
            threads_at_most(threads),
            ThreadPoolExecutor(at_once, initializer=torch.set_num_threads, initargs=(threads,)) as pool,
        ):
            try:
                parts = list(pool.map(finish, range(len(groups))))
            finally:
                stopped.set()
    return {name: np.concatenate([part[name].numpy() for part in parts]) for name in parts[0]}
