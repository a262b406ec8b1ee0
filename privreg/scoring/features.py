"""Attacks that learn from a record's own content, and so need no reference model."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from privreg.data.corpus import Corpus
from privreg.data.encoder import hashed_words
from privreg.data.inputs import TEXT
from privreg.data.split import Rows
from privreg.evaluation.roc import Floats

QUANTILE = 0.9
_MOST_FEATURES = 1024


def raw_features(corpus: Corpus, rows: Rows) -> NDArray[Any]:
    """A row's content and label as numbers for trees. Large arrays are sampled evenly."""
    labels = corpus.labels[rows] if corpus.values is None else corpus.values[rows]
    if not (inputs := corpus.inputs):
        return np.column_stack([np.nan_to_num(corpus.numbers[rows], nan=-1e30), corpus.category_codes[rows], labels])
    if inputs.dtype == TEXT:
        texts = inputs.texts(rows)
        return np.column_stack([hashed_words(texts), list(map(len, texts)), labels])
    stride = math.ceil(math.prod(inputs.shape) / _MOST_FEATURES)
    return np.column_stack([[inputs.arrays(row).ravel()[::stride].copy() for row in rows[:, None]], labels])


def quantile_signal(
    features: NDArray[Any], margin: Floats, known: NDArray[Any], known_margin: Floats, seed: int
) -> Floats:
    """The margin minus a quantile of it that is predicted from the record (Bertran et al. 2023)."""
    regressor = HistGradientBoostingRegressor(
        loss="quantile",
        quantile=QUANTILE,
        learning_rate=0.2,
        max_iter=30,
        max_leaf_nodes=8,
        max_bins=32,
        early_stopping=False,
        random_state=seed % 2**32,
    )
    # Trees this small gain nothing from threads, and on a busy machine the threads wait for each other at every node.
    with threadpool_limits(1, "openmp"):
        return margin - regressor.fit(known, known_margin).predict(features)
