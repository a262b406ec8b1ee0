"""Putting records to a network, as an attacker would: plainly, and as noisy copies."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from privreg.contracts.outputs import OutputPolicy
from privreg.data.encoder import Arrays, Encoder
from privreg.data.split import AUDITED, Rows, Split
from privreg.evaluation.roc import Floats
from privreg.scoring.outputs import margin
from privreg.scoring.tasks import as_exposed, margin_of, parts_of, plain_signals
from privreg.training.answers import answers
from privreg.training.feed import chunks
from privreg.training.network import Network
from privreg.training.streams import Stream, gaussian, stream

LABEL_ONLY_SCALES = (0.25, 0.5, 1.0, 2.0)
LABEL_ONLY_COPIES = 8


def noisy_copies(inputs: NDArray[np.float32], spread: float, seed: int) -> Iterator[NDArray[np.float32]]:
    for copy, scale in enumerate(np.repeat(LABEL_ONLY_SCALES, LABEL_ONLY_COPIES)):
        # One draw serves every record, so a record's score does not depend on its place in the file.
        noise = gaussian(stream(seed, Stream.LABEL_ONLY, copy), inputs.shape[1:], torch.device("cpu")).numpy()
        yield inputs + np.float32(scale * spread) * noise


@dataclass(frozen=True)
class Queries:
    """What comes back has the models first and then the rows, unless it is said to be of one model."""

    network: Network
    encoder: Encoder
    split: Split
    policy: OutputPolicy | None = None
    seed: int = 0

    def _ask(self, inputs: Arrays) -> Floats:
        return as_exposed(answers(self.network, self.encoder, inputs), self.policy)

    def _each(self, rows: Rows, look: Callable[[Arrays, NDArray[Any]], Floats]) -> Floats:
        encoder, corpus = self.encoder, self.split.corpus
        found = [look(encoder.inputs(corpus, part), encoder.targets(corpus, part)) for part in chunks(encoder, rows)]
        return np.concatenate(found, axis=1)

    def outputs(self, rows: Rows) -> Floats:
        return self._each(rows, lambda inputs, targets: self._ask(inputs))

    def margins(self, rows: Rows) -> Floats:
        if not len(rows):
            return np.zeros((self.network.models, 0))
        return self._each(rows, lambda inputs, targets: margin_of(self.encoder.task, self._ask(inputs), targets))

    def plain_signals(self, rows: Rows) -> dict[str, Floats]:
        """Of one model."""
        return plain_signals(self.encoder.task, self.outputs(rows)[0], self.encoder.targets(self.split.corpus, rows))

    @cached_property
    def _spread(self) -> float:
        sample = next(chunks(self.encoder, self.split.one_row_each(*AUDITED)))
        first = next(iter(self.encoder.inputs(self.split.corpus, sample).values()))
        return float(np.sqrt(first.var(axis=0, ddof=1).mean())) if first.size else 0.0

    def _noisy(self, rows: Rows, measure: Callable[[Floats, NDArray[Any]], Floats]) -> Floats:
        """(models, rows, scales): `measure`'s mean over the noisy copies at each scale."""

        def look(inputs: Arrays, targets: NDArray[Any]) -> Floats:
            name, first = next(iter(inputs.items()))
            copies = noisy_copies(first, self._spread, self.seed)
            found = np.stack([measure(self._ask(inputs | {name: copy}), targets) for copy in copies], axis=-1)
            return found.reshape(*found.shape[:2], len(LABEL_ONLY_SCALES), -1).mean(axis=-1)

        return self._each(rows, look)

    def labels_kept(self, rows: Rows) -> Floats:
        """The share of noisy copies that keep the right label (Choquette-Choo et al. 2021). It sees labels alone."""
        return self._noisy(rows, lambda outputs, targets: outputs.argmax(axis=-1) == targets).mean(axis=-1)

    def parts(self, rows: Rows) -> Floats:
        """Several readings of each record. For a classifier, noisy copies win back what coarse outputs round away."""
        if self.encoder.task == "classification":
            return np.concatenate([self.margins(rows)[..., None], self._noisy(rows, margin)], axis=-1)
        return self._each(rows, lambda inputs, targets: parts_of(self.encoder.task, self._ask(inputs), targets))
