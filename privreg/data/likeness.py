"""How alike rows are: exact and near duplicates, and the records that are like no other."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from privreg.data.cells import TRAIN
from privreg.data.corpus import Corpus
from privreg.data.encoder import hashed_words
from privreg.data.inputs import TEXT

Mask = NDArray[np.bool_]

_MOST_FEATURES = 1024
_ROWS_AT_ONCE = 512
# Rows are near if they are this much closer than nine rows in ten are to their nearest.
_NEAR = 0.1
# For bags of words, that is a cosine of 0.9.
_NEAR_TEXTS = math.sqrt(0.2)
_FEWEST_IN_A_CROWD = 5
_FAR = 2.0


def vectors(corpus: Corpus) -> NDArray[np.float32]:
    """A table's columns each count alike. Large arrays are sampled evenly."""
    everything = np.array_split(np.arange(len(corpus)), math.ceil(len(corpus) / _ROWS_AT_ONCE))
    if (inputs := corpus.inputs) and inputs.dtype == TEXT:
        return np.vstack([hashed_words(inputs.texts(rows)) for rows in everything])
    if inputs:
        stride = math.ceil(math.prod(inputs.shape) / _MOST_FEATURES)
        parts = (inputs.arrays(rows).reshape(len(rows), -1)[:, ::stride].astype(np.float32) for rows in everything)
        return np.vstack(list(parts))
    numbers = np.ma.masked_invalid(corpus.numbers)
    scaled = ((numbers - numbers.mean(axis=0)) / numbers.std(axis=0)).filled(0)
    # A category's code, in binary, is as good as one-hot for telling equal from unequal, and far narrower.
    bits = [(codes[:, None] >> np.arange(int(codes.max()).bit_length())) & 1 for codes in corpus.category_codes.T]
    gaps = np.isnan(corpus.numbers)
    return np.hstack([scaled, gaps[:, gaps.any(axis=0)], *bits], dtype=np.float32)


def _targets(corpus: Corpus) -> NDArray[Any]:
    return corpus.labels[:, None] if corpus.values is None else corpus.values


def _in_keeping_order(corpus: Corpus) -> NDArray[np.int64]:
    """Of two copies the first is kept, or the one on the training side of a team's own split."""
    return np.arange(len(corpus)) if corpus.sides is None else np.argsort(corpus.sides != TRAIN, kind="stable")


def exact_duplicates(corpus: Corpus) -> Mask:
    """Rows with the inputs and the label of one that is kept."""
    identities, targets, seen = corpus.identities(exact=True), _targets(corpus), set()
    repeats = np.zeros(len(corpus), dtype=bool)
    for row in _in_keeping_order(corpus):
        repeats[row] = (key := identities[row].tobytes() + targets[row].tobytes()) in seen
        seen.add(key)
    return repeats


@dataclass(frozen=True)
class Neighbours:
    """Among the rows that are not exact duplicates."""

    corpus: Corpus
    rows: NDArray[np.int64]
    points: NDArray[np.float32]
    index: Any

    @classmethod
    def of(cls, corpus: Corpus) -> Neighbours:
        from sklearn.neighbors import NearestNeighbors

        rows = (order := _in_keeping_order(corpus))[~exact_duplicates(corpus)[order]]
        return cls(corpus, rows, points := vectors(corpus)[rows], NearestNeighbors().fit(points))

    def _gaps(self, places: slice) -> NDArray[np.float64]:
        return self.index.kneighbors(self.points[places], min(2, len(self.points)))[0][:, -1]

    def _within(self, radius: float) -> Iterator[NDArray[np.int64]]:
        for start in range(0, len(self.points), _ROWS_AT_ONCE):
            yield from self.index.radius_neighbors(self.points[start : start + _ROWS_AT_ONCE], radius, False)

    def near_duplicates(self) -> Mask:
        """Rows that are all but the same as one that is kept, and have its label."""
        is_text = bool(self.corpus.inputs and self.corpus.inputs.dtype == TEXT)
        sample = slice(None, None, math.ceil(len(self.rows) / _ROWS_AT_ONCE))
        radius = _NEAR_TEXTS if is_text else _NEAR * float(np.quantile(self._gaps(sample), 0.9))
        targets, dropped = _targets(self.corpus)[self.rows], np.zeros(len(self.rows), dtype=bool)
        for place, near in enumerate(self._within(radius)):
            if not dropped[place] and len(near) > 1:
                later = near[near > place]
                dropped[later[(targets[later] == targets[place]).all(axis=1)]] = True
        return np.isin(np.arange(len(self.corpus)), self.rows[dropped])

    def rare(self) -> dict[str, Mask]:
        """By reason, the rows that stand out. Such records are the easiest to pick out of a model."""
        corpus, gaps = self.corpus, self._gaps(slice(None))
        columns = dict(zip(corpus.categories, corpus.category_codes.T, strict=True)) | {"the label": corpus.labels}
        found = {
            f"a rare value in {name}": np.bincount(codes)[codes] < _FEWEST_IN_A_CROWD for name, codes in columns.items()
        }
        far = self.rows[gaps > _FAR * np.quantile(gaps, 0.9)]
        return found | {"far from every other record": np.isin(np.arange(len(corpus)), far)}
